"""`ctrun evs`."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import Globs, Resume, Tests, global_options


def evs(
    context: typer.Context,
    test: Tests = None,
    glob: Globs = None,
    resume: Resume = False,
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
    from ctrun.runner.config import Config
    from ctrun.runner.reports.terminal import print_summary
    from ctrun.runner.run_folder import retire_reports
    from ctrun.runner.suites.evs.run import Request, run_evs
    from ctrun.runner.suites.evs.selection import Selection

    options = global_options(context)
    retire_reports(options.run_folder)
    request = Request(
        selection=Selection.parse(test or [], glob or []),
        config=Config(options.config),
        out=options.run_folder,
        targets=options.targets,
        jobs=options.jobs,
        resume=resume,
        outputs=outputs,
        corridor=corridor,
        keep_all=keep_all,
        scheduler=options.scheduler,
    )
    record = run_evs(request)
    print_summary(record, request.out)
    raise typer.Exit(record.exit_code)
