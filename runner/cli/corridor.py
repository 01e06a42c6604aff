"""`ctrun corridor`: make, show or compare corridors."""

from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import GlobalOptions, Globs, Rows, Tests, global_options
from ctrun.targets.errors import SetupError


def corridor(
    context: typer.Context,
    write: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Make a corridor, and put it here.")
    ] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--from", metavar="DIR", help="One build's outputs, in place of rows; may be repeated."
        ),
    ] = None,
    rows: Rows = None,
    test: Tests = None,
    glob: Globs = None,
    _resume: Annotated[bool, typer.Option("--resume", hidden=True)] = False,  # it always does
    show: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Report on a corridor; with -k, on each frame."),
    ] = None,
    diff: Annotated[
        tuple[Path, Path] | None, typer.Option(metavar="OLD NEW", help="Compare two corridors.")
    ] = None,
) -> None:
    """Make the SNR and MLD corridors from reference builds."""
    if sum(mode is not None for mode in (write, show, diff)) != 1:
        raise SetupError("ctrun corridor takes one of --write, --show and --diff.")
    if (sources and rows) or (write is None and (sources or rows or test)) or (diff and glob):
        raise SetupError("These options do not go together. See ctrun corridor --help.")
    if write:
        _write(global_options(context), write, sources or [], rows or [], test or [], glob or [])
    elif show:
        _show(show, glob or [])
    elif diff:
        _diff(*diff)


def _write(
    options: GlobalOptions,
    folder: Path,
    sources: list[Path],
    rows: list[str],
    tests: list[str],
    globs: list[str],
) -> None:
    from ctrun.runner.config import Config
    from ctrun.runner.suites.evs.corridors.maker import Order, corridor_from_folders
    from ctrun.runner.suites.evs.corridors.report import print_corridor
    from ctrun.runner.suites.evs.corridors.rows import corridor_from_rows
    from ctrun.runner.suites.evs.selection import Selection
    from ctrun.runner.text import count, printable

    if options.targets != ["local"]:
        raise SetupError("ctrun corridor takes no --target.\nPick rows with --row.")
    selection = Selection.parse(tests, globs)
    order = Order(Config(options.config), selection, folder, options.jobs, options.scheduler)
    if sources:
        manifest = corridor_from_folders(order, sources)
    else:
        manifest = corridor_from_rows(order, rows, options.out or Path("ctrun-rows"))
    print_corridor(manifest)
    summary = f"{count(len(manifest.cases), 'case')} from {count(len(manifest.builds), 'build')}"
    print(printable(f"Wrote {folder}: {summary}."))


def _show(folder: Path, globs: list[str]) -> None:
    from ctrun.runner.globs import matches
    from ctrun.runner.suites.evs.corridors.folder import Corridor
    from ctrun.runner.suites.evs.corridors.report import print_corridor, print_limits

    shown = Corridor(folder)
    if not globs:
        print_corridor(shown.manifest)
    for glob in globs:
        if not (cases := [case for case in shown.manifest.cases if matches(case, glob)]):
            raise SetupError(f"-k {glob} matches no case of {folder}.")
        for case in cases:
            print_limits(shown, case)


def _diff(old: Path, new: Path) -> None:
    from ctrun.runner.suites.evs.corridors.difference import compare_corridors
    from ctrun.runner.suites.evs.corridors.folder import Corridor
    from ctrun.runner.suites.evs.corridors.report import print_difference

    difference = compare_corridors(Corridor(old), Corridor(new))
    print_difference(difference)
    raise typer.Exit(1 if difference.facts or difference.shifts else 0)
