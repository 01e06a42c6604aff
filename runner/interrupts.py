"""Ctrl-C, SIGTERM and SIGHUP for the command line. Each raises KeyboardInterrupt, if it may.

An interrupt waits until a run has set the last run's record aside. It is dropped once the run has
its verdict. A later one always acts at once. The Python API leaves the caller's handlers alone.
"""

import atexit
import signal
import time
from typing import Literal

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_ECHO_SECONDS = 1  # `timeout` and a closing terminal send their signal twice


class _Interrupts:
    def __init__(self) -> None:
        self.stage: Literal["starting", "working", "concluded"] = "starting"
        self._first: float | None = None

    def install(self) -> None:
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._handle)
            atexit.register(signal.signal, number, signal.SIG_IGN)

    def accept(self) -> None:
        """Act on interrupts from now on, and on one that has waited."""
        was_starting, self.stage = self.stage == "starting", "working"
        if was_starting and self._first is not None:
            raise KeyboardInterrupt

    def conclude(self) -> None:
        """Say that the run has its verdict, so that its record and its exit code will agree."""
        self.stage = "concluded"

    def _handle(self, *_: object) -> None:
        if self._first is None:
            self._first = time.monotonic()
            if self.stage == "working":
                raise KeyboardInterrupt
        elif time.monotonic() - self._first > _ECHO_SECONDS:
            raise KeyboardInterrupt


interrupts = _Interrupts()
