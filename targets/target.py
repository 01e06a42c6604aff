"""The interface of every target: open it, run jobs from many threads, close it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping

from ctrun.targets.errors import LabFault
from ctrun.targets.identity import Identity
from ctrun.targets.job import DiskBudget, Job, Outcome
from ctrun.targets.log import TargetLog
from ctrun.targets.program import Program
from ctrun.targets.settings import TargetSettings


class Target(ABC):
    def __init__(self, name: str, settings: TargetSettings, programs: Mapping[str, Program]):
        self.name = name
        self.settings = settings
        self.programs = programs
        self.log = TargetLog(name)
        settings.hide_secrets()
        self.identity: Identity | None = None
        self.lanes = 0
        """How many calls of `run` it takes to keep the target busy. 0 once it is lost."""
        self.events: list[str] = []
        """Events for the run's record, such as a board that was reset."""
        self.closed = threading.Event()

    def note(self, event: str) -> None:
        """Add an event to the record and to the log."""
        self.events.append(event)
        self.log.step(event)

    def check_open(self) -> None:
        if self.closed.is_set():
            raise LabFault("closed")

    @property
    def flashes_between_programs(self) -> bool:
        """Whether the board must be flashed each time that the program changes."""
        return False

    def link_speed(self) -> float | None:
        """Measure the bytes per second that reach the open target, if it has a way to."""
        return None

    @abstractmethod
    def open(self, largest: DiskBudget, jobs: int | None = None) -> Identity:
        """Check that the target can run the programs, with room for the largest job."""

    @abstractmethod
    def run(self, job: Job) -> Outcome:
        """Run a job. It is repeated after a lab fault, but never because the program failed."""

    @abstractmethod
    def close(self) -> None:
        """Kill what still runs and remove every file. Running jobs end in a LabFault."""
