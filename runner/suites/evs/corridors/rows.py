"""`ctrun corridor` without --from: build every row, and run every vector through it."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from ctrun.images.matrix import Row
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.engine import Engine, Reuse
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.results.journal import Journal
from ctrun.runner.results.record import CaseResult
from ctrun.runner.results.run_folder import LOGS, RunFolder
from ctrun.runner.suites.evs.config.reference_source import reference_tree
from ctrun.runner.suites.evs.corridors.maker import CorridorMaker, CorridorRequest
from ctrun.runner.suites.evs.corridors.manifest import Build, CorridorManifest
from ctrun.runner.suites.evs.corridors.outputs import BuildOutputs, row_output
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector, check_source
from ctrun.runner.suites.evs.package.package import open_package
from ctrun.runner.text import count, notify
from ctrun.runner.vectors.assignment import VectorAssignment
from ctrun.runner.vectors.cases.comparison import misshapen_output
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.errors import BuildFailed, CtrunError, LabFault, SetupError
from ctrun.targets.log import target_logs
from ctrun.targets.settings import ROLES


class _FormatJudge(Judge[EvsCase]):
    """Checks only that an output is complete and well formed. The survey measures it later."""

    def basis(self, role: str) -> list[object]:
        return ["corridor"]

    def compare(self, vector: EvsVector, outputs: Mapping[str, bytes]) -> Finding:
        output = outputs[vector.case.outputs[0].name]
        if output == vector.reference:
            return Finding("bit-exact")
        problem = misshapen_output(vector, output)
        return Finding("fail", problem) if problem else Finding("incomplete", "not bit-exact")

    def check_input(self, vector: EvsVector, failure: Finding) -> None:
        check_source(vector, failure.ended_badly)

    def explain(
        self, vector: EvsVector, output: bytes, finding: Finding, result: CaseResult
    ) -> tuple[CaseResult, None]:
        return result, None


def corridor_from_rows(
    request: CorridorRequest, names: Sequence[str], out: Path
) -> CorridorManifest:
    config = request.config
    rows, reference = config.rows(names), reference_tree(config)
    with (
        target_logs() as logs,
        open_package(config) as package,
        Provisioner(config, request.jobs, reference) as source,
    ):
        source.check_buildable(rows)
        declared = reference is not None
        if not declared:
            notify("evs.reference_source is not set, so this corridor cannot judge an IUT.")
        roles = [role for role in ROLES if getattr(config.implementation, role)]
        maker = CorridorMaker(request, package, roles)
        with RunFolder(out) as folder, closing(Journal(folder)) as journal:
            logs.write_to(out / LOGS)
            builds, errors = [], {}
            for row in rows:
                try:
                    builds.append(_run_row(row, maker, source, journal))
                except CtrunError as error:  # the other rows still run, and their results are kept
                    notify(str(error))
                    errors[row.name] = error
            _raise_the_worst(errors)
            return maker.make(builds, declared, store=out / "measures")


def _run_row(
    row: Row, maker: CorridorMaker, source: Provisioner, journal: Journal
) -> tuple[Build, BuildOutputs]:
    name, cases, jobs = row.name, maker.cases, maker.request.jobs
    built = source.provision(name, maker.request.config.target_of(row), {c.role for c in cases})
    engine, judge = Engine(journal), _FormatJudge(Compute(jobs))
    assignment = VectorAssignment(name, cases, built.target, maker.package, judge, jobs)
    results = engine.run([assignment], Reuse(True, needs_outputs=True, failures=False))[name]
    if engine.stopped_by:
        raise engine.stopped_by
    for verdict, kind in (("fail", BuildFailed), ("error", LabFault)):
        if bad := [result for result in results if result.verdict == verdict]:
            example = f"{bad[0].id}: {bad[0].reason}"
            raise kind(f"{name}: no output for {count(len(bad), 'case')}, such as {example}")
    if journal.write_error:
        raise LabFault(f"{name}: {journal.write_error}")
    build = Build(name=name, source=str(source.builder.source.path), provenance=built.build)
    exact = {result.id for result in results if result.verdict == "bit-exact"}
    return build, partial(row_output, journal.folder.outputs_of(name), exact)


def _raise_the_worst(errors: Mapping[str, CtrunError]) -> None:
    for kind in (BuildFailed, SetupError, LabFault):
        if any(isinstance(error, kind) for error in errors.values()):
            raise kind(
                f"No corridor was written. No result came from: {', '.join(errors)}.\n"
                "Fix the cause and run the same command again, or pick the other rows with --row."
            )
