"""The records of one target: running the chain of AIMs on each, and judging what comes out."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

from ctrun.runner.execution.compute.isolation import stop_all
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.engine import OpenedTarget
from ctrun.runner.execution.exit_status import check_started, exit_problem, log_text
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.results.journal import JudgedCase
from ctrun.runner.results.record import CaseResult, Figure, ProgramRecord
from ctrun.runner.results.wording import check_text, figure_text
from ctrun.runner.suites.cae.commands import AimCommand, TargetFiles
from ctrun.runner.suites.cae.dataset import RecordCase, fed_ports, hashes_in
from ctrun.runner.suites.cae.formats.checklist import (
    CannotJudge,
    Checklist,
    JudgingStopped,
    bounded,
    require,
)
from ctrun.runner.suites.cae.formats.files import files_in
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun
from ctrun.runner.suites.cae.spec.aims import Aim
from ctrun.runner.suites.cae.spec.manifest import Manifest
from ctrun.targets.errors import LabFault
from ctrun.targets.job import Cost, DiskBudget, Job
from ctrun.targets.target import Target


@dataclass
class _RunFacts:
    """What the jobs of one record tell, besides their outputs."""

    seconds: float | None = None
    board: str | None = None
    log: str | None = None
    lab_faults: list[str] | None = None
    cost: Cost | None = None


@dataclass
class CaeAssignment:
    target: Target
    cases: Sequence[RecordCase]
    test: AimTest
    manifest: Manifest
    commands: Mapping[str, AimCommand]
    """By AIM. The one under test has none if its outputs were made elsewhere."""
    made_elsewhere: Path | None
    folder: Path
    """For this target's outputs."""
    strict: bool
    compute: Compute
    jobs: int | None

    def __post_init__(self) -> None:
        self.name = self.target.name
        self._on_target: dict[str, TargetFiles] = {}

    def open(self) -> OpenedTarget:
        if not self.commands:
            return OpenedTarget(self.compute.width, "none")
        limit = self.target.settings.file_limit_mib
        budgets = [
            self._job(c, case, {}).disk_budget(limit)
            for c in self.commands.values()
            for case in self.cases
        ]
        identity = self.target.open(DiskBudget.fitting_all(budgets), self.jobs)
        self._on_target = {name: c.files_on(self.target) for name, c in self.commands.items()}
        theirs = [each.checksums for each in self._on_target.values()]
        return OpenedTarget(
            self.target.lanes + self.compute.width, fingerprint(identity.platform, theirs)
        )

    def prepare(self, case: RecordCase) -> tuple[str, Callable[[], JudgedCase]]:
        vector = case.sha256()
        given = self.made_elsewhere and hashes_in(self.made_elsewhere / case.record.id)
        return fingerprint(self._basis, vector, given), partial(self._examine, case, vector)

    def close(self) -> None:
        self.target.close()
        self.compute.close()
        stop_all()

    def programs(self) -> dict[str, ProgramRecord]:
        """The files of each AIM, for the record."""
        return {
            name: program
            for aim, command in self.commands.items()
            for name, program in command.programs(self._on_target.get(aim)).items()
        }

    def run(self, case: RecordCase) -> RecordRun:
        outputs = {
            port: self._folder_of(aim, case) / aim.file_of(port)
            for aim in self.test.steps
            for port in aim.outputs
        }
        manifest = self.manifest
        return RecordRun(case.record, outputs, manifest.dataset, manifest.readings, self.compute)

    @cached_property
    def _basis(self) -> str:
        commands = {
            name: [
                *(command.program.sha256, command.arguments),
                *(command.settings.timeout, command.settings.output_mib),
                command.file_hashes,
            ]
            for name, command in self.commands.items()
        }
        settings = self.manifest.model_dump(include={"test", "dataset", "readings"})
        target = self.target.settings.affecting_results()
        # A strict pass that was stored without the check of plausibility must not be reused.
        strict = "and plausible" if self.strict and self.test.checks_plausibility else self.strict
        return fingerprint(version("ctrun"), settings, commands, target, strict)

    def _examine(self, case: RecordCase, vector: str) -> JudgedCase:
        folders = [self._folder_of(aim, case) for aim in self.test.steps]
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        facts = _RunFacts()
        strict_in = self._folder_of(self.test.aim, case) if self.strict else None
        seen, unjudged = Checklist(folders, strict_in), None
        try:
            self._run_chain(case, seen, facts)
            self.test.judge(self.run(case), seen)
        except JudgingStopped:
            pass
        except CannotJudge as obstacle:
            unjudged = str(obstacle)
        checks = list(seen.checks.values())
        scores = {name: bounded(value) for name, value in seen.scores.items()}
        broken = next((check_text(check) for check in checks if not check.holds), None)
        result = CaseResult(
            id=case.id,
            verdict="fail" if broken else "incomplete" if unjudged else "pass",
            reason=broken or unjudged or _in_brief(scores, seen.figures),
            checks=checks,
            figures=seen.figures or None,
            scores=scores or None,
            warnings=seen.warnings or None,
            vector_sha256=vector,
            output_sha256=fingerprint([hashes_in(folder) for folder in folders]),
            seconds=facts.seconds,
            board=facts.board,
            log=facts.log,
            lab_faults=facts.lab_faults,
        )
        if facts.cost:
            result = result.replace(mode=self.test.aim.short_id, **vars(facts.cost))
        kept = {str(file.relative_to(self.folder)): file for f in folders for file in files_in(f)}
        return JudgedCase(result, kept, reusable=result.verdict != "incomplete")

    def _run_chain(self, case: RecordCase, seen: Checklist, facts: _RunFacts) -> None:
        steps, ours = self.test.steps, self.test.aim
        before, after = steps[: steps.index(ours)], steps[steps.index(ours) + 1 :]
        made: dict[str, Path] = {}
        if problem := self._run_partners(before, case, made, facts):
            raise LabFault(f"a partner failed before the AIM ran: {problem}")
        self._run_step(ours, case, made, seen, facts)
        if problem := self._run_partners(after, case, made, facts):
            self._rule_out_the_partners(after, case, made, problem)
        if after:
            with seen.check("chain", needed=True):
                require(not problem, problem or "")

    def _rule_out_the_partners(
        self, partners: Sequence[Aim], case: RecordCase, made: dict[str, Path], problem: str
    ) -> None:
        """Rule out a fault of the partners. They must work on a known good output."""
        if lacking := self.test.aim.outputs.keys() - case.record.control.keys():
            advice = f"To tell whose fault that is, give the record control.{lacking.pop()}."
            raise CannotJudge(f"{problem}. {advice}")
        scratch = _RunFacts()
        if problem_too := self._run_partners(partners, case, made | case.record.control, scratch):
            raise LabFault(f"a partner fails on the record's control too: {problem_too}")

    def _run_partners(
        self, partners: Sequence[Aim], case: RecordCase, made: dict[str, Path], facts: _RunFacts
    ) -> str | None:
        """Run these partner AIMs. Returns the first problem, if there is one."""
        findings = Checklist([self._folder_of(aim, case) for aim in partners])
        try:
            for aim in partners:
                self._run_step(aim, case, made, findings, facts)
        except JudgingStopped:
            return next(check.detail for check in findings.checks.values() if not check.holds)
        return None

    def _run_step(
        self,
        aim: Aim,
        case: RecordCase,
        made: dict[str, Path],
        seen: Checklist,
        facts: _RunFacts,
    ) -> None:
        """Run one AIM, check the format of its outputs, and add them to `made`."""
        folder, is_partner = self._folder_of(aim, case), aim is not self.test.aim
        if command := self.commands.get(aim.short_id):
            outcome = self.target.run(self._job(command, case, made))
            check_started(outcome)
            facts.lab_faults = [*(facts.lab_faults or []), *outcome.lab_faults] or None
            if not is_partner:
                facts.seconds, facts.board = round(outcome.exit_status.seconds, 3), outcome.board
                facts.cost = outcome.exit_status.cost if outcome.exit_status.code == 0 else None
            with seen.check("run", needed=True):
                problem = exit_problem(outcome.exit_status) or ""
                facts.log = log_text(outcome.exit_status) if problem else None
                is_size = "limit of file size" in problem or "left more than the" in problem
                hint = " (output_mib raises it)" * is_size
                require(not problem, f"{aim.short_id if is_partner else 'the AIM'} {problem}{hint}")
        else:
            assert self.made_elsewhere
            _copy_files(self.made_elsewhere / case.record.id, folder)
        for port, kind in aim.outputs.items():
            made[port] = folder / aim.file_of(port)
            with seen.check(kind.check, needed=True):
                kind.inspect(made[port], seen)

    def _job(self, command: AimCommand, case: RecordCase, made: Mapping[str, Path]) -> Job:
        record, destination = case.record, self._folder_of(command.aim, case)
        given = {port: record.inputs[port] for port in fed_ports(self.test, self.manifest)}
        size = sum(f.stat().st_size for path in record.expected.values() for f in files_in(path))
        return command.job(given, made, self.manifest.dataset, case.seconds, size, destination)

    def _folder_of(self, aim: Aim, case: RecordCase) -> Path:
        return self.folder / (case.record.id + ("" if aim is self.test.aim else f".{aim.short_id}"))


def _copy_files(source: Path, destination: Path) -> None:
    """Copy a folder's files. Links are skipped, as they would be on a target."""
    for file in files_in(source):
        if not file.is_symlink():
            copy = destination / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def _in_brief(scores: Mapping[str, float], figures: Sequence[Figure]) -> str | None:
    """The reason of a record that passed: its scores, and the figure nearest to its limit."""
    parts = (f"{name} {value:.3g}" for name, value in scores.items() if ":" not in name)
    narrowest = min(figures, key=lambda f: abs(f.value - f.limit), default=None)
    return ", ".join([*parts, *([figure_text(narrowest)] if narrowest else [])]) or None
