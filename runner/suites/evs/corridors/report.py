"""The text output of `ctrun corridor`: the builds, the limits, and differences."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from ctrun.runner.reports.terminal import plain_console, print_grid, verdict_text
from ctrun.runner.results.record import worst
from ctrun.runner.results.wording import figure_limit, figure_value
from ctrun.runner.suites.evs.corridors.difference import CorridorDifference, unit_of
from ctrun.runner.suites.evs.corridors.folder import UNPROVEN, Corridor
from ctrun.runner.suites.evs.corridors.manifest import Build, CorridorManifest
from ctrun.runner.suites.evs.corridors.spread import MIN_BUILDS, Spread
from ctrun.runner.text import count, printable
from ctrun.targets.settings import ROLES

_MAX_FAILURES = 5
_MAX_CHANGES = 20


def print_corridor(manifest: CorridorManifest) -> None:
    console = plain_console()
    if manifest.imported:
        console.print(printable("\n".join(manifest.origin())))
        return
    _print_identical_cases(console, manifest)
    _print_setters(console, manifest.builds)
    if len(manifest.builds) > 1:
        _print_leave_one_out(console, manifest)
    _print_spread(console, manifest)
    for build in manifest.builds:
        if build.is_stand_in or build.cases_not_counted:
            failed = count(build.cases_not_counted, "case")
            remark = f" sets no limit in the {failed} that it fails" * bool(build.cases_not_counted)
            console.print(printable(f"{'* ' * build.is_stand_in}{build.label}{remark}"))
    if manifest.reference_code == "unproven":
        console.print(f"This corridor cannot judge an IUT: {UNPROVEN}.", style="bold yellow")


def print_limits(corridor: Corridor, case: str) -> None:
    console, builds = plain_console(), len(corridor.manifest.builds)
    setters_too = ", and the builds that set it" if builds else ""
    _title(console, f"{case}: frame, limit in {unit_of(case)}{setters_too}")
    frames = zip(corridor.limits_of(case), corridor.setters_of(case), strict=False)
    for frame, (limit, setters) in enumerate(frames):
        names = "all" if len(setters) == builds > 0 else ", ".join(setters)
        console.print(printable(f"{frame:6} {limit:9.3f}  {names}".rstrip()))


def print_difference(difference: CorridorDifference) -> None:
    console = plain_console()
    for fact in difference.facts:
        console.print(printable(fact))
    for unit in ("dB", "sone"):
        if changes := [change for change in difference.changes if change.unit == unit]:
            rows = [
                [
                    *(c.case, f"{c.frames:,}", f"{c.looser:,}", f"{c.most_looser:.3f}"),
                    *(f"{c.tighter:,}", f"{c.most_tighter:.3f}"),
                ]
                for c in changes[:_MAX_CHANGES]
            ]
            if len(changes) > _MAX_CHANGES:
                rows.append([f"... and {len(changes) - _MAX_CHANGES:,} more"])
            most = f"most ({unit})"
            print_grid(console, ["case", "frames", "looser", most, "tighter", most], rows)
            console.print()
    compared = count(difference.compared, "shared case")
    console.print(f"The limits differ in {len(difference.changes):,} of {compared}.")


def _print_identical_cases(console: Console, manifest: CorridorManifest) -> None:
    builds, cases = manifest.builds, len(manifest.cases)
    _title(console, f"Bit-exact cases, of {cases:,}")
    rows = (
        [
            f"{number:2} {_marked(build)}",
            f"{build.bit_exact_cases:,}",
            *(
                f"{build.identical_cases.get(o.name, 0):,}" if o is not build else "-"
                for o in builds
            ),
        ]
        for number, build in enumerate(builds, 1)
    )
    print_grid(console, ["with", "package", *map(str, range(1, len(builds) + 1))], rows)
    groups = (
        tuple(o.name for o in builds if o is build or build.identical_cases.get(o.name) == cases)
        for build in builds
    )
    for group in dict.fromkeys(groups):
        if len(group) > 1:
            console.print(printable(f"Bit-exact with each other: {', '.join(group)}"))
    console.print()


def _print_setters(console: Console, builds: Sequence[Build]) -> None:
    _title(console, "Limits, in the frames where builds differ")
    rows = ([_marked(b), f"{b.limits_reached:,}", f"{b.limits_set:,}"] for b in builds)
    print_grid(console, ["build", "sets", "sets alone"], rows)
    console.print()


def _print_leave_one_out(console: Console, manifest: CorridorManifest) -> None:
    builds = manifest.builds
    _title(console, "Leave-one-out: each build against the corridor of the others")
    figures = [{f.name: f for test in b.left_out for f in test.figures} for b in builds]
    columns = {name: figure for found in figures for name, figure in found.items()}
    rows: list[list[str | Text]] = [
        [
            _marked(build),
            *(figure_value(found[name]) if name in found else "-" for name in columns),
            verdict_text(worst(test.verdict for test in build.left_out)),
        ]
        for build, found in zip(builds, figures, strict=True)
    ]
    rows.append(["limit", *map(figure_limit, columns.values())])
    print_grid(console, ["build", *columns, "verdict"], rows)
    for build in builds:
        for case in build.left_out_failures[:_MAX_FAILURES]:
            console.print(printable(f"{build.name}: {case.id}: {case.reason}"))
        if len(build.left_out_failures) > _MAX_FAILURES:
            summaries = "; ".join(f"{test.name}: {test.summary}" for test in build.left_out)
            console.print(printable(f"{build.name}: and more. {summaries}"))
    for note in manifest.outliers():
        console.print(printable(note))
    console.print()


def _print_spread(console: Console, manifest: CorridorManifest) -> None:
    for role in ROLES:
        spread = Spread(manifest, role)
        for build, cases in spread.unusual_builds.items():
            console.print(
                printable(
                    f"The {role} of {manifest.builds[build].name} is unusual among the builds in "
                    f"{count(cases, 'case')}, so the second opinion leaves it out."
                ),
                style="yellow",
            )
        if spread.cases and not spread.builds:
            console.print(
                f"A second opinion on {role}s needs {MIN_BUILDS} builds whose outputs differ, "
                "so this corridor gives none."
            )


def _marked(build: Build) -> str:
    return f"{build.name} *" if build.is_stand_in else build.name


def _title(console: Console, text: str) -> None:
    console.print(printable(text), style="bold")
