"""Running a suite from the command line, and the commands that plug-ins get."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from ctrun.runner.cli.options import (
    GLOBAL_HELP,
    Baseline,
    Failed,
    Globs,
    Resume,
    Shard,
    Skip,
    Twin,
    global_options,
)


def run_and_exit(context: typer.Context, run: Callable[..., Any], **own: object) -> NoReturn:
    """Call a function of the Python API, print the summary, and exit with the run's code.

    The options that every suite takes come from the command's parameters.
    """
    from ctrun.runner.reports.terminal import print_summary

    options, given = global_options(context), context.params
    record = run(
        config=options.config,
        targets=options.targets,
        out=options.run_folder,
        globs=given["glob"] or [],
        skip=given["skip"] or [],
        resume=given["resume"],
        failed=given["failed"],
        shard=given["shard"],
        baseline=given["baseline"],
        jobs=options.jobs,
        scheduler=options.scheduler,
        **own,
    )
    print_summary(record, options.run_folder)
    raise typer.Exit(record.exit_code)


def run(
    context: typer.Context,
    suite: Annotated[Path, typer.Argument(metavar="SUITE.toml", help="A suite file.")],
    glob: Globs = None,
    skip: Skip = None,
    resume: Resume = False,
    failed: Failed = False,
    shard: Shard = None,
    baseline: Baseline = None,
    twin: Twin = False,
) -> None:
    """Test any codec against the cases of a suite file."""
    from ctrun.runner.api import run_file

    run_and_exit(context, run_file, suite=suite, twin=twin)


def merge(
    context: typer.Context,
    shards: Annotated[
        list[Path], typer.Argument(metavar="RUN_DIR...", help="The run folder of each shard.")
    ],
    baseline: Baseline = None,
) -> None:
    """Give the verdict and reports of a run whose shards ran apart. It opens no target."""
    from ctrun.runner import api
    from ctrun.runner.reports.terminal import print_summary

    options = global_options(context)
    record = api.merge(
        shards,
        out=options.run_folder,
        config=None if options.config == Path("ctrun.toml") else options.config,
        targets=options.named_targets,
        baseline=baseline,
        jobs=options.jobs,
        scheduler=options.scheduler,
    )
    print_summary(record, options.run_folder)
    raise typer.Exit(record.exit_code)


def plugin_command(name: str) -> Any:
    """The command `ctrun NAME`, or None if no suite of that name is installed."""
    from ctrun.runner.api import run_suite
    from ctrun.targets.plugins import SUITES, installed

    if name not in installed(SUITES).names:
        return None
    app = typer.Typer(add_completion=False, rich_markup_mode=None)

    @app.command(name, help=f"Run the suite {name}.", epilog=GLOBAL_HELP)
    def run_plugin(
        context: typer.Context,
        glob: Globs = None,
        skip: Skip = None,
        resume: Resume = False,
        failed: Failed = False,
        shard: Shard = None,
        baseline: Baseline = None,
    ) -> None:
        run_and_exit(context, run_suite, name=name)

    return typer.main.get_command(app)


def plugins() -> None:
    """List the installed suites and kinds of target. `ctrun NAME` runs a suite."""
    from ctrun.runner.reports.terminal import plain_console, print_grid
    from ctrun.targets.plugins import SUITES, TARGETS, installed

    rows = (
        [each.name, what, f"{each.dist.name} {each.dist.version}" if each.dist else each.module]
        for group, what in ((SUITES, "suite"), (TARGETS, "kind of target"))
        for each in sorted(installed(group), key=lambda each: each.name)
    )
    print_grid(plain_console(), ["name", "is a", "from"], rows, justify="left")
