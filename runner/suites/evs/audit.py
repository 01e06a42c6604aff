"""The record of an EVS run, with all that an auditor asks for."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any

from ctrun.runner.config import Config
from ctrun.runner.provision import Provisioned
from ctrun.runner.record import CaseResult, ProgramRecord, RunRecord, TargetResult, gravest
from ctrun.runner.suites.evs.assignment import EvsAssignment
from ctrun.runner.suites.evs.judge import Judge
from ctrun.runner.suites.evs.outputs_folder import OutputsFolder
from ctrun.runner.suites.evs.package import CASES_IN_3GPP_PACKAGE, Package
from ctrun.runner.suites.evs.selection import Selection
from ctrun.runner.suites.evs.settings import Readings
from ctrun.runner.suites.evs.verdict import conclude
from ctrun.runner.text import count
from ctrun.targets.program import Program
from ctrun.targets.settings import PoolSettings


def run_record(
    config: Config,
    selection: Selection,
    results: Sequence[tuple[EvsAssignment, list[CaseResult]]],
    interrupted: bool,
    started: datetime,
    seconds: float,
) -> RunRecord:
    targets = [_target_result(assignment, cases, selection) for assignment, cases in results]
    package, judge = results[0][0].package, results[0][0].judge
    sources = [assignment.source for assignment, _ in results]
    used_metrics = any(case.figures for target in targets for case in target.cases)
    return RunRecord(
        suite="evs",
        verdict=gravest(target.verdict for target in targets),
        interrupted=interrupted,
        ctrun=version("ctrun"),
        started=started.isoformat(timespec="seconds"),
        seconds=round(seconds, 2),
        implementation=config.implementation.model_dump(
            exclude={"encoder", "decoder"}, exclude_none=True
        ),
        selection={"tests": list(selection.tests), "globs": list(selection.globs)},
        readings=judge.readings.model_dump(),
        sources=_sources(package, judge),
        notes=_notes(package, judge, used_metrics)
        + _stand_in_notes(targets)
        + _lab_notes(sources, targets),
        targets=targets,
    )


def _target_result(
    assignment: EvsAssignment, cases: list[CaseResult], selection: Selection
) -> TargetResult:
    source, readings = assignment.source, assignment.judge.readings
    identity, programs, build = None, {}, None
    if isinstance(source, Provisioned):
        target, build = source.target, source.build
        identity = target.identity.for_record() if target.identity else None
        settings = target.settings.model_dump(exclude_none=True)
        if isinstance(target.settings, PoolSettings):
            boards = target.settings.members.items()
            settings["boards"] = {name: each.model_dump(exclude_none=True) for name, each in boards}
        programs = {role: _program_record(program) for role, program in target.programs.items()}
    else:
        settings = {"kind": "outputs", "folder": str(source.path.absolute())}
    corridor = assignment.judge.corridor
    hashes = {program.sha256 for program in programs.values()}
    own = corridor.manifest.widened_by(hashes, build.row if build else None) if corridor else None
    conclusion = conclude(cases, selection, assignment.package, assignment.roles, readings, own)
    return TargetResult(
        name=assignment.name,
        verdict=conclusion.verdict,
        conformant=conclusion.conformant,
        statement=conclusion.statement,
        identity=identity,
        settings=settings,
        programs=programs,
        build=build,
        tests=conclusion.tests,
        cases=cases,
    )


def _program_record(program: Program) -> ProgramRecord:
    return ProgramRecord(
        path=str(program.path),
        sha256=program.sha256,
        machine=program.machine,
        compilers=list(program.compilers),
    )


def _sources(package: Package, judge: Judge) -> dict[str, dict[str, Any]]:
    sources: dict[str, dict[str, Any]] = {
        "package": {
            "path": str(package.path),
            "cases": len(package.cases),
            "scripts": package.scripts,
        }
    }
    if corridor := judge.corridor:
        sources["corridor"] = {
            "path": str(corridor.folder.absolute()),
            "sha256": corridor.sha256,
            "builds": [build.label for build in corridor.manifest.builds],
        }
    if decoder := judge.reference_decoder:
        sources["reference_decoder"] = _program_record(decoder.program).model_dump(
            exclude_none=True
        )
    return sources


def _notes(package: Package, judge: Judge, used_metrics: bool) -> list[str]:
    notes = []
    if len(package.cases) != CASES_IN_3GPP_PACKAGE:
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


def _lab_notes(
    sources: Sequence[Provisioned | OutputsFolder], results: Sequence[TargetResult]
) -> list[str]:
    targets = (source.target for source in sources if isinstance(source, Provisioned))
    events = Counter(event for target in targets for event in target.events)
    notes = [event if times == 1 else f"{event} ({times} times)" for event, times in events.items()]
    for result in results:
        if repeated := [case for case in result.cases if case.lab_faults]:
            cases, first = count(len(repeated), "case"), repeated[0]
            fault = (first.lab_faults or [""])[0].partition("\n")[0]
            notes.append(
                f"{result.name} repeated {cases} after a lab fault, first {first.id}: {fault}"
            )
    return notes
