"""The record of an EVS run: verdicts, sources and notes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ctrun.runner.config.config import Config
from ctrun.runner.execution.audit import program_record, target_fields
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.execution.suite import Summary
from ctrun.runner.results.record import CaseResult, TargetResult, Verdict
from ctrun.runner.suites.evs.annex_b.reference_target import target_record
from ctrun.runner.suites.evs.annex_b.verdict import MosResult, conclude
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.members import same_builds
from ctrun.runner.suites.evs.corridors.opinion import Opinion, SecondOpinion
from ctrun.runner.suites.evs.diagnosis.traits import traits_of
from ctrun.runner.suites.evs.judge import EvsJudge
from ctrun.runner.suites.evs.package.case import role_of
from ctrun.runner.suites.evs.package.origin import (
    Origin,
    arithmetic_hint,
    banner_mismatch,
    package_mismatch,
)
from ctrun.runner.suites.evs.package.package import CASES_IN_3GPP_PACKAGE, Package
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.text import count
from ctrun.runner.vectors.diagnosis.shared_traits import in_common
from ctrun.targets.program import Program
from ctrun.targets.settings import ROLES
from ctrun.targets.target import Target

_OWN_PACKAGE = "This same build made the package, so its own faults cannot show."


@dataclass
class TargetRun:
    name: str
    roles: Sequence[str]
    provisioned: list[Provisioned] = field(default_factory=list)
    """One entry, and a second for the MOS-LQO test. Empty with --outputs."""
    cases: list[CaseResult] = field(default_factory=list)
    mos: MosResult | str = ""
    """The result of the MOS-LQO test, or why it was not run."""

    def provision_again(self) -> tuple[Target, str | None]:
        """A new target for the MOS-LQO test, and the platform that the first one had."""
        first = self.provisioned[0]
        self.provisioned.append(again := first.again())
        return again.target, first.target.identity.platform if first.target.identity else None

    @property
    def programs(self) -> list[Program]:
        return list(self.provisioned[0].target.programs.values()) if self.provisioned else []


@dataclass
class FinishedRun:
    config: Config
    selection: Selection
    outputs: Path | None
    package: Package | None
    origin: Origin | None
    judge: EvsJudge

    def summary(self, targets: Sequence[TargetRun], mos_sources: dict[str, Any]) -> Summary:
        results = [self._target_result(target) for target in targets]
        used_metrics = any(case.figures for target in targets for case in target.cases)
        return Summary(
            targets=results,
            implementation=self.config.implementation.for_the_record(),
            selection=self.selection.for_the_record(),
            readings=self.judge.readings.model_dump(),
            sources=self._sources() | mos_sources,
            notes=[*self._package_notes(), *self._method_notes(results, used_metrics)],
        )

    def _target_result(self, target: TargetRun) -> TargetResult:
        if self.outputs:
            settings = {"kind": "outputs", "folder": str(self.outputs.absolute())}
            fields: dict[str, Any] = {"name": target.name, "settings": settings, "programs": {}}
        else:
            fields = target_fields(max(target.provisioned, key=lambda p: bool(p.target.identity)))
        corridor, build = self.judge.corridor, fields.get("build")
        hashes = {program.sha256 for program in fields["programs"].values()}
        own = corridor.manifest.widened_by(hashes, build and build.row) if corridor else None
        conclusion = conclude(
            target.cases,
            target.mos,
            self.selection,
            self.package,
            target.roles,
            self.judge.readings,
            own,
        )
        cases = [*target.cases, *([] if isinstance(target.mos, str) else target.mos.cases)]
        diagnosis = []
        for role in ROLES:
            of_role = [case for case in target.cases if role_of(case.id) == role]
            diagnosis += in_common(role, of_role, self._traits)
        opinion = self._second_opinion.of(target.cases) if self._second_opinion else Opinion()
        same, remarks = (
            same_builds(corridor.manifest, target.cases, hashes) if corridor else ([], [])
        )
        remarks += self._package_remarks(target, conclusion.verdict, hashes)
        conclusion = replace(conclusion, statement=" ".join([conclusion.statement, *remarks]))
        return TargetResult(
            cases=cases,
            diagnosis=[*diagnosis, *opinion.usual] or None,
            unusual=opinion.unusual or None,
            same_as_corridor_build=same or None,
            **vars(conclusion),
            **fields,
        )

    def _package_remarks(self, target: TargetRun, verdict: Verdict, hashes: set[str]) -> list[str]:
        """Warnings for the verdict: the package may be the wrong one, or made by the IUT."""
        declared = self.config.implementation.arithmetic
        hint = banner_mismatch(declared, target.programs)
        if verdict == "fail":
            hint = hint or arithmetic_hint(self.origin, declared, target.cases)
        makers = {*(self.origin.programs or {}).values()} if self.origin else set()
        own = _OWN_PACKAGE if hashes & makers and verdict != "fail" else None
        return [remark for remark in (hint, own) if remark]

    @cached_property
    def _second_opinion(self) -> SecondOpinion | None:
        corridor = self.judge.corridor
        return SecondOpinion(corridor.manifest, self._traits) if corridor else None

    @cached_property
    def _traits(self) -> Callable[[str], set[str]]:
        """A function from a case's id to its traits. It is cached, since it reads the bitstream."""
        package = self.package
        cases = {case.id: case for case in package.cases} if package else {}
        return cache(lambda case_id: traits_of(cases[case_id], package, True) if package else set())

    def _sources(self) -> dict[str, dict[str, Any]]:
        sources: dict[str, dict[str, Any]] = {}
        if package := self.package:
            sources["package"] = {
                "path": str(package.path),
                "cases": len(package.cases),
                "scripts": package.scripts,
            }
        if origin := self.origin:
            sources["package"]["origin"] = origin.model_dump(exclude={"format"}, exclude_none=True)
        if corridor := self.judge.corridor:
            sources["corridor"] = {
                "path": str(corridor.folder.absolute()),
                "sha256": corridor.sha256,
                "builds": [build.label for build in corridor.manifest.builds],
                "left_out": {
                    build.label: [test.model_dump(exclude_none=True) for test in build.left_out]
                    for build in corridor.manifest.builds
                },
                **corridor.manifest.model_dump(include={"imported"}, exclude_none=True),
            }
        if decoder := self.judge.reference_decoder:
            sources["reference_decoder"] = {
                **program_record(decoder.program).model_dump(exclude_none=True),
                **target_record(decoder.target),
                "files_reproduced": len(decoder.test_cases),
            }
        return sources

    def _package_notes(self) -> Iterator[str]:
        if self.origin:
            yield f"This is {self.origin.text}."
        if mismatch := package_mismatch(self.origin, self.config.implementation.arithmetic):
            yield mismatch
        if self.package and (cases := len(self.package.cases)) != CASES_IN_3GPP_PACKAGE:
            yield f"This package has {count(cases, 'case')}. 3GPP's has {CASES_IN_3GPP_PACKAGE:,}."

    def _method_notes(self, targets: Sequence[TargetResult], used_metrics: bool) -> Iterator[str]:
        corridor = self.judge.corridor
        if corridor and (used_metrics or corridor.manifest.imported):
            yield from corridor.manifest.origin()
            yield from corridor.manifest.outliers()
        if used_metrics:
            yield "ctrun's metrics have not been compared with 3GPP's own scripts, which decide."
        if self.judge.readings != Readings():
            yield "The config changes ctrun's readings of the standard."
        for target in targets:
            if row := target.build and target.build.stands_in_for:
                yield f"{target.name} was built with a stand-in for {row} of Table B.8."
