"""Running a program on the case, and saying whether it behaves as the good build does."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from ctrun.runner.execution.exit_status import exit_problem, last_lines, log_text
from ctrun.runner.files.hashes import sha256
from ctrun.runner.results.wording import figure_text
from ctrun.runner.text import count, notify
from ctrun.runner.vectors.bisect.link_plan import CannotMix
from ctrun.runner.vectors.cases.case import AnyVector
from ctrun.runner.vectors.cases.comparison import absent_output, first_differing_byte, text_tokens
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.runner.vectors.diagnosis.input_prefixes import InputPrefixes
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.errors import SetupError
from ctrun.targets.job import Job, Outcome, deadline_for
from ctrun.targets.log import log_step

Runner: TypeAlias = Callable[[bytes, Job], Outcome]
"""Runs a program, given by its content, on the target."""
Check: TypeAlias = Callable[[bytes], bool]
"""Whether a program is good."""

_MORE_FRAMES = 25  # after the first difference, so that one search sees more of the culprits
_RUNS_IF_IT_VARIES = 5
_SHARE_OF_ROUNDING = 0.25


class Oracle(ABC):
    symptom: str

    def __init__(self, vector: AnyVector, run: Runner, good: bytes) -> None:
        self.vector, self._runner, self._good = vector, run, good
        self.prefixes = InputPrefixes(vector)
        self.varies = False
        """Whether the bad build's output changes from run to run."""
        self._odd_run: str | None = None
        self._outcomes: dict[tuple[str, int, int], Outcome] = {}
        self._deadline = math.inf

    def start(self, bad: bytes) -> bool:
        """Run both builds. Returns whether there is anything to look for."""
        if problem := self.problem_of(self._good):
            raise CannotMix(f"The good build {problem}, so there is nothing to compare with.")
        if self._varies(self._good):
            raise CannotMix(
                "The good build's output varies from run to run, so there is nothing to compare "
                "with. Check the target, and whether the code reads memory that was never set."
            )
        self.varies = self._varies(bad)
        # A mixture may hang, and the usual time limit is for a target of unknown speed.
        ended = [o.exit_status for o in self._outcomes.values() if o.exit_status.code is not None]
        self._deadline = deadline_for(max(each.seconds for each in ended))
        return self._prepare(bad)

    def doubts(self) -> Iterator[str]:
        """Say why a single run may not have told the truth."""
        if self.varies:
            yield "The IUT's output varies from run to run, so the answer may be wrong."
        if self._odd_run:
            yield f"The lab or the IUT is not stable. A program ran well, after it {self._odd_run}"

    def problem_of(self, program: bytes) -> str | None:
        """Describe a crash, a hang or a missing output on the whole input."""
        outcome = self._run(program)
        return exit_problem(outcome.exit_status) or absent_output(self.vector, outcome.outputs)

    def is_good(self, program: bytes, length: int | None = None) -> bool:
        return all(self._accepts(outcome, length) for outcome in self._runs(program, length))

    def quick_check(self, bad: bytes) -> Check:
        """Make a check that is as quick as possible, and that this bad program fails."""
        return self.is_good

    def compare_with(self, program: bytes) -> bool:
        """Take another program as the good one, if this oracle can."""
        return False

    def remainder(self, program: bytes) -> str | None:
        """What is still wrong with a program that counts as good."""
        return None

    @abstractmethod
    def _prepare(self, bad: bytes) -> bool: ...

    @abstractmethod
    def _accepts(self, outcome: Outcome, length: int | None) -> bool: ...

    def _varies(self, program: bytes) -> bool:
        first, second = (self._run(program, attempt=attempt) for attempt in (0, 1))
        return self._behaviour(first) != self._behaviour(second)

    def _runs(self, program: bytes, length: int | None = None) -> Iterator[Outcome]:
        for attempt in range(_RUNS_IF_IT_VARIES if self.varies else 1):
            yield self._run(program, length, attempt)

    def _run(self, program: bytes, length: int | None = None, attempt: int = 0) -> Outcome:
        key = sha256(program), length or self.prefixes.whole, attempt
        if key not in self._outcomes:
            job = self.prefixes.job(key[1])
            job = replace(job, deadline=min(job.deadline, self._deadline))
            self._outcomes[key] = self._confirmed(program, job)
        return self._outcomes[key]

    def _confirmed(self, program: bytes, job: Job) -> Outcome:
        """Repeat a run that ended badly, or one fault of the lab would make any line guilty."""
        outcome = self._runner(program, job)
        if not (problem := exit_problem(status := outcome.exit_status)):
            return outcome
        if status.code is None:
            notify(f"A program {problem}")
        if not exit_problem((again := self._runner(program, job)).exit_status):
            self._odd_run = f"{problem}.{last_lines(log_text(status))}"
        return again

    def _behaviour(self, outcome: Outcome) -> list[object]:
        """What a run did. White space in a text file does not count, as in a run's verdict."""
        files = ((each.form, outcome.outputs.get(each.name)) for each in self.vector.case.outputs)
        contents = (text_tokens(data) if data and form == "text" else data for form, data in files)
        return [outcome.exit_status.code, *contents]


class SameOutput(Oracle):
    """A program is good if it writes the same files as the good build."""

    symptom = "difference"

    def quick_check(self, bad: bytes) -> Check:
        name = self.vector.case.outputs[0].name
        both = [self._run(program).outputs.get(name, b"") for program in (self._good, bad)]
        offset = first_differing_byte(*both)
        length = min(self.prefixes.reaching(offset) + _MORE_FRAMES, self.prefixes.whole)
        if exit_problem(self._run(self._good, length).exit_status) or self.is_good(bad, length):
            return self.is_good
        log_step(f"Using the first {count(length, self.prefixes.unit)} of the input")
        return lambda program: self.is_good(program, length)

    def compare_with(self, program: bytes) -> bool:
        self._good = program
        return True

    def _prepare(self, bad: bytes) -> bool:
        return not self.is_good(bad)

    def _accepts(self, outcome: Outcome, length: int | None) -> bool:
        return self._behaviour(outcome) == self._behaviour(self._run(self._good, length))


class Passes(Oracle):
    """A program is good if the case passes. The judge needs the whole input for that.

    Rounding alone often fails an encoder's case by a little. So for an encoder it is enough that
    most of the distance from the limit is gone.
    """

    symptom = "failure"

    def __init__(self, vector: AnyVector, run: Runner, good: bytes, judge: Judge[Any]) -> None:
        super().__init__(vector, run, good)
        self._judge, self._allowed = judge, 0.0
        self._findings: dict[tuple[str, ...], Finding] = {}

    def remainder(self, program: bytes) -> str | None:
        finding = self._finding(self._run(program))
        if finding.verdict != "fail":
            return None
        broken = [figure_text(figure) for figure in finding.figures or [] if not figure.holds]
        return "; ".join(broken) or finding.reason

    def _prepare(self, bad: bytes) -> bool:
        excess = max(map(self._excess, self._runs(bad)))
        most = self._judge.excess_of_rounding(self.vector.case.role)
        self._allowed = min(_SHARE_OF_ROUNDING * excess, most)
        if excess and not self.is_good(self._good):
            raise CannotMix(
                f"The good build fails this case too ({self.remainder(self._good)}). "
                "Without --failure, bisect looks for any difference between the two."
            )
        return excess > 0

    def _accepts(self, outcome: Outcome, length: int | None) -> bool:
        return (excess := self._excess(outcome)) == 0 or excess < self._allowed

    def _excess(self, outcome: Outcome) -> float:
        """How far a run is outside the limits."""
        if (finding := self._finding(outcome)).verdict != "fail":
            return 0
        broken = (figure for figure in finding.figures or [] if not figure.holds)
        return max((abs(each.value - each.limit) for each in broken), default=0) or math.inf

    def _finding(self, outcome: Outcome) -> Finding:
        vector, outputs = self.vector, outcome.outputs
        if problem := exit_problem(outcome.exit_status) or absent_output(vector, outputs):
            return Finding("fail", problem)
        if (key := tuple(map(sha256, outputs.values()))) not in self._findings:
            finding = self._judge.compare(vector, outputs)
            if finding.verdict in ("incomplete", "error"):
                raise SetupError(f"--failure cannot judge {vector.case.id}: {finding.reason}")
            self._findings[key] = Finding(finding.verdict, finding.reason, finding.figures)
        return self._findings[key]
