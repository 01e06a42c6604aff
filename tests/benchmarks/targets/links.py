"""A bit-exact run through `command` and adb, beside SSH.

python -m tests.benchmarks.targets.links ...

The machine is the emulated board, and `decoder` is a static aarch64 program. With --host, the
machine is the host behind OpenSSH. That leaves adb out, because adbd must not run on the host.
"""

import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from tests.benchmarks.measure import cost_of
from tests.benchmarks.overhead import parser, run_ctrun, write_package, write_project
from tests.lab.android import AdbServer, has_adbd
from tests.lab.board import Board
from tests.lab.servers import start_openssh
from tests.lab.tools import eventually, free_port, require
from tests.project import CTRUN

PLAIN_BYTES = 2**24


def plain_speed(server):
    """What OpenSSH's client sends to `cat`, in kB/s, without the time of the login."""
    command, seconds = [*server.ssh_command(), "cat >/dev/null"], []
    for content in (b"", os.urandom(PLAIN_BYTES)):
        started = time.perf_counter()
        subprocess.run(command, input=content, check=True)
        seconds.append(time.perf_counter() - started)
    return PLAIN_BYTES / (seconds[1] - seconds[0]) / 1000


def adb_beside_ssh(board):
    """Start an adbd outside /android. So it has the same shell and tools as SSH has."""
    port, libraries = free_port(), "LD_LIBRARY_PATH=/android/lib/aarch64-linux-gnu"
    board.sh(f"{libraries} ADBD_PORT=5556 /android/system/bin/adbd </dev/null >/dev/null 2>&1 &")
    board.monitor(f"hostfwd_add net tcp:127.0.0.1:{port}-:5556")
    eventually(lambda: has_adbd(port))
    return {"kind": "adb", "serial": f"127.0.0.1:{port}", "workdir": "/tmp"}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--host", action="store_true")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        (lab := Path(scratch, "lab")).mkdir()
        server = start_openssh(lab) if options.host else Board(lab, android=True)
        stack.callback(server.stop)
        tables = {"ssh": server.settings(), "command": server.command_settings()}
        if not options.host:
            stack.enter_context(closing(AdbServer(lab / "adb"))).use(os.environ.__setitem__)
            tables["adb"] = adb_beside_ssh(server)
        write_project(options, scratch, [] if options.host else [require("qemu-aarch64-static")])
        with Path("ctrun.toml").open("a") as config:
            for name, table in tables.items():
                lines = (f"{key} = {json.dumps(value)}" for key, value in table.items())
                print(f"[targets.{name}]", *lines, sep="\n", file=config)
        write_package(options, options.cases)
        rounds = [
            {name: run_ctrun(options, name).seconds for name in tables}
            for _ in range(options.rounds)
        ]
        print(f"{options.cases} cases: ssh {median(each['ssh'] for each in rounds):.1f} s")
        for name in list(tables)[1:]:
            ratios = sorted(each[name] / each["ssh"] for each in rounds)
            print(f"{name}: {median(ratios):.2f} times that ({ratios[0]:.2f} to {ratios[-1]:.2f})")
        said = cost_of([CTRUN, "--target", "ssh", "doctor"]).output.decode()
        link = said.partition(" link ")[2].partition(";")[0]
        print(f"link: doctor says {link}, and ssh moves {plain_speed(server):,.0f} kB/s")


if __name__ == "__main__":
    main()
