"""`ctrun doctor`."""

from typing import Annotated

import typer

from ctrun.runner.cli.options import global_options

_STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


def doctor(
    context: typer.Context,
    suites: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUITE]...",
            help="Names or suite files. [default: those with a table in the config]",
        ),
    ] = None,
) -> None:
    """Check the set-up and each target, and estimate the time of a full run."""
    from rich.text import Text

    from ctrun.runner.execution.doctor import doctor
    from ctrun.runner.reports.terminal import plain_console
    from ctrun.runner.text import printable

    options, codes = global_options(context), set()
    for remark in doctor(options.config, suites or [], options.named_targets, options.jobs):
        state, topic = (f"{remark.state:9}", _STYLES[remark.state]), printable(f"{remark.topic}: ")
        text = printable(remark.text).replace("\n", "\n" + " " * 9)
        plain_console().print(Text.assemble(state, (topic, "bold"), text))
        codes.add(remark.exit_code)
    raise typer.Exit(min(codes - {0}, default=0))
