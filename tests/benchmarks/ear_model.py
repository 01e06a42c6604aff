"""The ear model beside ETSI's C tool, on one core: python -m tests.benchmarks.ear_model TOOL"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from tests.benchmarks.measure import cost_of
from tests.project import CTRUN

# In a process of its own: a child's peak memory starts from its parent's.
MAKE_PAIR = """
import sys, numpy as np, soundfile
samples, rng = int(sys.argv[1]) * 48000, np.random.default_rng(0)
time = np.arange(samples, dtype=np.float32) / 48000
sound = (np.sin(2000 * time) + rng.standard_normal(samples, np.float32) / 8) * np.sin(3 * time) ** 4
soundfile.write("a.wav", sound / 4, 48000, "PCM_16")
noise = rng.standard_normal(samples, np.float32) / 4000
soundfile.write("b.wav", sound / 4.4 + noise, 48000, "PCM_16")
"""


def model_seconds(rounds):
    import soundfile

    from ctrun.metrics.loudness import mld

    pair = [soundfile.read(name, dtype="int16")[0] for name in ("a.wav", "b.wav")]
    mld(pair[0][:4800], pair[1][:4800], 48000, 0.02)  # load the compiled code
    for _ in range(rounds):
        started = time.perf_counter()
        mld(*pair, 48000, 0.02)
        yield time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=os.path.abspath, help="mld of ETSI TS 103 634, release build")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        subprocess.run([sys.executable, "-c", MAKE_PAIR, str(options.seconds)], check=True)
        peers, ours = [], []
        for _ in range(options.rounds):
            peers.append(cost_of([options.tool, "-d", "-s", "a.wav", "b.wav"]))
            ours.append(cost_of([CTRUN, "mld", "a.wav", "b.wav", "--json"]))
        model = median(model_seconds(options.rounds))
    peer, command = (median(cost.seconds for cost in costs) for costs in (peers, ours))
    values = zip(peers[0].output.split(), json.loads(ours[0].output)["mld"], strict=True)
    print(f"C tool     {peer:6.2f} s for {options.seconds} s of a pair")
    print(f"ear model  {model:6.2f} s  {peer / model:.1f} times as fast")
    print(f"ctrun mld  {command:6.2f} s  {peer / command:.1f} times as fast, with start-up")
    print(f"peak memory of ctrun mld: {ours[-1].megabytes:.0f} MB")
    print(f"largest difference: {max(abs(float(a) - b) for a, b in values):.1e} sone")


if __name__ == "__main__":
    main()
