"""Running a suite's cases on its targets, with the journal and progress. It knows no codec."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, Protocol, TypeVar

from ctrun.runner.progress import Progress
from ctrun.runner.record import CaseResult
from ctrun.runner.run_folder import RunFolder
from ctrun.runner.text import printable
from ctrun.runner.workers import Workers
from ctrun.targets.errors import LabFault, SetupError


class Case(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def seconds(self) -> float:
        """Its length in audio, which is its share of the work."""


C = TypeVar("C", bound=Case)


@dataclass(frozen=True)
class Examined:
    result: CaseResult
    outputs: Mapping[str, bytes | None]
    """By name in the run folder. None for an output that is not kept."""


class Assignment(Protocol[C]):
    """What a suite asks of one target."""

    name: str
    cases: Sequence[C]

    def open(self) -> int:
        """Get ready, and return how many cases to have in hand at once."""

    def prepare(self, case: C) -> tuple[str, Callable[[], Examined]]:
        """A hash of all that the case's result depends on, and the work that gives the result."""

    def close(self) -> None: ...


@dataclass
class Engine(Generic[C]):
    assignments: Sequence[Assignment[C]]
    folder: RunFolder
    interrupted: bool = False
    _results: dict[tuple[str, str], CaseResult] = field(default_factory=dict)
    _workers: Workers = field(default_factory=Workers)

    def run(self, resume: bool) -> None:
        """A SetupError stops the run. Whatever else happens, `results` covers every case."""
        try:
            widths = [self._open(assignment) for assignment in self.assignments]
            self.folder.begin(resume)
            self._work(widths)
        finally:
            self._workers.stop(self._close)

    def results(self, assignment: Assignment[C]) -> list[CaseResult]:
        return [
            self._results.get((assignment.name, case.id))
            or CaseResult(id=case.id, verdict="incomplete", reason="not run: interrupted")
            for case in assignment.cases
        ]

    def _open(self, assignment: Assignment[C]) -> int:
        try:
            return assignment.open()
        except LabFault as fault:
            print(printable(str(fault)), file=sys.stderr)  # now, though other targets may take days
            for case in assignment.cases:
                self._results[assignment.name, case.id] = _lab_error(case, fault)
            return 0

    def _work(self, widths: Sequence[int]) -> None:
        try:
            with Progress() as progress:
                for assignment, width in zip(self.assignments, widths, strict=True):
                    if width:
                        progress.add(assignment.name, [case.seconds for case in assignment.cases])
                        settle = partial(self._settle, assignment, progress)
                        self._workers.start(settle, assignment.cases, width)
                self._workers.wait()
        except KeyboardInterrupt:
            self.interrupted = True

    def _settle(self, assignment: Assignment[C], progress: Progress, case: C) -> None:
        name, earlier = assignment.name, None
        try:
            key, examine = assignment.prepare(case)
            result = earlier = self.folder.earlier_result(name, case.id, key)
            result = result or self._store(name, key, examine())
        except LabFault as fault:
            if self._workers.stopping.is_set():
                return
            result = _lab_error(case, fault)
        except SetupError as error:
            raise SetupError(f"{case.id}: {error}") from None
        self._results[name, case.id] = result
        trouble = result.verdict in ("fail", "error")
        progress.advance(name, case.seconds, reused=earlier is not None, trouble=trouble)

    def _store(self, target: str, key: str, examined: Examined) -> CaseResult:
        try:
            for name, content in examined.outputs.items():
                self.folder.keep_output(target, name, content)
            self.folder.append(target, key, examined.result)
        except OSError as error:
            raise LabFault(f"cannot write to {self.folder.path}: {error.strerror}") from None
        return examined.result

    def _close(self) -> None:
        for assignment in self.assignments:
            assignment.close()


def _lab_error(case: Case, fault: LabFault) -> CaseResult:
    return CaseResult(id=case.id, verdict="error", reason=str(fault))
