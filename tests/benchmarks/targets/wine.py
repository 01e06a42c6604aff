"""A decode through Wine beside a native one: python -m tests.benchmarks.targets.wine ..."""

import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

from ctrun.targets.job import Job
from ctrun.targets.kinds.local.settings import LocalSettings
from ctrun.targets.program import load_program
from ctrun.targets.registry import make_target
from tests.benchmarks.overhead import parser

QUIET = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)


def through_ctrun(program, options, stack):
    arguments = ["-q", options.khz, "in", "out"]
    job = Job("decoder", arguments, {"in": Path(options.bitstream).read_bytes()}, {"out": 1}, 60)
    programs = {"decoder": load_program(Path(program), "decoder")}
    settings = LocalSettings(file_limit_mib=64)
    target = stack.enter_context(closing(make_target("local", settings, programs)))
    target.open(job.disk_budget(None), options.jobs)

    def decode():
        assert target.run(job).exit_status.code == 0

    return decode


def bare(command, options, folder, environment=None):
    def decode():
        with tempfile.NamedTemporaryFile(dir=folder) as out:
            arguments = ["-q", options.khz, options.bitstream, out.name]
            subprocess.run([*command, *arguments], env=environment, check=True, **QUIET)

    return decode


def start_plain_wine(folder, stack):
    """A warm server on a prefix as Wine makes it."""
    environment = {**os.environ, "WINEPREFIX": f"{folder}/prefix", "WINEDEBUG": "-all"}
    environment |= {"WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=d", "HOME": folder}
    run = partial(subprocess.run, env=environment, **QUIET)
    Path(folder, "prefix").mkdir()
    run(["wineserver", "-p"], check=True)
    stack.callback(run, ["wineserver", "-k"])
    run(["wine", "wineboot", "--init"], check=True)
    return environment


def seconds_for_each(decode, options):
    started = time.perf_counter()
    with ThreadPoolExecutor(options.jobs) as threads:
        list(threads.map(lambda _: decode(), range(options.cases)))
    return (time.perf_counter() - started) * options.jobs / options.cases


def main():
    arguments = parser(__doc__, cases=40)
    arguments.add_argument("--windows", type=os.path.abspath, required=True)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        plain_wine = start_plain_wine(folder, stack)
        pairs = {
            "bare": (
                bare([options.decoder], options, folder),
                bare(["wine", options.windows], options, folder, plain_wine),
            ),
            "ctrun": [through_ctrun(p, options, stack) for p in (options.decoder, options.windows)],
        }
        times = {name: [] for name in pairs}
        for _ in range(options.rounds + 1):  # the first round starts the lanes
            for name, pair in pairs.items():
                times[name].append([seconds_for_each(decode, options) for decode in pair])
    for name, (_, *rounds) in times.items():
        ratios = sorted(wine / native for native, wine in rounds)
        print(
            f"{name}: native {1000 * median(native for native, _ in rounds):.0f} ms, through Wine "
            f"{median(ratios):.2f} times that ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )


if __name__ == "__main__":
    main()
