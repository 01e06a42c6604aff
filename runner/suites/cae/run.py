"""`ctrun cae`: from the manifest and the options to the run's record."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.audit import Stopwatch, lab_notes, target_fields
from ctrun.runner.execution.compute import open_compute
from ctrun.runner.execution.engine import Engine
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.results.globs import matches
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.results.run_folder import RunFolder
from ctrun.runner.suites.cae.assignment import CaeAssignment
from ctrun.runner.suites.cae.commands import AimCommand, command_for, write_passer
from ctrun.runner.suites.cae.dataset import (
    RecordCase,
    check_hidden,
    checked_case,
    fed_ports,
    read_manifest,
)
from ctrun.runner.suites.cae.spec.aim_test import AimTest
from ctrun.runner.suites.cae.spec.listening import read_answers
from ctrun.runner.suites.cae.spec.manifest import Manifest
from ctrun.runner.suites.cae.summary import notes_on, run_fields
from ctrun.runner.suites.cae.verdict import conclude
from ctrun.targets.errors import SetupError
from ctrun.targets.registry import make_target


@dataclass(frozen=True)
class Request:
    manifest: Path
    config: Config
    out: Path
    targets: Sequence[str] = ("local",)
    globs: Sequence[str] = ()
    jobs: int | None = None
    scheduler: str | None = None
    resume: bool = False
    strict: bool = False
    outputs: Path | None = None
    sheets: Sequence[Path] = ()
    own_partners: bool = False


def run_cae(request: Request) -> RunRecord:
    stopwatch = Stopwatch()
    manifest, test = read_manifest(request.manifest)
    _check_options(request, manifest)
    cases = _cases(request, manifest, test)
    answers = read_answers(request.sheets) if request.sheets else None
    partners = manifest.partners | (manifest.own_partners if request.own_partners else {})
    absent = [
        aim.short_id for aim in test.chain if aim is not test.aim and aim.short_id not in partners
    ]
    with ExitStack() as stack:
        passer = write_passer(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        compute = stack.enter_context(closing(open_compute(request.jobs, request.scheduler)))
        folder, assignments = RunFolder(request.out, needs_outputs=True), []
        for name in request.targets:
            commands = _commands(request, manifest, test, name, passer)
            programs = {role: command.program for role, command in commands.items()}
            assignments.append(
                CaeAssignment(
                    target=make_target(name, request.config.ready_target(name), programs),
                    cases=cases,
                    test=test,
                    manifest=manifest,
                    commands=commands,
                    made_elsewhere=request.outputs,
                    folder=folder.outputs_of(name).absolute(),
                    strict=request.strict,
                    compute=compute,
                    jobs=request.jobs,
                )
            )
        stack.enter_context(folder)
        engine = Engine([] if absent else assignments, folder)
        engine.run(request.resume or bool(request.sheets))  # the answers are about those outputs
        targets = []
        for assignment in assignments:
            reason = f"the manifest lacks partners.{' and partners.'.join(absent)}"
            unrun = [CaseResult(id=case.id, verdict="incomplete", reason=reason) for case in cases]
            results = unrun if absent else engine.results(assignment)
            found = conclude(assignment, results, folder.listening_of(assignment.name), answers)
            targets.append(
                TargetResult(
                    verdict=found.test.verdict,
                    conformant=False,
                    statement=found.statement + _proviso(request, manifest, found.test.verdict),
                    tests=[found.test],
                    cases=results,
                    **target_fields(Provisioned(assignment.target, None)),
                )
            )
        machines = (assignment.target for assignment in assignments)
        record = RunRecord(
            interrupted=engine.interrupted,
            selection={"globs": list(request.globs)},
            notes=notes_on(manifest, test, targets) + lab_notes(machines, targets),
            **run_fields(request.manifest, manifest, test, cases, request.strict),
            **stopwatch.run_fields(targets),
        )
        folder.write_reports(record)
        if engine.stopped_by:
            raise engine.stopped_by
        return record


def _check_options(request: Request, manifest: Manifest) -> None:
    if request.own_partners and not (manifest.own_partners and manifest.readings.second_chance):
        raise SetupError(
            f"{request.manifest}: --own-partners needs own_partners and second_chance."
        )
    if (outputs := request.outputs) and not outputs.is_dir():
        raise SetupError(f"{outputs}: no such folder of outputs.")
    if outputs and outputs.resolve().is_relative_to(request.out.resolve()):
        raise SetupError(f"{outputs} is inside the run folder.\nPass another --out.")


def _cases(request: Request, manifest: Manifest, test: AimTest) -> list[RecordCase]:
    records = {f"{test.aim.id}/{record.id}": record for record in manifest.records}
    for glob in request.globs:
        if not any(matches(name, glob) for name in records):
            raise SetupError(
                f"-k {glob} matches no record. An id looks like {next(iter(records))}."
            )
    chosen = [
        r for name, r in records.items() if any(matches(name, g) for g in request.globs or "*")
    ]
    cases = [checked_case(record, manifest, test, request.manifest) for record in chosen]
    aims = [manifest.aim, *manifest.partners.values(), *manifest.own_partners.values()]
    check_hidden(chosen, [file for aim in aims for file in aim.files], request.manifest)
    return cases


def _commands(
    request: Request, manifest: Manifest, test: AimTest, target: str, passer: Path
) -> dict[str, AimCommand]:
    tables = {name: ("partners", settings) for name, settings in manifest.partners.items()}
    if request.own_partners:
        tables |= {name: ("own_partners", each) for name, each in manifest.own_partners.items()}
    chosen = {name: (f"{table}.{name}", settings) for name, (table, settings) in tables.items()}
    if request.outputs is None:
        chosen[test.aim.short_id] = "aim", manifest.aim
    withheld = test.inputs.keys() - fed_ports(test, manifest)
    commands = {}
    for aim in (aim for aim in test.steps if aim.short_id in chosen):
        (table, settings), ports = chosen[aim.short_id], aim.inputs.keys() - withheld
        commands[aim.short_id] = command_for(
            aim, settings, target, sorted(ports), request.manifest, table, passer
        )
    return commands


def _proviso(request: Request, manifest: Manifest, verdict: str) -> str:
    if verdict == "fail" and manifest.own_partners and not request.own_partners:
        return " --own-partners gives the second chance." * manifest.readings.second_chance
    if verdict != "pass":
        return ""
    conditional = " It holds only if the submitter's own partners are supplied with it."
    narrowed = " A narrowed run claims nothing for the dataset."
    return conditional * request.own_partners + narrowed * bool(request.globs)
