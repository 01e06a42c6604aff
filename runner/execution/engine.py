"""Running cases on their targets, with the journal and progress. It knows no codec."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from ctrun.runner.execution.progress import Progress
from ctrun.runner.execution.workers import Workers
from ctrun.runner.results.journal import Journal, JournalLine, JudgedCase
from ctrun.runner.results.record import NOT_RUN, CaseResult
from ctrun.runner.text import notify
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.log import log_step
from ctrun.targets.target import Target

_LONG_SILENCE = 10  # seconds


class AnyCase(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def seconds(self) -> float:
        """The length of its audio, which measures its share of the work."""


C = TypeVar("C", bound=AnyCase)


@dataclass(frozen=True)
class OpenedTarget:
    width: int
    """How many cases to work on at once."""
    platform: str
    """What results depend on that only the target can tell, such as its kernel."""


class Assignment(Protocol[C]):
    """The cases that a suite gives to one target, and the way to get each one's result."""

    name: str
    cases: Sequence[C]

    @property
    def target(self) -> Target | None:
        """None if the outputs were made elsewhere."""

    def open(self) -> OpenedTarget: ...

    def prepare(self, case: C) -> tuple[str, Callable[[], JudgedCase]]:
        """A hash of all that the case's result depends on, and the work that gives the result."""

    def close(self) -> None:
        """End whatever the work is waiting for."""


@dataclass(frozen=True)
class Reuse:
    """Which results of the journal may be reused."""

    enabled: bool
    needs_outputs: bool = False
    """Only while their kept outputs are still there."""
    failures: bool = True
    needs_ending: bool = False
    """Only a failure that says whether the program ended badly. An older one does not."""

    def allows(self, result: CaseResult) -> bool:
        is_vague = self.needs_ending and result.ended_badly is None
        return result.verdict != "fail" or (self.failures and not is_vague)


@dataclass
class Engine:
    journal: Journal
    stopped_by: SetupError | KeyboardInterrupt | None = None
    """What ended the run early. The caller still writes the record."""
    targets: list[Target] = field(default_factory=list)
    """Those that it has used."""

    def run(
        self, assignments: Sequence[Assignment[Any]], reuse: Reuse
    ) -> dict[str, list[CaseResult]]:
        """Returns a result for every case, by target. A target's wrong set-up raises SetupError."""
        check_unique_ids(assignments)
        self.targets += (each.target for each in assignments if each.target)
        work = _Round(self.journal, reuse, self.on_result)
        try:
            work.states = {each.name: _open(each) for each in assignments if not self.stopped_by}
            reached = [a for a in assignments if isinstance(work.states.get(a.name), OpenedTarget)]
            if (reached or reuse.enabled) and not self.stopped_by:
                self.journal.begin(reuse.enabled)
                try:
                    work.run(assignments if reuse.enabled else reached)
                except (SetupError, KeyboardInterrupt) as cause:
                    self.stopped_by = cause
        finally:
            work.workers.stop(partial(_close, assignments))
        return {
            each.name: [work.result(each.name, case, self.why_not_run) for case in each.cases]
            for each in assignments
        }

    def on_result(self, line: JournalLine, reusable: bool) -> None:
        """Called from any thread for each case that was judged or reused. A shard keeps these."""

    @property
    def why_not_run(self) -> str:
        is_set_up = isinstance(self.stopped_by, SetupError)
        return f"{NOT_RUN}{'stopped by a set-up error' if is_set_up else 'interrupted'}"


@dataclass
class _Round:
    journal: Journal
    reuse: Reuse
    on_result: Callable[[JournalLine, bool], None]
    states: dict[str, OpenedTarget | LabFault] = field(default_factory=dict)
    workers: Workers = field(default_factory=Workers)
    _results: dict[tuple[str, str], CaseResult] = field(default_factory=dict)

    def run(self, assignments: Sequence[Assignment[Any]]) -> None:
        with Progress() as progress:
            for assignment in (each for each in assignments if each.cases):
                state = self.states[assignment.name]
                width = state.width if isinstance(state, OpenedTarget) else 1
                progress.add(assignment.name, [case.seconds for case in assignment.cases])
                self.workers.start(
                    partial(self._run_case, assignment, progress), assignment.cases, width
                )
            self.workers.wait()

    def result(self, target: str, case: AnyCase, why_not_run: str) -> CaseResult:
        if result := self._results.get((target, case.id)):
            return result
        if isinstance(fault := self.states.get(target), LabFault):
            return _lab_error(case, fault)
        return CaseResult(id=case.id, verdict="incomplete", reason=why_not_run)

    def _run_case(self, assignment: Assignment[C], progress: Progress, case: C) -> None:
        name, state, earlier = assignment.name, self.states[assignment.name], None
        try:
            key, work = assignment.prepare(case)
            if isinstance(state, LabFault):
                earlier = self._earlier(assignment, case.id, key, None)
                result = earlier or _lab_error(case, state)
            else:
                earlier = self._earlier(assignment, case.id, key, state.platform)
                result = earlier or self._judge(assignment, key, state.platform, work)
        except LabFault as fault:
            if self.workers.stopping.is_set():
                return
            result = _lab_error(case, fault)
        except SetupError as error:
            raise SetupError(f"{case.id}: {error}") from None
        self._results[name, case.id] = result
        log_step(f"{name}: {case.id}: {result.verdict}{', reused' if earlier else ''}")
        trouble = result.verdict in ("fail", "error")
        progress.advance(name, case.seconds, reused=earlier is not None, trouble=trouble)

    def _earlier(
        self, assignment: Assignment[C], case_id: str, key: str, platform: str | None
    ) -> CaseResult | None:
        line = self.journal.earlier(assignment.name, case_id, key, platform)
        if not (line and self.reuse.allows(line.result) and line.ran_within(_boards(assignment))):
            return None
        if line.unsaved and platform is not None:  # the target can make its files again
            return None
        if self.reuse.needs_outputs and not self.journal.has_outputs(line):
            return None
        self.on_result(line, True)
        return line.result

    def _judge(
        self, assignment: Assignment[C], key: str, platform: str, work: Callable[[], JudgedCase]
    ) -> CaseResult:
        if self.journal.write_error:  # or days of results would have nowhere to go
            raise LabFault(self.journal.write_error)
        judged, name, boards = work(), assignment.name, _boards(assignment)
        if judged.reusable:
            self.on_result(self.journal.store(name, key, platform, judged, boards), True)
        else:
            self.on_result(judged.line(name, key, platform, boards), False)
        return judged.result


def check_unique_ids(assignments: Sequence[Assignment[Any]]) -> None:
    for each in assignments:
        for case_id, times in Counter(case.id for case in each.cases).most_common(1):
            if times > 1:  # one result would hide the other
                raise SetupError(f"{each.name}: {times} cases have the id {case_id}.")


def _boards(assignment: Assignment[Any]) -> list[str]:
    return list(assignment.target.settings.members) if assignment.target else []


def _open(assignment: Assignment[Any]) -> OpenedTarget | LabFault:
    news = f"{assignment.name}: still connecting, or sending the programs"
    reassurance = threading.Timer(_LONG_SILENCE, notify, [news])
    reassurance.start()
    try:
        return assignment.open()
    except LabFault as fault:
        notify(str(fault))  # now, though other targets may take days
        return fault
    finally:
        reassurance.cancel()


def _close(assignments: Sequence[Assignment[Any]]) -> None:
    for assignment in assignments:
        assignment.close()


def _lab_error(case: AnyCase, fault: LabFault) -> CaseResult:
    return CaseResult(id=case.id, verdict="error", reason=str(fault))
