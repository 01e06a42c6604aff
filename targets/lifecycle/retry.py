"""Running a job again after a lab fault. A retry must never turn a failure into a pass."""

from collections.abc import Callable
from dataclasses import replace

from ctrun.targets.errors import Inconclusive, LabFault
from ctrun.targets.job import Outcome
from ctrun.targets.target import Target

ATTEMPTS = 3


class AttemptFailed(Exception):
    """A lab fault during an attempt. Unlike a target that is lost, it is worth a retry."""


class AttemptHistory:
    """What a program was seen to do in each attempt at one job."""

    def __init__(self) -> None:
        self._earlier: dict[object, object] = {}
        self._now: dict[object, object] = {}

    def begin_attempt(self) -> None:
        self._earlier, self._now = self._now | self._earlier, {}

    def note(self, what: object, seen: object) -> None:
        self._now[what] = seen

    def retract(self) -> None:
        """Forget what this attempt saw, because the lab caused it."""
        self._now = {}

    @property
    def contradicted(self) -> bool:
        return any(self._earlier.get(what, seen) != seen for what, seen in self._now.items())


def with_retries(
    target: Target, history: AttemptHistory, attempt: Callable[[list[str]], Outcome]
) -> Outcome:
    """Call `attempt` until it gives an outcome. It may add to the list of lab faults."""
    faults: list[str] = []
    while len(faults) < ATTEMPTS:
        history.begin_attempt()
        try:
            outcome = attempt(faults)
        except AttemptFailed as fault:
            faults.append(str(fault))
            target.log.step(f"lab fault in attempt {len(faults)} of {ATTEMPTS}: {fault}")
            continue
        if outcome.exit_status.code == 0 and history.contradicted:
            raise Inconclusive(
                f"{target.name}: the program ended or wrote differently when it was run again "
                "after a lab fault, so neither result counts"
            )
        return replace(outcome, lab_faults=faults)
    raise LabFault(f"{target.name}: {faults[-1]}, in {len(faults)} attempts")
