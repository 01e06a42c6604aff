"""The meter: a tiny parent of the program, which reports what the kernel counted for it.

`time` cannot do this. Many targets lack it, busybox's and toybox's turn a crash into an exit
status, and its own memory counts towards the program's.
"""

import base64
import hashlib
import re
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path

from ctrun.targets.job import Cost
from ctrun.targets.program import Program

NAME = "ctrun-meter"
_FROM_METER = re.compile(rb"^ctrun-meter((?: [0-9a-f]{1,8}){5})\n", re.MULTILINE)
_TIME = rb"(\d{1,9})m ?(\d{1,2})[.,](\d{1,9})s"
_FROM_TIMES = re.compile(rb"^ctrun-times\n(?:%b %b\n%b %b\n)?" % ((_TIME,) * 4), re.MULTILINE)
_FEWEST_SECONDS = 0.2  # `times` cuts off up to 0.02 s


def meter_for(machine: str) -> Program | None:
    """Return the meter for Linux on this architecture, if there is one."""
    return stored_program(str(__package__), NAME, machine)


@cache
def stored_program(package: str, name: str, machine: str) -> Program | None:
    """Read one of ctrun's own compiled programs from the programs.toml of a folder."""
    programs = tomllib.loads(files(package).joinpath("programs.toml").read_text())
    if machine not in programs:
        return None
    content = base64.b64decode(programs[machine])
    return Program(Path(name), "", content, hashlib.sha256(content).hexdigest(), (0, 0), machine)


def take_metered_cost(text: bytes) -> tuple[Cost | None, bytes]:
    """Split the meter's report from the job's output.

    The report arrives before all of that output. So only the first one counts, and a program
    cannot forge it by printing one.
    """
    if not (report := _FROM_METER.search(text)):
        return None, text
    user, user_us, system, system_us, peak = (int(field, 16) for field in report[1].split())
    seconds = round(user + system + (user_us + system_us) / 1e6, 6)
    return Cost(seconds or None, peak or None), _without(report)


def take_shell_cost(text: bytes) -> tuple[Cost | None, bytes]:
    """Do the same for the shell's `times`, which has no memory and counts whole clock ticks."""
    if not (report := _FROM_TIMES.search(text)):
        return None, text
    children = [report.group(7, 8, 9), report.group(10, 11, 12)] if report[1] else []
    seconds = sum(60 * int(minutes) + float(b"%b.%b" % (s, part)) for minutes, s, part in children)
    return Cost(round(seconds, 6)) if seconds >= _FEWEST_SECONDS else None, _without(report)


def _without(report: re.Match[bytes]) -> bytes:
    return report.string[: report.start()] + report.string[report.end() :]
