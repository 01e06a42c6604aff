"""The demo codec's 14 cases repeated to 3,589, on ten targets: memory, and the report's speed."""

import argparse
import os
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from ctrun.runner.demo.builds import CORRIDOR_BUILDS
from ctrun.runner.demo.tour import write_project
from tests.benchmarks.measure import cost_of
from tests.lab.browser import opened
from tests.project import CTRUN, programs_of

BUILDS = ["buggy", *["fused"] * 4, *["optimised"] * 5]
TESTS = "--test=dec,enc,jbm"


def repeat_cases(package, total):
    """Each copy's outputs have names of their own, and the expected ones are hard links."""
    cases = []
    for script in sorted(package.glob("Readme_*.txt")):
        for line in script.read_text().splitlines():
            if line.startswith("$DIFF_BIN"):
                cases[-1][2].append(Path(line.split()[1]))
            elif line.startswith("$"):
                cases.append((script, line, []))
    for copy, (script, command, expected) in enumerate(islice(cycle(cases), total - len(cases))):
        own = {path.name: path.with_name(f"{copy}_{path.name}") for path in expected}
        lines = [" ".join(own[word].name if word in own else word for word in command.split())]
        for path in expected:
            os.link(package / path, package / own[path.name])
            lines.append(f"$DIFF_BIN {own[path.name]} {own[path.name].name}")
        with script.open("a") as file:
            print(*lines, sep="\n", file=file)


def run_on_ten_targets(folder):
    with (folder / "ctrun.toml").open("a") as config:
        for number, build in enumerate(BUILDS):
            config.write(f'[targets.{build}-{number}]\nkind = "local"\n')
            config.writelines(f'{role} = "{path}"\n' for role, path in programs_of(build).items())
    members = [f"--target={name}" for name in CORRIDOR_BUILDS]
    cost_of([CTRUN, *members, "--out=members", "evs", TESTS, "--keep-all"], 4, cwd=folder)
    sources = [f"--from=members/outputs/{name}" for name in CORRIDOR_BUILDS]
    cost_of([CTRUN, "corridor", "--write=corridor", *sources], cwd=folder)
    targets = [f"--target={build}-{number}" for number, build in enumerate(BUILDS)]
    return cost_of([CTRUN, *targets, "evs", TESTS], 1, cwd=folder)


def milliseconds_until_painted(page, action):
    started = time.perf_counter()
    action()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return 1000 * (time.perf_counter() - started)


def browser_times(report):
    with opened(report) as page:
        actions = {
            "open": page.reload,
            "search": lambda: page.fill("[name=search]", "lost f06"),
            "clear the search": lambda: page.fill("[name=search]", ""),
            "one target": lambda: page.select_option("[name=target]", label="buggy-0"),
            "show a case": lambda: page.locator("#cases .badge").nth(1).click(),
            "all targets": lambda: page.select_option("[name=target]", ""),
        }
        rounds = [[milliseconds_until_painted(page, a) for a in actions.values()] for _ in range(5)]
        assert not page.troubles
    return dict(zip(actions, map(median, zip(*rounds, strict=True)), strict=True))


def main(scratch, cases):
    small, large = scratch / "small", scratch / "large"
    for folder in (small, large):
        write_project(folder)
    repeat_cases(large / "testvec", cases)
    run_on_ten_targets(small)
    cost = run_on_ten_targets(large)
    reports = [folder / "ctrun-run/report.html" for folder in (small, large)]
    size = reports[1].stat().st_size / 1e6
    print(f"{cost.seconds:.0f} s, {cost.megabytes:.0f} MB, and a report of {size:.1f} MB")
    baseline, times = map(browser_times, reports)
    for action, each in times.items():
        print(f"{action}: {each:.0f} ms, {each / baseline[action]:.1f} times the 14 cases' report")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", nargs="?", help="keep the projects in this folder")
    arguments.add_argument("--cases", type=int, default=3589)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(options.folder or scratch), options.cases)
