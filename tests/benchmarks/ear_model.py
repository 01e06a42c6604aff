"""The ear model beside ETSI's C tool, on one core: python -m tests.benchmarks.ear_model TOOL"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from statistics import median

from tests.benchmarks.measure import cost_of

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
TIME_MODEL = """
import time, soundfile
from ctrun.metrics.loudness import mld
pair = [soundfile.read(name, dtype="int16")[0] for name in ("a.wav", "b.wav")]
given = (48000, 0.02)[: mld.__code__.co_argcount - 2]  # the first release took no frame length
mld(pair[0][:4800], pair[1][:4800], *given)  # the first call is part of the start-up
started = time.perf_counter()
mld(*pair, *given)
print(time.perf_counter() - started)
"""
COMMAND = ["-c", "from ctrun.runner.cli import main; main()", "mld", "a.wav", "b.wav", "--json"]


def one_round(tool, pythons):
    """The seconds of each program, and the cost of each whole command."""
    costs = {"C tool": cost_of([tool, "-d", "-s", "a.wav", "b.wav"])} if tool else {}
    costs |= {f"{name}ctrun mld": cost_of([python, *COMMAND]) for name, python in pythons.items()}
    seconds = {name: cost.seconds for name, cost in costs.items()}
    for name, python in pythons.items():
        seconds[f"{name}ear model"] = float(cost_of([python, "-c", TIME_MODEL]).output)
    return seconds, costs


def values_of(output):
    return json.loads(output)["mld"] if output.startswith(b"{") else map(float, output.split())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    path = {"type": os.path.abspath}
    parser.add_argument("tool", nargs="?", **path, help="mld of TS 103 634 V1.1.1, release build")
    parser.add_argument("--earlier", **path, help="a Python that has another version of ctrun")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    pythons = {"": sys.executable} | ({"earlier ": options.earlier} if options.earlier else {})
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        subprocess.run([sys.executable, "-c", MAKE_PAIR, str(options.seconds)], check=True)
        rounds = [one_round(options.tool, pythons) for _ in range(options.rounds)]
    times, costs = [seconds for seconds, _ in rounds], rounds[-1][1]
    for name in times[0]:
        memory = f", {costs[name].megabytes:.0f} MB" if name in costs else ""
        print(f"{name}: {median(each[name] for each in times):.2f} s{memory}")
    for ours in ("ear model", "ctrun mld"):
        for peer in filter(times[0].__contains__, ("C tool", f"earlier {ours}")):
            ratios = sorted(each[peer] / each[ours] for each in times)
            spread = f"({ratios[0]:.2f} to {ratios[-1]:.2f})"
            print(f"{ours} is {median(ratios):.2f} times as fast as the {peer} {spread}")
    mine = values_of(costs.pop("ctrun mld").output)
    for peer, cost in costs.items():
        largest = max(abs(a - b) for a, b in zip(values_of(cost.output), mine, strict=True))
        print(f"largest difference from the {peer}: {largest:.1e} sone")


if __name__ == "__main__":
    main()
