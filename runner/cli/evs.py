"""`ctrun evs`."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import Failed, Globs, Resume, Tests, global_options


def evs(
    context: typer.Context,
    test: Tests = None,
    glob: Globs = None,
    resume: Resume = False,
    failed: Failed = False,
    smoke: Annotated[
        bool,
        typer.Option("--smoke", help="Only a few cases, with every rate, bandwidth and option."),
    ] = False,
    outputs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Judge these files, and run no IUT.")
    ] = None,
    corridor: Annotated[
        Path | None, typer.Option(metavar="DIR", help="In place of evs.corridor.")
    ] = None,
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="Keep bit-exact outputs too, as a corridor needs.")
    ] = False,
) -> None:
    """Test an EVS build for conformance (3GPP TS 26.444)."""
    from ctrun.runner.api import run_evs
    from ctrun.runner.reports.terminal import print_summary

    options = global_options(context)
    record = run_evs(
        options.config,
        targets=options.targets,
        out=options.run_folder,
        tests=test or [],
        globs=glob or [],
        resume=resume,
        failed=failed,
        smoke=smoke,
        outputs=outputs,
        corridor=corridor,
        keep_all=keep_all,
        jobs=options.jobs,
        scheduler=options.scheduler,
    )
    print_summary(record, options.run_folder)
    raise typer.Exit(record.exit_code)
