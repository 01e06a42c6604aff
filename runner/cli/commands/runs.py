"""The commands that read a finished run."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import global_options

Run = Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run folder.")]


def report(
    run: Run,
    glob: Annotated[
        list[str] | None,
        typer.Option("-k", metavar="GLOB", help="Give these cases charts and clips first."),
    ] = None,
) -> None:
    """Print a run's summary, and write its reports again."""
    from ctrun.runner.execution.suite import find_suite
    from ctrun.runner.reports.files import write_reports
    from ctrun.runner.reports.terminal import print_summary
    from ctrun.runner.results.run_folder import RESULTS, RunFolder
    from ctrun.runner.results.stored import read_record
    from ctrun.targets.plugins import SUITES, installed

    record = read_record(run / RESULTS)
    # A colleague's run can be read without the plug-in that made it.
    suite = find_suite(record.suite) if record.suite in installed(SUITES).names else None
    record = record.replace(standard=record.standard or (suite and suite.standard))
    write_reports(record, RunFolder(run), suite.reports if suite else {}, glob or [])
    print_summary(record, run)
    raise typer.Exit(record.exit_code)


def diff(context: typer.Context, old: Run, new: Run) -> None:
    """Show what changed between two runs. It exits 1 if a verdict or an output did."""
    from ctrun.runner.reports.changes import print_changes
    from ctrun.runner.results.stored import read_record

    names = global_options(context).named_targets
    raise typer.Exit(int(print_changes(read_record(old), read_record(new), names)))


def repro(
    context: typer.Context,
    run: Run,
    case: Annotated[str, typer.Argument(metavar="CASE", help="Its id, or its output's name.")],
    failure: Annotated[
        bool,
        typer.Option(
            "--failure", help="Cut at the first frame outside the corridor, and judge by it."
        ),
    ] = False,
) -> None:
    """Cut a case's input to the fewest frames that show its difference, and write its command."""
    from ctrun.runner.results.stored import read_record
    from ctrun.runner.text import printable
    from ctrun.runner.vectors.repro.folder import ReproRequest, write_repro

    options = global_options(context)
    request = ReproRequest(case, next(iter(options.named_targets), None), options.out, failure)
    print(printable(write_repro(read_record(run), options.config, request)))


def replay(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that repro wrote.")],
    judge: Annotated[
        bool, typer.Option("--judge", help="Run nothing, and judge the outputs in the folder.")
    ] = False,
) -> None:
    """Run a repro folder on its target, or judge its outputs. Its run.sh calls this."""
    from ctrun.runner.vectors.repro.replay import judge_outputs, run_on_target

    options = global_options(context)
    if judge:
        raise typer.Exit(judge_outputs(folder, options.config, options.jobs))
    raise typer.Exit(run_on_target(folder, options.config, options.jobs))
