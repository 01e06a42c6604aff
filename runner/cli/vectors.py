"""`ctrun vectors`."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import global_options
from ctrun.targets.errors import SetupError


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
