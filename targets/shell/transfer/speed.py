"""Measuring how fast a link carries bytes to a shell."""

import os
import time

from ctrun.targets.job import MIB
from ctrun.targets.shell.shell import Shell

_SMALLEST, _LARGEST = 2**12, 16 * MIB
_LONG_ENOUGH = 1.0  # seconds


def link_speed(shell: Shell) -> float:
    """Return bytes per second. The time of a command with no data is left out."""
    idle = min(_seconds_to_send(shell, 0) for _ in range(3))
    size = _SMALLEST
    while (seconds := _seconds_to_send(shell, size) - idle) < _LONG_ENOUGH and size < _LARGEST:
        size *= 4
    return size / max(seconds, 1e-4)


def _seconds_to_send(shell: Shell, size: int) -> float:
    line = os.urandom(size).replace(b"\n", b"\0") + b"\n"  # which no link can compress
    # A busybox's head is slower than many links. So it reads only what dd leaves of the line.
    sink = f"dd bs={_SMALLEST} count={size // _SMALLEST}; head -n 1"
    started = time.monotonic()
    shell.feed(f"report ready; {{ {sink}; }} >/dev/null 2>&1 || exit", line, size)
    return time.monotonic() - started
