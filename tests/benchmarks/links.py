"""A bit-exact run through `command` and adb, beside SSH: python -m tests.benchmarks.links ...

With --board the machine is the emulated board, and DECODER is the host's build of the same codec as
the board's. Without it, the machine is the host behind OpenSSH, and adb is left out.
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
from tests.lab.android import Phone
from tests.lab.board import Board
from tests.lab.servers import start_openssh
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


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--board", type=os.path.abspath, metavar="STATIC_AARCH64_DECODER")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        (lab := Path(scratch, "lab")).mkdir()
        server = Board(lab, android=True) if options.board else start_openssh(lab)
        stack.callback(server.stop)
        tables = {"ssh": server.settings(), "command": server.command_settings()}
        if options.board:
            phone = stack.enter_context(closing(Phone(server, lab / "adb")))
            os.environ.update(phone.server.environment)
            tables["adb"] = phone.settings(serial=f"127.0.0.1:{server.adb_port}")
        write_project(options, scratch)
        with Path("ctrun.toml").open("a") as config:
            for name, table in tables.items():
                keys = {**table, "decoder": options.board or options.decoder}
                lines = (f"{key} = {json.dumps(value)}" for key, value in keys.items())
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
