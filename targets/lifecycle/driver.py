"""What a `ManagedTarget` needs from the code that talks to a machine."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ctrun.targets.identity import Identity
from ctrun.targets.job import DiskBudget, Job, Outcome
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.program import Program

Slot = AbstractContextManager[Any]
"""A lane holds a slot while its program runs. This limits how many programs run at once."""


class AnyLane(Protocol):
    """One session on a target. It runs one job at a time."""

    @property
    def reusable(self) -> bool:
        """False when the lane must not take another job."""

    def run(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome: ...

    def close(self, grace: float) -> None: ...


class Driver(ABC):
    exclusive = True
    """Whether the machine has only one lane, as a serial port has."""
    firmware: Program | None = None
    """What to flash first, if the programs are firmware."""

    @abstractmethod
    def address(self) -> str:
        """Name the machine. Targets with one address share its lock and its slots."""

    @abstractmethod
    def needs_flash(self) -> bool:
        """Tell whether to flash before the first lane opens. Raise BoardInUse if it is taken."""

    @abstractmethod
    def open_lane(self, largest: DiskBudget) -> tuple[AnyLane, Identity]:
        """Connect to the machine and provision it."""

    def plan_capacity(self, identity: Identity, jobs: int | None) -> tuple[int, int]:
        """Return the number of slots and the number of lanes."""
        return 1, 1

    def link_speed(self, lane: AnyLane) -> float | None:
        """Measure the bytes per second that reach the machine through one of its lanes."""
        return None

    def abort(self) -> None:  # noqa: B027
        """Stop the calls of `open_lane` that are under way."""
