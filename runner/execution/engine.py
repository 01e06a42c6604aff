"""Running a suite's cases on its targets, with the journal and progress. It knows no codec."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from ctrun.runner.execution.progress import Progress
from ctrun.runner.execution.workers import Workers
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import NOT_RUN, CaseResult
from ctrun.runner.results.run_folder import RunFolder
from ctrun.runner.text import notify
from ctrun.targets.errors import LabFault, SetupError

_LONG_SILENCE = 10  # seconds


class AnyCase(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def seconds(self) -> float:
        """Its length in audio, which is its share of the work."""


C = TypeVar("C", bound=AnyCase)


@dataclass(frozen=True)
class JudgedCase:
    result: CaseResult
    outputs: Mapping[str, bytes | Path | None]
    """By name in the run folder. A Path is there already. None for one that is not kept."""
    plot_data: PlotData | None = None
    lasting: bool = True
    """False for a result that --resume should try to better."""


@dataclass(frozen=True)
class OpenedTarget:
    width: int
    """How many cases to have in hand at once."""
    platform: str
    """What results depend on that only the target can tell."""


class Assignment(Protocol[C]):
    """What a suite asks of one target."""

    name: str
    cases: Sequence[C]

    def open(self) -> OpenedTarget: ...

    def prepare(self, case: C) -> tuple[str, Callable[[], JudgedCase]]:
        """A hash of all that the case's result depends on, and the work that gives the result."""

    def close(self) -> None: ...


@dataclass
class Engine(Generic[C]):
    assignments: Sequence[Assignment[C]]
    folder: RunFolder
    interrupted: bool = False
    stopped_by: SetupError | None = None
    """Found in mid-run. The caller writes the record, then raises it."""
    _states: dict[str, OpenedTarget | LabFault] = field(default_factory=dict)
    _results: dict[tuple[str, str], CaseResult] = field(default_factory=dict)
    _workers: Workers = field(default_factory=Workers)

    def run(self, resume: bool) -> None:
        """Unless a target's set-up is wrong, `results` then covers every case."""
        try:
            self._states = {each.name: _open(each) for each in self.assignments}
            reached = [
                a for a in self.assignments if isinstance(self._states[a.name], OpenedTarget)
            ]
            if reached or resume:
                self.folder.begin(resume)
                self._work(self.assignments if resume else reached)
        finally:
            self._workers.stop(self._close)

    def results(self, assignment: Assignment[C]) -> list[CaseResult]:
        state = self._states[assignment.name]
        reason = f"{NOT_RUN}{'stopped by a set-up error' if self.stopped_by else 'interrupted'}"
        return [
            self._results.get((assignment.name, case.id))
            or (
                _lab_error(case, state)
                if isinstance(state, LabFault)
                else CaseResult(id=case.id, verdict="incomplete", reason=reason)
            )
            for case in assignment.cases
        ]

    def _work(self, assignments: Sequence[Assignment[C]]) -> None:
        try:
            with Progress() as progress:
                for assignment in assignments:
                    if assignment.cases:
                        state = self._states[assignment.name]
                        width = state.width if isinstance(state, OpenedTarget) else 1
                        progress.add(assignment.name, [case.seconds for case in assignment.cases])
                        settle = partial(self._settle, assignment, progress)
                        self._workers.start(settle, assignment.cases, width)
                self._workers.wait()
        except KeyboardInterrupt:
            self.interrupted = True
        except SetupError as error:
            self.stopped_by = error

    def _settle(self, assignment: Assignment[C], progress: Progress, case: C) -> None:
        name, state, earlier = assignment.name, self._states[assignment.name], None
        try:
            key, examine = assignment.prepare(case)
            if isinstance(state, LabFault):
                earlier = self.folder.earlier_result(name, case.id, key, None)
                result = earlier or _lab_error(case, state)
            else:
                earlier = self.folder.earlier_result(name, case.id, key, state.platform)
                result = earlier or self._examine(name, key, state.platform, examine)
        except LabFault as fault:
            if self._workers.stopping.is_set():
                return
            result = _lab_error(case, fault)
        except SetupError as error:
            raise SetupError(f"{case.id}: {error}") from None
        self._results[name, case.id] = result
        trouble = result.verdict in ("fail", "error")
        progress.advance(name, case.seconds, reused=earlier is not None, trouble=trouble)

    def _examine(
        self, target: str, key: str, platform: str, examine: Callable[[], JudgedCase]
    ) -> CaseResult:
        if self.folder.trouble:  # days of results would have nowhere to go
            raise LabFault(self.folder.trouble)
        found = examine()
        if found.lasting:
            self.folder.store(target, key, platform, found.result, found.outputs, found.plot_data)
        return found.result

    def _close(self) -> None:
        for assignment in self.assignments:
            assignment.close()


def _open(assignment: Assignment[C]) -> OpenedTarget | LabFault:
    news = f"{assignment.name}: still reaching it, or sending it the programs"
    reassurance = threading.Timer(_LONG_SILENCE, notify, [news])
    reassurance.start()
    try:
        return assignment.open()
    except LabFault as fault:
        notify(str(fault))  # now, though other targets may take days
        return fault
    finally:
        reassurance.cancel()


def _lab_error(case: AnyCase, fault: LabFault) -> CaseResult:
    return CaseResult(id=case.id, verdict="error", reason=str(fault))
