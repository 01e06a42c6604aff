"""A bit-exact run beside one that measures no cost: python -m tests.benchmarks.cost ..."""

import json
import resource
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measure import cost_of
from tests.benchmarks.overhead import parser, write_package, write_project

MEASURED = [sys.executable, "-m", "ctrun.runner.cli"]
UNMEASURED = [sys.executable, Path(__file__).with_name("unmeasured.py").absolute()]


def run(ctrun, options):
    """Return the wall time, and the processor time on the host."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall = cost_of([*ctrun, "--target=it", "--jobs", options.jobs, "evs", "--test=dec"]).seconds
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cases = json.loads(Path("ctrun-run/results.json").read_text())["targets"][0]["cases"]
    assert {"peak_kib" in case for case in cases} == {ctrun is MEASURED}
    return wall, sum(after[:2]) - sum(before[:2])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--table", type=Path, help="a file with the keys of the target")
    options = arguments.parse_args()
    table = options.table.read_text() if options.table else 'kind = "local"'
    rounds = []
    with tempfile.TemporaryDirectory() as scratch:
        write_project(options, scratch)
        with Path("ctrun.toml").open("a") as config:
            config.write(f"[targets.it]\n{table}\n")
        write_package(options, options.cases)
        for number in range(options.rounds):
            order = -1 if number % 2 else 1
            rounds.append([run(each, options) for each in (UNMEASURED, MEASURED)[::order]][::order])
    for index, name in enumerate(("wall time", "processor time of ctrun and its children")):
        ratios = sorted(measured[index] / without[index] for without, measured in rounds)
        print(
            f"{options.cases} cases, {name}: {median(each[0][index] for each in rounds):.1f} s "
            f"without cost, {median(ratios):.3f} times that with it "
            f"({ratios[0]:.3f} to {ratios[-1]:.3f})"
        )


if __name__ == "__main__":
    main()
