"""The record of an EVS run, with all that an auditor asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ctrun.runner.config.config import Config
from ctrun.runner.execution.audit import program_record, target_fields
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.execution.suite import Summary
from ctrun.runner.results.record import CaseResult, TargetResult, Verdict
from ctrun.runner.suites.evs.annex_b.reference_target import where_it_ran
from ctrun.runner.suites.evs.annex_b.verdict import MosResult, conclude
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.members import same_builds
from ctrun.runner.suites.evs.diagnosis.traits import traits_of
from ctrun.runner.suites.evs.judge import EvsJudge
from ctrun.runner.suites.evs.package.case import role_of
from ctrun.runner.suites.evs.package.origin import (
    Origin,
    arithmetic_hint,
    other_arithmetic,
    other_banner,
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
    provisioned: list[Provisioned]
    """Once more for the MOS-LQO test. Empty if the outputs were made elsewhere."""
    cases: list[CaseResult] = field(default_factory=list)
    mos: MosResult | str = ""
    """Or why it was not run."""

    def provision_again(self) -> tuple[Target, str | None]:
        """A new target for the MOS-LQO test, and the platform that the first one had."""
        first = self.provisioned[0]
        self.provisioned.append(again := first.again())
        return again.target, first.target.identity.platform if first.target.identity else None

    @property
    def programs(self) -> list[Program]:
        return [
            program for each in self.provisioned[:1] for program in each.target.programs.values()
        ]


@dataclass
class EvsRun:
    config: Config
    selection: Selection
    outputs: Path | None
    package: Package | None
    origin: Origin | None
    judge: EvsJudge
    targets: Sequence[TargetRun]
    mos_sources: dict[str, Any] | None = None

    def summary(self) -> Summary:
        results = [self._target_result(target) for target in self.targets]
        used_metrics = any(case.figures for target in self.targets for case in target.cases)
        mos = {"mos": self.mos_sources} if self.mos_sources else {}
        return Summary(
            targets=results,
            implementation=self.config.implementation.for_the_record(),
            selection=self.selection.for_the_record(),
            readings=self.judge.readings.model_dump(),
            sources=_sources(self.package, self.origin, self.judge) | mos,
            notes=self._origin_notes()
            + _notes(self.package, self.judge, used_metrics)
            + _stand_in_notes(results),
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
        for role in ROLES if conclusion.verdict == "fail" else ():
            diagnosis += in_common(
                role, [c for c in target.cases if role_of(c.id) == role], self._traits
            )
        same, remarks = (
            same_builds(corridor.manifest, target.cases, hashes) if corridor else ([], [])
        )
        remarks += self._package_remarks(target, conclusion.verdict, hashes)
        conclusion = replace(conclusion, statement=" ".join([conclusion.statement, *remarks]))
        return TargetResult(
            cases=cases,
            diagnosis=diagnosis or None,
            same_as_corridor_build=same or None,
            **vars(conclusion),
            **fields,
        )

    def _package_remarks(self, target: TargetRun, verdict: Verdict, hashes: set[str]) -> list[str]:
        """What must stand beside the verdict: a package that is the wrong one, or the IUT's own."""
        declared = self.config.implementation.arithmetic
        hint = other_banner(declared, target.programs)
        if verdict == "fail":
            hint = hint or arithmetic_hint(self.origin, declared, target.cases)
        makers = {*(self.origin.programs or {}).values()} if self.origin else set()
        own = _OWN_PACKAGE if hashes & makers and verdict != "fail" else None
        return [remark for remark in (hint, own) if remark]

    def _origin_notes(self) -> list[str]:
        known = self.origin and f"This is {self.origin.text}."
        mismatch = other_arithmetic(self.origin, self.config.implementation.arithmetic)
        return [note for note in (known, mismatch) if note]

    @cached_property
    def _traits(self) -> Callable[[str], set[str]]:
        """Of a case, by its id. Each costs a read of its bitstream."""
        package = self.package
        cases = {case.id: case for case in package.cases} if package else {}
        return cache(lambda case_id: traits_of(cases[case_id], package, True) if package else set())


def _sources(
    package: Package | None, origin: Origin | None, judge: EvsJudge
) -> dict[str, dict[str, Any]]:
    sources: dict[str, dict[str, Any]] = {}
    if package:
        sources["package"] = {
            "path": str(package.path),
            "cases": len(package.cases),
            "scripts": package.scripts,
        }
    if origin:
        sources["package"]["origin"] = origin.model_dump(exclude={"format"}, exclude_none=True)
    if corridor := judge.corridor:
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
    if decoder := judge.reference_decoder:
        sources["reference_decoder"] = {
            **program_record(decoder.program).model_dump(exclude_none=True),
            **where_it_ran(decoder.target),
            "files_reproduced": len(decoder.proofs),
        }
    return sources


def _notes(package: Package | None, judge: EvsJudge, used_metrics: bool) -> list[str]:
    notes = []
    if package and len(package.cases) != CASES_IN_3GPP_PACKAGE:
        cases = count(len(package.cases), "case")
        notes.append(f"This package has {cases}. 3GPP's has {CASES_IN_3GPP_PACKAGE:,}.")
    if judge.corridor and (used_metrics or judge.corridor.manifest.imported):
        notes += judge.corridor.manifest.origin()
        if outliers := [build.name for build in judge.corridor.manifest.builds if build.outlier]:
            notes.append(
                f"These builds fail against the other builds, and make the corridor wider: "
                f"{', '.join(outliers)}. This is common for the encoder test."
            )
    if used_metrics:
        notes.append("ctrun's metrics have not been run beside 3GPP's own scripts, which prevail.")
    if judge.readings != Readings():
        notes.append("The config changes ctrun's readings of the standard.")
    return notes


def _stand_in_notes(targets: Sequence[TargetResult]) -> list[str]:
    return [
        f"{target.name} was built with a stand-in for {target.build.stands_in_for} of Table B.8."
        for target in targets
        if target.build and target.build.stands_in_for
    ]
