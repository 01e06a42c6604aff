"""Seeded faults of the lab, on each kind of link.

python -m tests.benchmarks.targets.faults [LINK=N ...]
"""

import argparse
import itertools
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.faults.links import LINKS
from tests.faults.series import Series

# A fault that breaks a connection costs seconds on an emulated board, and a damaged byte does not.
SHARES = "local=2500 ssh=1200 command=1000 pool=500 docker=60 adb=100 console=2500 agent=2200"
RUNS_WITH_FAULTS = 2
CASES = dict.fromkeys(LINKS, 200) | {"adb": 60}  # each process is slow on the emulated phone


def try_link(name, faults, seed):
    """Run series until so many faults have struck, or one goes wrong. Return what went wrong."""
    tally, wrongs = Counter(), []
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        link, folder = LINKS[name](Path(scratch), stack), Path(scratch, "project")
        for number in itertools.count():
            if link.counts.total() >= faults or wrongs:
                break
            series = Series(link, folder, f"{seed} {name} {number}", CASES[name])
            series.openings[number % len(series.openings)]()
            series.finish(RUNS_WITH_FAULTS)
            tally += series.tally
            wrongs += series.wrongs
            if series.wrongs:
                kept = shutil.copytree(folder, tempfile.mkdtemp(), dirs_exist_ok=True)
                print(f"{name}, series {number}, in {kept}:", *series.wrongs, sep="\n  ")
    print(f"{name}: {link.counts.total()} faults {dict(link.counts.most_common())}")
    print(f"  {dict(tally)}, wrong or lost: {len(wrongs)}", flush=True)
    return wrongs


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("shares", nargs="*", default=SHARES.split(), metavar="LINK=FAULTS")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    shares = dict(share.split("=") for share in options.shares)
    wrongs = [try_link(name, int(faults), options.seed) for name, faults in shares.items()]
    sys.exit(any(wrongs))


if __name__ == "__main__":
    main()
