"""`ctrun matrix`: the compiler rows, and what is ready."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ctrun.runner.cli.options import Rows, global_options
from ctrun.runner.text import printable

if TYPE_CHECKING:
    from ctrun.images.matrix import Row

_ORIGINS = {"table": "Table B.8", "stand-in": "stand-in", "own": "yours"}


def matrix(
    context: typer.Context,
    rows: Rows = None,
    build: Annotated[
        bool, typer.Option("--build", help="Build the images, and the IUT if it has a source.")
    ] = False,
) -> None:
    """List the compiler rows, and what is ready."""
    from ctrun.runner.config.config import Config
    from ctrun.runner.execution.provision import Provisioner
    from ctrun.targets.errors import CtrunError

    options = global_options(context)
    config = Config(options.config, optional=options.config.name == "ctrun.toml")
    chosen = config.rows(rows or [])
    with Provisioner(config, options.jobs) as provisioner:
        if build:
            provisioner.prepare(chosen)
        try:
            states = [provisioner.state_of(row) for row in chosen]
        except CtrunError:
            _print_rows(chosen, ["unknown"] * len(chosen))
            raise
    _print_rows(chosen, states)


def _print_rows(rows: Sequence["Row"], states: Sequence[str]) -> None:
    from ctrun.images.matrix import stand_ins
    from ctrun.runner.reports.terminal import plain_console, print_grid

    console = plain_console()
    cells = (
        [
            row.name,
            _ORIGINS[row.origin],
            row.settings.machine or "-",
            shlex.join(row.settings.flags),
            state,
        ]
        for row, state in zip(rows, states, strict=True)
    )
    print_grid(console, ["row", "from", "machine", "flags", "state"], cells, justify="left")
    for row in rows:
        if row.stands_in_for:
            console.print(printable(f"{row.name} stands in for {row.stands_in_for}."))
        elif stand_in := stand_ins().get(row.name):
            console.print(printable(f"images.stand_ins can replace {row.name} with {stand_in}."))
