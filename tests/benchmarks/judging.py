"""A run that needs annex B, beside `xargs -P` of its calls: python -m tests.benchmarks.judging ...

The config names a floating-point build for the host, a package folder, a corridor and the reference
decoder. The baseline only runs the codec, and compares nothing.
"""

import argparse
import json
import os
import shlex
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from ctrun.runner.suites.evs.package.package import open_package, vectors_path
from ctrun.runner.suites.evs.suite import EvsSuite
from tests.benchmarks.measure import cost_of
from tests.project import CTRUN


def bare_calls(config):
    """One line for each case, in which the inputs are the package's own files."""
    with open_package(config) as package:
        for case in package.cases:
            files = {name: vectors_path(config) / file.path for name, file in case.inputs.items()}
            words = [
                config.program("local", case.role)[0],
                *(files.get(w, w) for w in case.arguments),
            ]
            yield shlex.join(map(str, words))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=lambda path: Path(path).absolute())
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    calls = "\n".join(bare_calls(EvsSuite().load_config(options.config, False)))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_CACHE_HOME"] = scratch
        Path("calls").write_text(calls)

        def timed(command, *exit_codes):
            before = sum(os.times()[2:4])
            return cost_of(command, *exit_codes).seconds, sum(os.times()[2:4]) - before

        def run_ctrun(*forgotten):
            for folder in ("ctrun-run", *(f"ctrun/{name}" for name in forgotten)):
                shutil.rmtree(folder, ignore_errors=True)
            tests = [f"--test={test}" for test in ("dec", "jbm", "enc")]
            command = [CTRUN, "--config", options.config, "--jobs", options.jobs, "evs", *tests]
            return timed(command, 0, 1, 4)

        run_ctrun()  # it makes Wine's prefix, and fills the caches
        rounds = [
            {
                "xargs": timed(["xargs", "-a", "calls", "-L", 1, "-P", options.jobs, "env"]),
                "a first run": run_ctrun("decoded", "excitations", "judged"),
                "a second run, with new outputs": run_ctrun("judged"),
                "a run with outputs that were judged before": run_ctrun(),
            }
            for _ in range(options.rounds)
        ]
        (target,) = json.loads(Path("ctrun-run/results.json").read_text())["targets"]
    print(dict(Counter(case["verdict"] for case in target["cases"])))
    for kind, clock in enumerate(("wall", "processor")):
        print(f"{clock} time: xargs {median(each['xargs'][kind] for each in rounds):.1f} s")
        for name in list(rounds[0])[1:]:
            ratios = sorted(each[name][kind] / each["xargs"][kind] for each in rounds)
            print(f"  {name}: {median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})")


if __name__ == "__main__":
    main()
