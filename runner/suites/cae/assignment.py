"""The records of one target: running the chain of AIMs on each, and judging what comes out."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

from ctrun.runner.compute import Compute
from ctrun.runner.endings import check_started, ending_problem, log_text
from ctrun.runner.engine import Examined, Opened
from ctrun.runner.hashes import file_sha256, fingerprint
from ctrun.runner.isolation import stop_all
from ctrun.runner.record import CaseResult
from ctrun.runner.reports.wording import check_text, figure_text
from ctrun.runner.suites.cae.aims import Aim
from ctrun.runner.suites.cae.commands import Command
from ctrun.runner.suites.cae.dataset import Case, fed_ports, hashes_in
from ctrun.runner.suites.cae.formats.files import files_in
from ctrun.runner.suites.cae.inspection import Abandoned, Inspection, Unjudged, bounded, require
from ctrun.runner.suites.cae.manifest import Manifest
from ctrun.runner.suites.cae.trial import AimTest, Trial
from ctrun.targets.errors import LabFault
from ctrun.targets.job import Job, Room
from ctrun.targets.target import Target


@dataclass
class CaeAssignment:
    target: Target
    cases: Sequence[Case]
    test: AimTest
    manifest: Manifest
    commands: Mapping[str, Command]
    """By AIM. The one under test has none if its outputs were made elsewhere."""
    made_elsewhere: Path | None
    folder: Path
    """For this target's outputs."""
    strict: bool
    compute: Compute
    jobs: int | None

    def __post_init__(self) -> None:
        self.name = self.target.name

    def open(self) -> Opened:
        if not self.commands:
            return Opened(self.compute.width, "none")
        limit = self.target.settings.file_limit_mib
        rooms = [
            self._job(c, case, {}).room(limit)
            for c in self.commands.values()
            for case in self.cases
        ]
        identity = self.target.open(Room.fitting_all(rooms), self.jobs)
        return Opened(self.target.lanes + self.compute.width, identity.platform)

    def prepare(self, case: Case) -> tuple[str, Callable[[], Examined]]:
        vector = case.sha256()
        given = self.made_elsewhere and hashes_in(self.made_elsewhere / case.record.id)
        return fingerprint(self._basis, vector, given), partial(self._examine, case, vector)

    def close(self) -> None:
        self.target.close()
        self.compute.close()
        stop_all()

    def trial(self, case: Case) -> Trial:
        outputs = {
            port: self._folder_of(aim, case) / aim.file_of(port)
            for aim in self.test.steps
            for port in aim.outputs
        }
        manifest = self.manifest
        return Trial(case.record, outputs, manifest.dataset, manifest.readings, self.compute)

    @cached_property
    def _basis(self) -> str:
        commands = {
            name: [
                *(command.program.sha256, command.arguments),
                *(command.settings.timeout, command.settings.output_mib),
                {name: file_sha256(path) for name, path in command.files.items()},
            ]
            for name, command in self.commands.items()
        }
        settings = self.manifest.model_dump(include={"test", "dataset", "readings"})
        target = self.target.settings.bearing_on_results()
        return fingerprint(version("ctrun"), settings, commands, target, self.strict)

    def _examine(self, case: Case, vector: str) -> Examined:
        folders = [self._folder_of(aim, case) for aim in self.test.steps]
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        result = CaseResult(id=case.id, verdict="pass", vector_sha256=vector)
        seen, unjudged = Inspection(folders, self.strict), None
        try:
            self._run_chain(case, seen, result)
            self.test.judge(self.trial(case), seen)
        except Abandoned:
            pass
        except Unjudged as obstacle:
            unjudged = str(obstacle)
        result.checks, result.figures = list(seen.checks.values()), seen.figures or None
        result.scores = {name: bounded(value) for name, value in seen.scores.items()} or None
        result.warnings = seen.warnings or None
        if broken := [check for check in result.checks if not check.holds]:
            result.verdict, result.reason = "fail", check_text(broken[0])
        elif unjudged:
            result.verdict, result.reason = "incomplete", unjudged
        else:
            result.reason = _in_brief(result)
        result.output_sha256 = fingerprint([hashes_in(folder) for folder in folders])
        kept = {str(file.relative_to(self.folder)): file for f in folders for file in files_in(f)}
        return Examined(result, kept, lasting=result.verdict != "incomplete")

    def _run_chain(self, case: Case, seen: Inspection, result: CaseResult) -> None:
        """A partner that fails before the AIM under test is the lab's fault, and after it, its."""
        made: dict[str, Path] = {}
        reached = False
        for aim in self.test.steps:
            reached |= aim is self.test.aim
            findings = seen if reached else Inspection([self._folder_of(aim, case)])
            try:
                self._run_step(aim, case, made, findings, result)
            except Abandoned:
                if reached:
                    raise
                cause = findings.checks["chain"].detail
                raise LabFault(f"a partner failed before the AIM ran: {cause}") from None
            made |= {port: self._folder_of(aim, case) / aim.file_of(port) for port in aim.outputs}

    def _run_step(
        self, aim: Aim, case: Case, made: Mapping[str, Path], seen: Inspection, result: CaseResult
    ) -> None:
        folder, is_partner = self._folder_of(aim, case), aim is not self.test.aim
        if command := self.commands.get(aim.short_id):
            outcome = self.target.run(self._job(command, case, made))
            check_started(outcome)
            result.lab_faults = [*(result.lab_faults or []), *outcome.lab_faults] or None
            if not is_partner:
                result.seconds, result.board = round(outcome.ending.seconds, 3), outcome.board
            with seen.check("chain" if is_partner else "run", needed=True):
                problem = ending_problem(outcome.ending)
                result.log = log_text(outcome.ending) if problem else None
                require(not problem, f"{aim.short_id if is_partner else 'the AIM'} {problem}")
        else:
            assert self.made_elsewhere
            _copy_files(self.made_elsewhere / case.record.id, folder)
        for port, kind in aim.outputs.items():
            with seen.check("chain" if is_partner else kind.check, needed=True):
                kind.inspect(folder / aim.file_of(port), seen)

    def _job(self, command: Command, case: Case, made: Mapping[str, Path]) -> Job:
        record, destination = case.record, self._folder_of(command.aim, case)
        given = {port: record.inputs[port] for port in fed_ports(self.test, self.manifest)}
        measure = (record.expected or record.inputs).values()
        size = sum(file.stat().st_size for path in measure for file in files_in(path))
        return command.job(given, made, self.manifest.dataset, case.seconds, size, destination)

    def _folder_of(self, aim: Aim, case: Case) -> Path:
        return self.folder / (case.record.id + ("" if aim is self.test.aim else f".{aim.short_id}"))


def _copy_files(source: Path, destination: Path) -> None:
    """No link is followed, as none would be on a target."""
    for file in files_in(source):
        if not file.is_symlink():
            copy = destination / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def _in_brief(result: CaseResult) -> str | None:
    scores = (f"{name} {v:.3g}" for name, v in (result.scores or {}).items() if ":" not in name)
    narrowest = min(result.figures or [], key=lambda f: abs(f.value - f.limit), default=None)
    return ", ".join([*scores, *([figure_text(narrowest)] if narrowest else [])]) or None
