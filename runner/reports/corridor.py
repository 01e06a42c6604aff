"""What a corridor's manifest says of the builds that made it."""

from pathlib import Path

from rich.text import Text

from ctrun.runner.record import gravest
from ctrun.runner.reports.terminal import grid, plain_console, verdict_text
from ctrun.runner.reports.wording import figure_text
from ctrun.runner.suites.evs.corridor import Build, Manifest
from ctrun.runner.text import count, printable


def print_corridor(manifest: Manifest, folder: Path) -> None:
    console = plain_console()
    builds = manifest.builds
    header = ["build", "bit-exact cases", "limits it alone sets", "left out"]
    rows = ((b.name, f"{b.bit_exact_cases:,}", f"{b.limits_set:,}", _left_out(b)) for b in builds)
    console.print(grid(header, rows))
    console.print(
        '"Left out" is a build\'s verdict against the corridor of the others.', style="dim"
    )
    for build in builds:
        for test in build.left_out:
            if test.verdict == "fail":
                missed = [figure_text(figure) for figure in test.figures if not figure.holds]
                console.print(
                    printable(
                        f"{build.name}: {'; '.join([f'{test.name}: {test.summary}', *missed])}"
                    )
                )
    if any(build.outlier for build in builds):
        console.print(
            "A build that fails when left out widens the corridor. Make sure that it is sound."
        )
    summary = f"{count(len(manifest.cases), 'case')} from {count(len(builds), 'build')}"
    console.print(printable(f"Wrote {folder}: {summary}."))


def _left_out(build: Build) -> Text:
    return (
        verdict_text(gravest(test.verdict for test in build.left_out))
        if build.left_out
        else Text("-")
    )
