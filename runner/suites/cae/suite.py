"""The MPAI-CAE suite: the steps of a run, from the manifest to each target's verdict."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from ctrun.runner.execution.audit import target_fields
from ctrun.runner.execution.compute.choice import open_compute
from ctrun.runner.execution.engine import Reuse
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.execution.suite import Run, Suite, Summary
from ctrun.runner.reports.files import Reports
from ctrun.runner.reports.statement import statement_html
from ctrun.runner.results.globs import Narrowing
from ctrun.runner.results.record import CaseResult, TargetResult
from ctrun.runner.results.run_folder import STATEMENT
from ctrun.runner.suites.cae.assignment import CaeAssignment
from ctrun.runner.suites.cae.commands import AimCommand, command_for, write_passer
from ctrun.runner.suites.cae.dataset import (
    RecordCase,
    check_hidden,
    checked_case,
    fed_ports,
    read_manifest,
)
from ctrun.runner.suites.cae.form import form_html, form_json
from ctrun.runner.suites.cae.spec.aim_test import AimTest
from ctrun.runner.suites.cae.spec.listening import read_answers
from ctrun.runner.suites.cae.spec.manifest import Manifest
from ctrun.runner.suites.cae.statement import cae_basis
from ctrun.runner.suites.cae.summary import notes_on, run_fields
from ctrun.runner.suites.cae.verdict import conclude
from ctrun.targets.errors import SetupError
from ctrun.targets.registry import make_target


@dataclass(frozen=True)
class CaeSuite(Suite):
    name = "cae"
    standard = "MPAI-CAE V1.4"
    reports: ClassVar[Reports] = {
        "form.json": form_json,
        "form.html": form_html,
        STATEMENT: partial(statement_html, basis_of=cae_basis),
    }

    manifest: Path | None = None
    strict: bool = False
    sheets: Sequence[Path] = ()
    own_partners: bool = False
    outputs: Path | None = None

    def run(self, run: Run) -> Summary:
        if (path := self.manifest) is None:
            raise SetupError("The suite cae needs a manifest.\nCall run_cae.")
        if run.failed_ids and run.globs:
            raise SetupError("--failed and -k do not go together.")
        manifest, test = read_manifest(path)
        self._check_options(run, path, manifest)
        narrowing = Narrowing(
            tuple(sorted(run.failed_ids or ()) or run.globs), skip=tuple(run.skip)
        )
        cases = _cases(path, manifest, test, narrowing)
        answers = read_answers(self.sheets) if self.sheets else None
        passer = write_passer(Path(run.resources.enter_context(tempfile.TemporaryDirectory())))
        compute = run.resources.enter_context(closing(open_compute(run.jobs, run.scheduler)))
        assignments = []
        for name in run.targets:
            commands = self._commands(path, manifest, test, name, passer)
            programs = {role: command.program for role, command in commands.items()}
            assignments.append(
                CaeAssignment(
                    target=make_target(name, run.config.ready_target(name), programs),
                    cases=cases,
                    test=test,
                    manifest=manifest,
                    commands=commands,
                    made_elsewhere=self.outputs,
                    folder=run.folder.outputs_of(name).absolute(),
                    strict=self.strict,
                    compute=compute,
                    jobs=run.jobs,
                )
            )
        partners = manifest.partners | (manifest.own_partners if self.own_partners else {})
        absent = [
            a.short_id for a in test.chain if a is not test.aim and a.short_id not in partners
        ]
        # The answers on a sheet are about the outputs that the run folder has.
        reuse = Reuse(run.resume or bool(self.sheets), needs_outputs=True)
        results = run.engine.run([] if absent else assignments, reuse)
        reason = f"the manifest lacks partners.{' and partners.'.join(absent)}"
        not_run = [CaseResult(id=case.id, verdict="incomplete", reason=reason) for case in cases]
        targets = []
        for assignment in assignments:
            judged = not_run if absent else results[assignment.name]
            found = conclude(assignment, judged, run.folder.listening_of(assignment.name), answers)
            proviso = self._proviso(manifest, found.test.verdict, bool(narrowing.globs or run.skip))
            targets.append(
                TargetResult(
                    verdict=found.test.verdict,
                    conformant=False,
                    statement=found.statement + proviso,
                    tests=[found.test],
                    cases=judged,
                    **target_fields(Provisioned(assignment.target, None)),
                ).replace(programs=assignment.programs())
            )
        return Summary(
            targets=targets,
            selection=narrowing.for_the_record(),
            notes=notes_on(manifest, test, targets),
            **run_fields(path, manifest, test, cases, self.strict),
        )

    def _check_options(self, run: Run, path: Path, manifest: Manifest) -> None:
        if self.own_partners and not (manifest.own_partners and manifest.readings.second_chance):
            raise SetupError(f"{path}: --own-partners needs own_partners and second_chance.")
        if self.outputs:
            if not self.outputs.is_dir():
                raise SetupError(f"{self.outputs}: no such folder of outputs.")
            run.folder.check_outside(self.outputs)

    def _commands(
        self, path: Path, manifest: Manifest, test: AimTest, target: str, passer: Path
    ) -> dict[str, AimCommand]:
        chosen = {name: (f"partners.{name}", each) for name, each in manifest.partners.items()}
        if self.own_partners:
            chosen |= {n: (f"own_partners.{n}", each) for n, each in manifest.own_partners.items()}
        if self.outputs is None:
            chosen[test.aim.short_id] = "aim", manifest.aim
        withheld = test.inputs.keys() - fed_ports(test, manifest)
        commands = {}
        for aim in (aim for aim in test.steps if aim.short_id in chosen):
            (table, settings), ports = chosen[aim.short_id], sorted(aim.inputs.keys() - withheld)
            commands[aim.short_id] = command_for(aim, settings, target, ports, path, table, passer)
        return commands

    def _proviso(self, manifest: Manifest, verdict: str, is_narrowed: bool) -> str:
        if verdict == "fail" and manifest.own_partners and not self.own_partners:
            return " --own-partners gives the second chance." * manifest.readings.second_chance
        if verdict != "pass":
            return ""
        conditional = " It holds only if the submitter's own partners are supplied with it."
        narrowed = " A narrowed run claims nothing for the dataset."
        return conditional * self.own_partners + narrowed * is_narrowed


def _cases(path: Path, manifest: Manifest, test: AimTest, narrowing: Narrowing) -> list[RecordCase]:
    records = {f"{test.aim.id}/{record.id}": record for record in manifest.records}
    narrowing.check_globs(list(records), "record")
    chosen = [record for name, record in records.items() if narrowing.covers(name)]
    cases = [checked_case(record, manifest, test, path) for record in chosen]
    aims = [manifest.aim, *manifest.partners.values(), *manifest.own_partners.values()]
    check_hidden(chosen, [file for aim in aims for file in aim.files], path)
    return cases
