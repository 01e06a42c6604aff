"""The record of an EVS run, with all that an auditor asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ctrun.runner.audit import Stopwatch, lab_notes, program_record, target_fields
from ctrun.runner.config import Config
from ctrun.runner.provision import Provisioned
from ctrun.runner.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.suites.evs.diagnosis.common import in_common
from ctrun.runner.suites.evs.diagnosis.traits import traits_of
from ctrun.runner.suites.evs.judge import Judge
from ctrun.runner.suites.evs.package import CASES_IN_3GPP_PACKAGE, Package
from ctrun.runner.suites.evs.selection import Selection
from ctrun.runner.suites.evs.settings import Readings
from ctrun.runner.suites.evs.verdict import MosResult, conclude
from ctrun.runner.text import count


@dataclass
class TargetRun:
    name: str
    roles: Sequence[str]
    provisioned: list[Provisioned]
    """Once more for the MOS-LQO test. Empty if the outputs were made elsewhere."""
    cases: list[CaseResult] = field(default_factory=list)
    mos: MosResult | str = ""
    """Or why it was not run."""


@dataclass
class EvsRun:
    config: Config
    selection: Selection
    outputs: Path | None
    package: Package | None
    judge: Judge
    targets: Sequence[TargetRun]
    mos_sources: dict[str, Any] | None = None
    interrupted: bool = False

    def record(self, stopwatch: Stopwatch) -> RunRecord:
        results = [self._target_result(target) for target in self.targets]
        machines = (each.target for target in self.targets for each in target.provisioned)
        used_metrics = any(case.figures for target in self.targets for case in target.cases)
        mos = {"mos": self.mos_sources} if self.mos_sources else {}
        return RunRecord(
            suite="evs",
            interrupted=self.interrupted,
            implementation=self.config.implementation.model_dump(
                exclude={"encoder", "decoder"}, exclude_none=True
            ),
            selection=self.selection.for_the_record(),
            readings=self.judge.readings.model_dump(),
            sources=_sources(self.package, self.judge) | mos,
            notes=_notes(self.package, self.judge, used_metrics)
            + _stand_in_notes(results)
            + lab_notes(machines, results),
            **stopwatch.run_fields(results),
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
        diagnosis = in_common(target.cases, self._traits) if conclusion.verdict == "fail" else []
        return TargetResult(cases=cases, diagnosis=diagnosis or None, **vars(conclusion), **fields)

    @cached_property
    def _traits(self) -> Callable[[str], set[str]]:
        """Of a case, by its id. Each costs a read of its bitstream."""
        package = self.package
        cases = {case.id: case for case in package.cases} if package else {}
        return cache(lambda case_id: traits_of(cases[case_id], package, True) if package else set())


def _sources(package: Package | None, judge: Judge) -> dict[str, dict[str, Any]]:
    sources: dict[str, dict[str, Any]] = {}
    if package:
        sources["package"] = {
            "path": str(package.path),
            "cases": len(package.cases),
            "scripts": package.scripts,
        }
    if corridor := judge.corridor:
        sources["corridor"] = {
            "path": str(corridor.folder.absolute()),
            "sha256": corridor.sha256,
            "builds": [build.label for build in corridor.manifest.builds],
            "left_out": {
                build.label: [test.model_dump(exclude_none=True) for test in build.left_out]
                for build in corridor.manifest.builds
            },
        }
    if decoder := judge.reference_decoder:
        sources["reference_decoder"] = program_record(decoder.program).model_dump(exclude_none=True)
    return sources


def _notes(package: Package | None, judge: Judge, used_metrics: bool) -> list[str]:
    notes = []
    if package and len(package.cases) != CASES_IN_3GPP_PACKAGE:
        cases = count(len(package.cases), "case")
        notes.append(f"This package has {cases}. 3GPP's has {CASES_IN_3GPP_PACKAGE:,}.")
    if used_metrics and judge.corridor:
        builds = ", ".join(build.label for build in judge.corridor.manifest.builds)
        notes.append(f"The corridor is not 3GPP's. It was made from: {builds}.")
        if outliers := [build.name for build in judge.corridor.manifest.builds if build.outlier]:
            notes.append(f"Builds that fail against the others widen it: {', '.join(outliers)}.")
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
