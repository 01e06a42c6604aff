"""Naming a run, so that another run can tell whether it is still alive."""

import getpass
import os
from pathlib import Path


def owner(process: int | None = None) -> str:
    """Give a process a name that no other process has, on any machine or at any time."""
    process = process or os.getpid()
    started = Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")[2].split()[19]
    return f"{_process_table()} {process} {started.decode()}"


def is_alive(name: str) -> bool | None:
    """Tell whether a process still runs. Return None if it is of another machine or user."""
    match name.split():
        case [table, process, _] if table == _process_table():
            try:
                return owner(int(process)) == name
            except (OSError, ValueError):
                return False
    return None


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container
        return str(os.getuid())


def _process_table() -> str:
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}/{os.getuid()}"
