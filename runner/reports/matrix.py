"""The table of compiler rows."""

import shlex
from collections.abc import Sequence

from ctrun.images.matrix import Row, stand_ins
from ctrun.runner.reports.terminal import plain_console, print_grid
from ctrun.runner.text import printable

_ORIGINS = {"table": "Table B.8", "stand-in": "stand-in", "own": "yours"}


def print_matrix(rows: Sequence[Row], states: Sequence[str]) -> None:
    console = plain_console()
    cells = (
        [
            row.name,
            _ORIGINS[row.origin],
            row.settings.machine,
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
