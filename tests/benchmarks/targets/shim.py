"""A call through a stand-in, beside a call of `ssh` on a shared connection with the same files.

python -m tests.benchmarks.targets.shim path/to/EVS_dec 32 six-seconds.COD
python -m tests.benchmarks.targets.shim              # a program that only copies: the worst case
python -m tests.benchmarks.targets.shim --board ...  # an aarch64 program, on the emulated board
"""

import argparse
import random
import shlex
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

from tests.lab.board import Board
from tests.lab.programs import IUT, compile_c
from tests.lab.servers import start_openssh
from tests.project import Project


def shared_ssh(server, folder):
    options = ["-F", "/dev/null", "-i", server.key, "-p", server.port, "-S", folder / "control"]
    options += ["-o", f"UserKnownHostsFile={server.known_hosts}", f"{server.user}@127.0.0.1"]
    return ["ssh", *map(str, options)]


def seconds_of(command, folder, **streams):
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL, **streams)
    return time.perf_counter() - started


def compare(options, folder, stack):
    server = Board(folder) if options.board else start_openssh(folder)
    stack.callback(server.stop)
    if options.command:
        program, *words, source = options.command
        (folder / "in").write_bytes(Path(source).read_bytes())
    else:
        compiler = "aarch64-linux-gnu-gcc" if options.board else "cc"
        program, words = compile_c(compiler, folder / "iut", "-static", IUT), ["copy"]
        (folder / "in").write_bytes(random.Random(0).randbytes(200_000))
    program, words = Path(program).absolute(), [*words, "in", "out"]

    project = Project(folder)
    project.set("targets.board", **server.settings())
    assert project.ctrun("--target=board", "shim", "bin", program).code == 0
    stack.callback(project.ctrun, "shim", "--stop", "bin")

    ssh = shared_ssh(server, folder)
    subprocess.run([*ssh, "-MNf"], check=True)
    stack.callback(subprocess.run, [*ssh, "-O", "exit"], capture_output=True)
    there = shlex.quote("/tmp/bare" if options.board else f"{folder}/bare")
    installing = f"mkdir {there} && cd {there} && cat >program && chmod +x program"
    subprocess.run([*ssh, installing], input=program.read_bytes(), check=True)

    def through_the_stand_in():
        (folder / "out").unlink(missing_ok=True)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        return seconds_of([f"bin/{program.name}", *words], folder, **quiet)

    def bare():
        line = f"cd {there} && cat >in && ./program {shlex.join(words)} >&2 && cat out"
        with (folder / "in").open() as source, (folder / "bare out").open("w") as output:
            return seconds_of([*ssh, line], folder, stdin=source, stdout=output)

    first = through_the_stand_in()
    pairs = [(bare(), through_the_stand_in()) for _ in range(options.calls)]
    assert (folder / "out").read_bytes() == (folder / "bare out").read_bytes() != b""
    low, middle, high = quantiles([ours / theirs for theirs, ours in pairs], n=4)
    theirs, ours = (1000 * median(each) for each in zip(*pairs, strict=True))
    print(
        f"ssh: {theirs:.1f} ms, stand-in: {ours:.1f} ms (the first call: {first:.2f} s), "
        f"{middle:.2f} times ssh (the middle half: {low:.2f} to {high:.2f})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="*", help="the program, its options and its input file")
    parser.add_argument("--board", action="store_true")
    parser.add_argument("--calls", type=int, default=100)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        compare(parser.parse_args(), Path(scratch), stack)


if __name__ == "__main__":
    main()
