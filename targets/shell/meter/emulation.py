"""Telling whether a program's cost is that of an emulator, and not of the real processor."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ctrun.targets.program import Program, cannot_run

# The shell itself runs in QEMU through binfmt, the machine is one of QEMU's, or Android says that
# it is an emulator. Android's shell may not be allowed to read the device tree.
IS_QEMU = (
    "{ grep -qs -e '/qemu-[^/]*$' -e qemu,fw-cfg -e 'QEMU .* CPU' "
    "/proc/$$/maps /proc/device-tree/fw-cfg*/compatible /proc/cpuinfo || "
    "case $(getprop ro.boot.qemu; getprop ro.kernel.qemu) in 1* | *1) ;; *) false ;; esac; "
    "} 2>/dev/null"
)
_ONLY_STARTS_IT = re.compile(
    r"(.*/)?(env|nice|ionice|taskset|chrt|numactl|stdbuf|timeout|(ba|da)?sh)"
    r"|-[\w=,-]+|\w+=.*|\d[\w,.-]*|\{\w+\}"
)
"""A word of a launcher that runs the program on the same processor, or an option of one."""


def emulator_of(program: Program, launcher: Sequence[str], machine: str) -> str | None:
    """Name what stands between the program and the target's processor, if anything does."""
    names = [PurePosixPath(word).name for word in launcher]
    if any(name.startswith("qemu-") for name in names):
        return "QEMU"
    if program.is_windows and (not names or any("wine" in name for name in names)):
        return "Wine"
    if not all(map(_ONLY_STARTS_IT.fullmatch, launcher)):
        return f"the launcher {names[0]}"
    if program.machine and cannot_run(machine, program.machine):
        return f"{program.machine} on {machine}"
    return None
