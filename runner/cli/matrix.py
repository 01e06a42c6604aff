"""`ctrun matrix`: the compiler rows, and what is ready."""

from typing import Annotated

import typer

from ctrun.runner.cli.options import Rows, global_options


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
    from ctrun.runner.reports.matrix import print_matrix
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
            print_matrix(chosen, ["unknown"] * len(chosen))
            raise
    print_matrix(chosen, states)
