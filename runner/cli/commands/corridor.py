"""`ctrun corridor`: make, show or compare corridors."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ctrun.runner.cli.options import GlobalOptions, Globs, Rows, Tests, global_options
from ctrun.targets.errors import SetupError

if TYPE_CHECKING:
    from ctrun.runner.suites.evs.corridors.maker import CorridorRequest
    from ctrun.runner.suites.evs.corridors.manifest import CorridorManifest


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
    import_snr: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="Read SNR limits from files: 'snr/{stem}.txt'."),
    ] = None,
    import_mld: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="Read MLD limits from files: 'mld/{name}.txt'."),
    ] = None,
    import_type: Annotated[
        str | None,
        typer.Option(
            metavar="text|f32|f64", help="The type of the imported files. [default: text]"
        ),
    ] = None,
    import_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Of a text file: a number from 1, or a title."),
    ] = None,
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
    """Make the SNR and MLD corridors from reference builds, or import them."""
    if sum(mode is not None for mode in (write, show, diff)) != 1:
        raise SetupError("ctrun corridor takes one of --write, --show and --diff.")
    importing = import_snr is not None or import_mld is not None
    ways = sum(map(bool, (sources, rows, importing)))
    if not importing and (import_type, import_column) != (None, None):
        raise SetupError("--import-type and --import-column need --import-snr or --import-mld.")
    if ways > 1 or (write is None and (ways or test)) or (diff and glob):
        raise SetupError("These options do not go together. See ctrun corridor --help.")
    if write:
        options = global_options(context)
        request = _request(options, write, test or [], glob or [])
        if importing:
            _import(request, import_snr, import_mld, (import_type or "text").lower(), import_column)
        else:
            _make(request, sources or [], rows or [], options.out or Path("ctrun-rows"))
    elif show:
        _show(show, glob or [])
    elif diff:
        _diff(*diff)


def _request(
    options: GlobalOptions, folder: Path, tests: list[str], globs: list[str]
) -> "CorridorRequest":
    from ctrun.runner.config.config import Config
    from ctrun.runner.suites.evs.corridors.maker import CorridorRequest
    from ctrun.runner.suites.evs.package.selection import Selection

    if options.targets != ["local"]:
        raise SetupError("ctrun corridor takes no --target.\nPick rows with --row.")
    selection = Selection.parse(tests, globs)
    return CorridorRequest(
        Config(options.config), selection, folder, options.jobs, options.scheduler
    )


def _make(request: "CorridorRequest", sources: list[Path], rows: list[str], out: Path) -> None:
    from ctrun.runner.suites.evs.corridors.maker import corridor_from_folders
    from ctrun.runner.suites.evs.corridors.rows import corridor_from_rows

    if sources:
        _print_written(request, corridor_from_folders(request, sources))
    else:
        _print_written(request, corridor_from_rows(request, rows, out))


def _import(
    request: "CorridorRequest", snr: str | None, mld: str | None, file_type: str, column: str | None
) -> None:
    from ctrun.runner.suites.evs.corridors.imports.importer import ImportRequest, import_corridor

    _print_written(request, import_corridor(request, ImportRequest(snr, mld, file_type, column)))


def _print_written(request: "CorridorRequest", manifest: "CorridorManifest") -> None:
    from ctrun.runner.suites.evs.corridors.report import print_corridor
    from ctrun.runner.text import count, printable

    print_corridor(manifest)
    builds = f" from {count(len(manifest.builds), 'build')}" if manifest.builds else ""
    print(printable(f"Wrote {request.destination}: {count(len(manifest.cases), 'case')}{builds}."))


def _show(folder: Path, globs: list[str]) -> None:
    from ctrun.runner.results.globs import matches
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
    raise typer.Exit(1 if difference.facts or difference.changes else 0)
