"""The vector cases of one target: how each is run and judged."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Generic

from ctrun.runner.execution.byte_order_advice import advice_from_programs
from ctrun.runner.execution.engine import OpenedTarget
from ctrun.runner.execution.exit_status import check_started
from ctrun.runner.files.archive import Member
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.results.journal import JudgedCase
from ctrun.runner.text import notify
from ctrun.runner.vectors.cases.case import C, Case, Vector, VectorSet
from ctrun.runner.vectors.cases.outputs_folder import OutputsFolder
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.job import DiskBudget, ExitStatus, Outcome
from ctrun.targets.target import Target


@dataclass
class VectorAssignment(Generic[C]):
    name: str
    cases: Sequence[C]
    source: Target | OutputsFolder
    vectors: VectorSet[C]
    judge: Judge[C]
    jobs: int | None
    keep_all: bool = False
    later_budget: Callable[[int | None], DiskBudget] | None = None
    """What a later test will need on the target, from its `file_limit_mib`."""

    @property
    def target(self) -> Target | None:
        return self.source if isinstance(self.source, Target) else None

    def open(self) -> OpenedTarget:
        if not ((target := self.target) and self.cases):
            return OpenedTarget(self.judge.compute.width, "none")
        if any(case.swaps() for case in self.cases):
            for advice in advice_from_programs(target):
                notify(advice)
        limit = target.settings.file_limit_mib
        budgets = [case.disk_budget(limit) for case in self.cases]
        if self.later_budget:
            budgets.append(self.later_budget(limit))
        identity = target.open(DiskBudget.fitting_all(budgets), self.jobs)
        # While some threads judge, the others keep the target busy.
        return OpenedTarget(target.lanes + self.judge.compute.width, identity.platform)

    def prepare(self, case: C) -> tuple[str, Callable[[], JudgedCase]]:
        vector, source = self.vectors.load(case), self.source
        key = fingerprint(self._basis[case.role], vector.sha256)
        if isinstance(source, Target):
            return key, lambda: self._judge(vector, source.run(vector.job(self._shared)))
        outcome = Outcome(ExitStatus(0, 0, b""), source.read(case))
        return fingerprint(key, outcome.hashes), lambda: self._judge(vector, outcome)

    def close(self) -> None:
        if self.target:
            self.target.close()
        self.judge.close()

    @cached_property
    def _shared(self) -> set[Member]:
        return shared_inputs(self.cases)

    @cached_property
    def _basis(self) -> dict[str, str]:
        """For each role, a hash of all that results depend on, except vectors and platform."""
        basis, target = {}, self.target
        for role in {case.role for case in self.cases}:
            iut = (
                [target.settings.affecting_results(), target.programs[role].sha256]
                if target
                else []
            )
            basis[role] = fingerprint(
                [version("ctrun"), self.judge.basis(role), self.keep_all], *iut
            )
        return basis

    def _judge(self, vector: Vector[C], outcome: Outcome) -> JudgedCase:
        check_started(outcome)
        result, plot_data = self.judge.judge(vector, outcome)
        # A program that ended early did only a part of the work.
        if (cost := outcome.exit_status.cost) and not result.ended_badly:
            case = vector.case
            result = result.replace(
                mode=case.mode(vector), audio_seconds=case.audio_seconds, **vars(cost)
            )
        kept = outcome.outputs if self.keep_all or result.verdict != "bit-exact" else {}
        outputs = {each.path: kept.get(each.name) for each in vector.case.outputs}
        hashes = {o.path: outcome.hashes[o.name] for o in vector.case.outputs if o.name in kept}
        return JudgedCase(result, outputs, plot_data, hashes=hashes)


def shared_inputs(cases: Sequence[Case]) -> set[Member]:
    """The files that more than one of these cases reads."""
    readers = Counter(member for case in cases for member in case.inputs.values())
    return {member for member, count in readers.items() if count > 1}
