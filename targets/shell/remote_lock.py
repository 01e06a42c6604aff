"""A lock on the board itself, which runs on other hosts can see.

A run holds the lock through an argument of its shells. Every user can read that argument, and it
disappears with the shell.
"""

import re
import socket

from ctrun.targets.errors import BoardInUse
from ctrun.targets.lifecycle.owner import is_alive, local_user, owner
from ctrun.targets.shell.shell import Shell

# The brackets keep the search from finding itself.
_LIST_HOLDERS = (
    "for file in $(grep -l 'ctrun-holde[r]=' /proc/[0-9]*/cmdline); do echo $file; cat $file; done"
)
_HOLDER = re.compile(rb"/proc/(\d+)/cmdline\n[^\n]*?ctrun-holder=(\w+),([^,\0]*),([^\0]*)\0")


def holder_arguments(token: str) -> list[str]:
    return ["-s", f"ctrun-holder={token},{owner()},{local_user()}@{socket.gethostname()}"]


def check_holders(shell: Shell) -> list[str]:
    """Raise BoardInUse if another run holds the board. Return the tokens of dead runs' shells."""
    dead = []
    for process, *fields in _HOLDER.findall(shell.capture(f"{_LIST_HOLDERS}; :", 2**20) or b""):
        token, run, user = (field.decode(errors="replace") for field in fields)
        if is_alive(run) is False:
            dead.append(token)
        elif run != owner():
            raise BoardInUse(
                f"a run of {user} is using the board.\nWait for it, or set lock_wait. "
                f"If that run is gone, kill process {process.decode()} on the board."
            )
    return dead
