"""The host's heavy work, on this machine's processors."""

import os
import threading
from collections.abc import Callable
from typing import TypeVar

from ctrun.targets.errors import LabFault

T = TypeVar("T")


def host_jobs(jobs: int | None) -> int:
    usable = (
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )
    return jobs or len(usable)


class Compute:
    def __init__(self, jobs: int | None) -> None:
        self.width = host_jobs(jobs)
        """How many calls at once keep it busy."""
        self.closed = threading.Event()
        self._processors = threading.Semaphore(self.width)

    def here(self, work: Callable[[], T]) -> T:
        """Run on this machine. Use it for work that takes less time than sending its data would."""
        with self._processors:
            if self.closed.is_set():
                raise LabFault("closed")
            return work()

    def anywhere(self, work: Callable[[], T]) -> T:
        """Run on any machine. `work` must pickle, and cannot read our files."""
        return self.here(work)

    def close(self) -> None:
        self.closed.set()
