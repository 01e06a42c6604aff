"""A second look at a failure that the lab could have caused. It never turns one into a pass."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from ctrun.targets.errors import Inconclusive
from ctrun.targets.job import ExitStatus, Job, Outcome
from ctrun.targets.lifecycle.driver import Slot
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.shell.calls.runner import CallRunner
from ctrun.targets.shell.lane import KILLED_STATUSES, Lane
from ctrun.targets.shell.launcher import Launcher, last_lines, last_words

_ROUNDS = 5  # a launcher that is short of licences fails now and then, so one round proves little
# A signal or a full disk can come again, so one repeat proves little. A slow job gets fewer.
_MOST_REPEATS, _FEWEST_REPEATS, _REPEATING_SECONDS = 12, 2, 30
_LONG_STREAK = 3
_SMALLEST_BLOCK = 1024
_NO_ROOM = (b"No space left on device", b"Disk quota exceeded")


@dataclass
class ProvenFailures:
    """What the lanes of one target have shown to be the program's own doing."""

    without_output: set[object] = field(default_factory=set)
    """The failures that are not the launcher's."""
    streak: int = 0
    """How many of the last jobs, in a row, failed in every repeat."""


@dataclass(eq=False)
class CheckedLane:
    lane: Lane
    launcher: Launcher | None
    proven: ProvenFailures

    @property
    def reusable(self) -> bool:
        return self.lane.reusable

    def run(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome:
        """Run a job. Raise Inconclusive if it failed, and the lab cannot be ruled out."""
        outcome = self._run_once(job, slot, history)
        code = outcome.exit_status.code
        if outcome.exit_status.limit_hit:
            return outcome
        if self.launcher and not self.launcher.is_trusted and _left_no_trace(job, outcome):
            self._rule_out_the_launcher(self.launcher, job, slot, outcome)
        if code in KILLED_STATUSES:
            name = signal.Signals(code - 128).name
            doubt = f"the program got {name}, perhaps from outside"
            self._prove(job, slot, outcome, doubt, lambda again: again.exit_status.code == code)
        elif self.lane.shares_its_disk and _looks_like_a_full_disk(job, outcome):
            doubt = "the program's output was cut short, perhaps because the disk was full"
            self._prove(job, slot, outcome, doubt, partial(_looks_like_a_full_disk, job))
        else:
            self.proven.streak = 0
        return outcome

    def close(self, grace: float) -> None:
        self.lane.close(grace)

    @cached_property
    def _calls(self) -> CallRunner:
        return CallRunner(self.lane)

    def _run_once(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome:
        if job.call:
            return self._calls.run(job, job.call, slot, history)
        return self.lane.run(job, slot, history)

    def _rule_out_the_launcher(
        self, launcher: Launcher, job: Job, slot: Slot, outcome: Outcome
    ) -> None:
        exit_status, code = outcome.exit_status, outcome.exit_status.code
        failure = job.program, code, last_words(exit_status)
        if failure in self.proven.without_output:
            return
        ending = "hung" if code is None else f"ended with status {code}"
        doubt = f"the launcher {ending}, with no sign that the program started"

        def is_alike(again: Outcome) -> bool:
            return again.exit_status.code == code and not again.has_output

        for _ in range(1 if code is None else _ROUNDS):
            with slot:
                if not launcher.starts_programs(job, exit_status):
                    raise Inconclusive(f"{doubt}{_quote(exit_status)}")
            for _ in range(1 if code is None else 2):  # it may fail on every second call
                self._repeat(job, slot, outcome, doubt, is_alike)
        self.proven.without_output.add(failure)

    def _prove(
        self, job: Job, slot: Slot, first: Outcome, doubt: str, is_alike: Callable[[Outcome], bool]
    ) -> None:
        """Repeat the job many times. If job after job fails like this, once is enough."""
        enough = time.monotonic() + _REPEATING_SECONDS
        try:
            for done in range(1 if self.proven.streak >= _LONG_STREAK else _MOST_REPEATS):
                if done < _FEWEST_REPEATS or time.monotonic() < enough:
                    self._repeat(job, slot, first, doubt, is_alike)
        except Inconclusive:
            self.proven.streak = 0
            raise
        self.proven.streak += 1

    def _repeat(
        self, job: Job, slot: Slot, first: Outcome, doubt: str, is_alike: Callable[[Outcome], bool]
    ) -> None:
        """Raise Inconclusive unless the job fails again in the same way."""
        self.lane.shell.log.step(f"running the job again, because {doubt}")
        if not is_alike(self._run_once(job, slot, AttemptHistory())):
            raise Inconclusive(
                f"{doubt}. Another attempt ended differently, so neither counts"
                f"{_quote(first.exit_status)}"
            )


def _left_no_trace(job: Job, outcome: Outcome) -> bool:
    has_failed = bool(outcome.exit_status.code != 0 or job.outputs or job.output_dir)
    return has_failed and not outcome.has_output


def _looks_like_a_full_disk(job: Job, outcome: Outcome) -> bool:
    """EVS does not notice a failed write. Its output then ends at a block, or lacks some blocks."""
    says_so = any(words in outcome.exit_status.log for words in _NO_ROOM)
    if outcome.exit_status.code != 0:
        return says_so
    if says_so and (job.output_dir or outcome.outputs != job.expected):
        return True
    for name, content in outcome.outputs.items():
        # Without an expected content, the job's size of the output is only a guess.
        size, whole = len(content), len(job.expected.get(name, b""))
        in_blocks = size % _SMALLEST_BLOCK == 0 or (whole - size) % _SMALLEST_BLOCK == 0
        if (size < whole and in_blocks) or size == 0 < job.outputs[name]:
            return True
    return False


def _quote(exit_status: ExitStatus) -> str:
    return "".join(f"\n| {line}" for line in last_lines(exit_status)[-3:])
