"""The engine's assignment for the work that follows the standard's own tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ctrun.runner.execution.engine import OpenedTarget
from ctrun.runner.results.journal import JudgedCase
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.identity import Identity
from ctrun.targets.job import DiskBudget
from ctrun.targets.target import Target


@dataclass(frozen=True)
class Step:
    id: str
    role: str
    seconds: float
    budget: DiskBudget
    prepare: Callable[[], tuple[str, Callable[[], JudgedCase]]]
    group: str | None = None
    """The case in whose shard it runs, if that has another id."""


@dataclass
class Steps:
    name: str
    target: Target
    cases: Sequence[Step]
    earlier: Identity | None
    """What the target was when the other side of the comparison ran."""
    jobs: int | None
    merge_key: str
    """A merge compares this, and not the steps' keys, since `prepare` may run the twin."""

    def __post_init__(self) -> None:
        # A board may need a flash to change programs, and an encoder makes a decoder's input.
        self.cases = sorted(self.cases, key=lambda step: step.role != "encoder")

    def open(self) -> OpenedTarget:
        budget = DiskBudget.fitting_all([step.budget for step in self.cases])
        try:
            platform = self.target.open(budget, self.jobs).platform
        except SetupError as error:  # it must not cost the IUT its verdict
            raise LabFault(str(error)) from None
        if self.earlier and platform != self.earlier.platform:
            raise LabFault(f"{self.target.name} was {self.earlier.platform}, but is now {platform}")
        return OpenedTarget(self.target.lanes + 1, platform)

    def prepare(self, case: Step) -> tuple[str, Callable[[], JudgedCase]]:
        return case.prepare()

    def close(self) -> None:
        self.target.close()
