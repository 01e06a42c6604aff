"""`ctrun evs`, and `ctrun vectors`, which makes a package for it."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.commands.suites import run_and_exit
from ctrun.runner.cli.options import (
    Baseline,
    Failed,
    Globs,
    Resume,
    Shard,
    Skip,
    Tests,
    Twin,
    global_options,
)
from ctrun.targets.errors import SetupError


def evs(
    context: typer.Context,
    test: Tests = None,
    glob: Globs = None,
    skip: Skip = None,
    resume: Resume = False,
    failed: Failed = False,
    shard: Shard = None,
    baseline: Baseline = None,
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
    twin: Twin = False,
    extra: Annotated[
        int, typer.Option(metavar="N", help="With --twin: N more cases, on generated inputs.")
    ] = 0,
) -> None:
    """Test an EVS build for conformance (3GPP TS 26.444)."""
    from ctrun.runner.api import run_evs

    own = {"smoke": smoke, "outputs": outputs, "corridor": corridor, "keep_all": keep_all}
    run_and_exit(context, run_evs, tests=test or [], twin=twin, extra=extra, **own)


def vectors(
    context: typer.Context,
    write: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the package.")],
) -> None:
    """Make a vector package, whose expected files are this target's outputs."""
    from ctrun.runner.config.config import Config
    from ctrun.runner.suites.evs.package_writer import write_package
    from ctrun.runner.text import count, printable

    options = global_options(context)
    target, *others = options.targets
    if others:
        raise SetupError("ctrun vectors takes one --target, since one build makes a package.")
    cases = count(write_package(Config(options.config), target, write, options.jobs), "case")
    print(printable(f"Wrote {write}: {cases}. Set evs.vectors to it to test other builds."))
