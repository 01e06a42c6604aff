"""`ctrun bisect`."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import global_options
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole


def bisect(
    context: typer.Context,
    case: Annotated[str, typer.Argument(metavar="CASE", help="Its id, or its output's name.")],
    good: Annotated[
        str | None,
        typer.Option(
            metavar="ROW",
            help="Compare with the same source under this row. [default: with the twin]",
        ),
    ] = None,
    failure: Annotated[
        bool, typer.Option("--failure", help="Find what makes the case fail, and not all rounding.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the guilty edits to this file.")
    ] = None,
    suite: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A suite file, or one of the config's suites."),
    ] = None,
) -> None:
    """Find the files, functions and lines that make a case differ from a good build."""
    from ctrun.runner.vectors.bisect import command

    options = global_options(context)
    target, *others = options.targets
    if others:
        raise SetupError("ctrun bisect takes one --target.")
    request = command.BisectRequest(case, target, good, failure, suite, options.run_folder)
    answer = command.bisect(options.config, request, options.jobs)
    print(answer.as_json(indent=1).decode() if as_json else answer.text())
    if patch:
        write_whole(patch, answer.patch.encode(errors="surrogateescape"))
    raise typer.Exit(answer.exit_code)
