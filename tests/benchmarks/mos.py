"""The MOS-LQO test: ctrun's own share of the work, what a second IUT saves, and a second worker.

python -m tests.benchmarks.mos share CONFIG FIRST_TARGET SECOND_TARGET
python -m tests.benchmarks.mos cluster CONFIG

The config must not set evs.mos.cache, since each run needs an empty cache.
"""

import os
import resource
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from ctrun.runner.api import run_evs
from ctrun.runner.reports.terminal import print_summary
from ctrun.runner.suites.evs.mos.scorer import Scorer
from tests.lab.cluster import Cluster


def run(config_path, scratch, target="local", scheduler=None):
    """`scratch` holds the cache, so a new one starts cold."""
    os.environ["XDG_CACHE_HOME"] = scratch
    out, started = Path(scratch, "run"), time.perf_counter()
    record = run_evs(config_path, out=out, tests="mos", targets=target, scheduler=scheduler)
    assert all(case.scores for case in record.targets[0].cases)
    return record, time.perf_counter() - started


def processor_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return [usage.ru_utime + usage.ru_stime for usage in usages]


def share(config, *targets):
    score = Scorer.score

    def counting_the_resampling(self, pair):
        """It happens in the scorer's process, but is ours. So it is done here too."""
        pair.at(16000 if pair.decoded.rate <= 16000 else 48000)
        return score(self, pair)

    Scorer.score = counting_the_resampling
    with tempfile.TemporaryDirectory() as scratch:
        for target in targets:
            before = processor_seconds()
            record, seconds = run(config, scratch, target)
            own, theirs = (b - a for a, b in zip(before, processor_seconds(), strict=True))
            print_summary(record, Path(scratch))
            print(
                f"{target}: {seconds:.0f} s. ctrun {own:.1f} s, codecs and scorer {theirs:.1f} s: "
                f"{own / theirs:.1%}. {record.sources['mos']['scorer']}"
            )


def cluster(config):
    results = {}
    for workers in (0, 1, 2):
        with tempfile.TemporaryDirectory() as scratch, closing(Cluster(scratch, workers)) as dask:
            record, seconds = run(config, scratch, scheduler=dask.address if workers else None)
        results[workers] = seconds
        scores = [case.scores for case in record.targets[0].cases]
        equal = scores == results.setdefault("local", scores)
        print(
            f"{workers or 'no'} workers: {seconds:.1f} s, scores equal to the local ones: {equal}"
        )
    print(f"two workers are {results[1] / results[2]:.2f} times as fast as one")


if __name__ == "__main__":
    {"share": share, "cluster": cluster}[sys.argv[1]](*sys.argv[2:])
