"""A bit-exact run beside `xargs -P` and `cmp`: python -m tests.benchmarks.overhead ..."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measure import cost_of
from tests.project import CTRUN

BARE_CASE = '"$0" {khz} in$1.COD bare/$1.OUT && cmp bare/$1.OUT ref$1.OUT'
SUITE = """
name = "Benchmark"
vectors = "."
programs.decoder = '{decoder}'

[[cases]]
each.n = {numbers}
id = "dec/{{n}}"
command = "decoder {khz} in{{n}}.COD {{n}}.OUT"
inputs = ["in{{n}}.COD"]
expect = {{ "{{n}}.OUT" = "ref{{n}}.OUT" }}
audio = {{ rate = {rate} }}
formats = {{ "in{{n}}.COD" = "g192" }}
tolerance = {{ rms_bits = 14 }}
"""


def write_package(options, cases):
    """Each case has files of its own, as in a real package, but they share their disk blocks."""
    for case in range(cases):
        for shared, own in (("in.COD", f"in{case}.COD"), ("ref.OUT", f"ref{case}.OUT")):
            if not Path(own).exists():
                os.link(shared, own)
    lines = (
        f"$DEC_BIN {options.khz} in{n}.COD {n}.OUT\n$DIFF_BIN ref{n}.OUT {n}.OUT\n"
        for n in range(cases)
    )
    Path("Readme_EVS_dec.txt").write_text("".join(lines))
    Path("numbers").write_text("\n".join(map(str, range(cases))))


def run_bare(options):
    Path("bare").mkdir()
    loop = ["xargs", "-a", "numbers", "-n", 1, "-P", options.jobs, "sh", "-c"]
    cost = cost_of([*loop, BARE_CASE.format(khz=options.khz), options.decoder])
    shutil.rmtree("bare")
    return cost


def run_ctrun(options, target="local"):
    return cost_of([CTRUN, "--target", target, "--jobs", options.jobs, "evs", "--test", "dec"])


def parser(description, cases=1000):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("decoder", type=os.path.abspath)
    arguments.add_argument("khz")
    arguments.add_argument("bitstream", type=os.path.abspath)
    arguments.add_argument("--cases", type=int, default=cases)
    arguments.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments.add_argument("--rounds", type=int, default=3)
    return arguments


def write_project(options, folder, launcher=()):
    os.chdir(folder)
    shutil.copy(options.bitstream, "in.COD")
    decode = [*launcher, options.decoder, options.khz, "in.COD", "ref.OUT"]
    subprocess.run(decode, check=True, capture_output=True)
    Path("ctrun.toml").write_text(
        f"[implementation]\ndecoder = {json.dumps(options.decoder)}\n[evs]\nvectors = '.'\n"
    )


def compare_suite_file(options):
    """The same cases from a suite file and from an EVS package, in turn."""
    Path("suite.toml").write_text(
        SUITE.format(**vars(options), numbers=list(range(options.cases)), rate=f"{options.khz}000")
    )

    def times(*arguments):
        before = sum(os.times()[2:4])
        seconds = cost_of([CTRUN, "--jobs", options.jobs, *arguments]).seconds
        return seconds, sum(os.times()[2:4]) - before

    rounds = [
        (times("evs", "--test", "dec"), times("run", "suite.toml")) for _ in range(options.rounds)
    ]
    for kind, clock in enumerate(("wall", "processor")):
        ratios = sorted(ours[kind] / evs[kind] for evs, ours in rounds)
        print(
            f"{options.cases} cases, {clock} time: "
            f"EVS {median(evs[kind] for evs, _ in rounds):.1f} s, a suite file "
            f"{median(ratios):.2f} times that ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--suite-file", action="store_true", help=compare_suite_file.__doc__)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_project(options, scratch)
        write_package(options, options.cases)
        if options.suite_file:
            compare_suite_file(options)
            return
        rounds = [(run_bare(options), run_ctrun(options)) for _ in range(options.rounds)]
        ratios = sorted(ours.seconds / bare.seconds for bare, ours in rounds)
        print(
            f"{options.cases} cases: xargs {median(bare.seconds for bare, _ in rounds):.1f} s, "
            f"ctrun {median(ratios):.2f} times that ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )
        for cases in (options.cases * 2 // 5, options.cases * 4):
            write_package(options, cases)
            cost = run_ctrun(options)
            print(
                f"{cases} cases: {1000 * cost.seconds / cases:.1f} ms each, {cost.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
