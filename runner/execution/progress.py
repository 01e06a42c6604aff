"""Progress on stderr: a live bar on a terminal, and plain lines anywhere else."""

import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self

import rich.progress
from rich.console import Console

from ctrun.runner.text import printable

_LINE_EVERY_SECONDS = 10


@dataclass
class Tally:
    """Counts cases, and estimates the time left from the seconds of audio that are done."""

    cases: int
    work_left: float
    done: int = 0
    troubled: int = 0
    reused: int = 0
    work_timed: float = 0
    started: float = field(default_factory=time.monotonic)

    def count(self, work: float, reused: bool, trouble: bool) -> None:
        self.done += 1
        self.troubled += trouble
        self.reused += reused
        self.work_left -= work
        self.work_timed += 0 if reused else work

    def describe(self, now: float) -> str:
        parts = [f"{self.done}/{self.cases} cases"]
        if self.reused:
            parts.append(f"{self.reused} reused")
        if self.troubled:
            parts.append(f"{self.troubled} not passed")
        if self.work_timed and self.done < self.cases:
            left = (now - self.started) * self.work_left / self.work_timed
            parts.append(f"{timedelta(seconds=round(left))} left")
        return ", ".join(parts)


class Progress:
    def __init__(self, only_if_slow: bool = False) -> None:
        """With `only_if_slow`, work that ends within seconds prints no plain line."""
        self._only_if_slow = only_if_slow
        self._lock = threading.Lock()
        self._tallies: dict[str, Tally] = {}
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._last_line: dict[str, float] = {}
        self._live = sys.stderr.isatty()
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[tally]}", markup=False),
            console=Console(stderr=True),
            refresh_per_second=4,
            transient=True,
        )

    def __enter__(self) -> Self:
        if self._live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    def add(self, name: str, work: Sequence[float]) -> None:
        self._tallies[name] = Tally(len(work), sum(work))
        self._tasks[name] = self._bars.add_task(printable(name), total=sum(work), tally="")
        self._show(name, 0)

    def advance(self, name: str, work: float, reused: bool = False, trouble: bool = False) -> None:
        with self._lock:
            self._tallies[name].count(work, reused, trouble)
            self._show(name, work)

    def _show(self, name: str, work: float) -> None:
        tally, now = self._tallies[name], time.monotonic()
        if self._live:
            self._bars.update(self._tasks[name], advance=work, tally=tally.describe(now))
            return
        is_news = tally.done in (0, tally.cases) and not self._only_if_slow
        if is_news or now - self._last_line.get(name, tally.started) >= _LINE_EVERY_SECONDS:
            self._last_line[name] = now
            print(f"{printable(name)}: {tally.describe(now)}", file=sys.stderr)
