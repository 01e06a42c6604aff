"""The EVS cases of one target: how each is produced and judged."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

from ctrun.runner.execution.engine import JudgedCase, OpenedTarget
from ctrun.runner.execution.exit_status import check_started
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.files.archive import Member
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.judge import Judge
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.vectors.case import Case, Vector
from ctrun.runner.vectors.outputs_folder import OutputsFolder
from ctrun.targets.job import DiskBudget, ExitStatus, Outcome


@dataclass
class EvsAssignment:
    name: str
    cases: Sequence[Case]
    roles: Sequence[str]
    source: Provisioned | OutputsFolder
    package: Package
    judge: Judge
    jobs: int | None
    keep_all: bool
    later_budget: Callable[[int | None], DiskBudget] | None = None
    """What a later test will need on the target, from its `file_limit_mib`."""

    def open(self) -> OpenedTarget:
        if isinstance(self.source, OutputsFolder) or not self.cases:
            return OpenedTarget(self.judge.compute.width, "none")
        target = self.source.target
        limit = target.settings.file_limit_mib
        budgets = [case.disk_budget(limit) for case in self.cases]
        if self.later_budget:
            budgets.append(self.later_budget(limit))
        identity = target.open(DiskBudget.fitting_all(budgets), self.jobs)
        # While some threads judge, the others keep the target busy.
        return OpenedTarget(target.lanes + self.judge.compute.width, identity.platform)

    def prepare(self, case: Case) -> tuple[str, Callable[[], JudgedCase]]:
        vector, source = self.package.load(case), self.source
        key = fingerprint(self._basis[case.role], vector.sha256)
        if isinstance(source, Provisioned):
            return key, lambda: self._examine(vector, source.target.run(vector.job(self._shared)))
        outputs = source.read(case)
        key = fingerprint(key, {name: sha256(content) for name, content in outputs.items()})
        return key, lambda: self._examine(vector, Outcome(ExitStatus(0, 0, b""), outputs))

    def close(self) -> None:
        if isinstance(self.source, Provisioned):
            self.source.target.close()
        if self.judge.reference_decoder:
            self.judge.reference_decoder.close()
        self.judge.compute.close()

    @cached_property
    def _shared(self) -> set[Member]:
        readers = Counter(member for case in self.cases for member in case.inputs.values())
        return {member for member, count in readers.items() if count > 1}

    @cached_property
    def _basis(self) -> dict[str, str]:
        """For each role, a hash of all that results depend on, vectors and platform aside."""
        common = {r: [version("ctrun"), self.judge.basis(r), self.keep_all] for r in self.roles}
        if isinstance(self.source, OutputsFolder):
            return {role: fingerprint(common[role]) for role in self.roles}
        settings = self.source.target.settings.affecting_results()
        return {
            role: fingerprint(common[role], settings, program.sha256)
            for role, program in self.source.target.programs.items()
        }

    def _examine(self, vector: Vector, outcome: Outcome) -> JudgedCase:
        check_started(outcome)
        result, plot_data = self.judge.judge(vector, outcome)
        kept = outcome.outputs if self.keep_all or result.verdict != "bit-exact" else {}
        return JudgedCase(
            result, {o.path: kept.get(o.name) for o in vector.case.outputs}, plot_data
        )
