"""`ctrun corridor` without --from: build every row, and run every vector through it."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ctrun.images.matrix import Row
from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.engine import Engine, Reuse
from ctrun.runner.execution.provision import Provisioned, Provisioner, SourceTree
from ctrun.runner.results.journal import Journal
from ctrun.runner.results.record import CaseResult
from ctrun.runner.results.run_folder import LOGS, RunFolder
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.corridors.maker import CorridorMaker, CorridorRequest
from ctrun.runner.suites.evs.corridors.manifest import Build, CorridorManifest
from ctrun.runner.suites.evs.corridors.outputs import BuildOutputs, RowOutputs
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector, check_source
from ctrun.runner.suites.evs.package.package import Package, open_package
from ctrun.runner.text import count, notify
from ctrun.runner.vectors.assignment import VectorAssignment
from ctrun.runner.vectors.cases.comparison import misshapen_output
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.errors import BuildFailed, CtrunError, LabFault, SetupError
from ctrun.targets.log import target_logs
from ctrun.targets.settings import ROLES

_REFERENCE = {"decoder": PurePosixPath("EVS_dec"), "encoder": PurePosixPath("EVS_cod")}


class _Collector(Judge[EvsCase]):
    """Checks only that an output is whole. The survey measures it later."""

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
    rows, reference = config.rows(names), _reference_tree(config)
    with (
        target_logs() as logs,
        open_package(config) as package,
        Provisioner(config, request.jobs, reference) as source,
    ):
        source.check_buildable(rows)
        declared = reference is not None
        if not declared:
            notify("evs.reference_source is not set, so this corridor will judge no IUT.")
        maker = CorridorMaker(
            request, package, [role for role in ROLES if getattr(config.implementation, role)]
        )
        with RunFolder(out) as folder, closing(Journal(folder)) as journal:
            logs.write_to(out / LOGS)
            runs = _RowRuns(request, package, maker.cases, source, journal)
            builds = [build for row in rows if (build := runs.attempt(row))]
            runs.raise_the_worst()
            return maker.make(builds, declared, store=out / "measures")


def _reference_tree(config: Config) -> SourceTree | None:
    evs, iut = evs_settings(config), config.implementation
    if evs.reference_source is None:
        return None
    usual = {role: path for role, path in _REFERENCE.items() if getattr(iut, role)}
    command = evs.reference_build or iut.build or "make -j"
    programs = iut.programs_in_source() or usual
    return SourceTree(evs.reference_source, "evs.reference_source", command, programs)


@dataclass
class _RowRuns:
    request: CorridorRequest
    package: Package
    cases: Sequence[EvsCase]
    source: Provisioner
    journal: Journal
    troubles: dict[str, CtrunError] = field(default_factory=dict)

    def attempt(self, row: Row) -> tuple[Build, BuildOutputs] | None:
        """One row's trouble does not stop the others, whose results are kept for the next try."""
        try:
            settings, roles = self.request.config.target_of(row), {case.role for case in self.cases}
            provisioned = self.source.provision(row.name, settings, roles)
            results = self._run(row.name, provisioned)
        except CtrunError as error:
            notify(str(error))
            self.troubles[row.name] = error
            return None
        build = Build(
            name=row.name, source=str(self.source.builder.source.path), provenance=provisioned.build
        )
        exact = {result.id for result in results if result.verdict == "bit-exact"}
        return build, RowOutputs(self.journal.folder.outputs_of(row.name), exact)

    def raise_the_worst(self) -> None:
        for kind in (BuildFailed, SetupError, LabFault):
            if any(isinstance(error, kind) for error in self.troubles.values()):
                raise kind(
                    f"No corridor was written. No result came from: {', '.join(self.troubles)}.\n"
                    "Mend that and run the same command again, or pick the other rows with --row."
                )

    def _run(self, name: str, provisioned: Provisioned) -> list[CaseResult]:
        jobs, engine = self.request.jobs, Engine(self.journal)
        judge = _Collector(Compute(jobs))
        assignment = VectorAssignment(
            name, self.cases, provisioned.target, self.package, judge, jobs
        )
        results = engine.run([assignment], Reuse(True, needs_outputs=True, failures=False))[name]
        if engine.stopped_by:
            raise engine.stopped_by
        for verdict, kind in (("fail", BuildFailed), ("error", LabFault)):
            if bad := [result for result in results if result.verdict == verdict]:
                raise kind(
                    f"{name}: no output for {count(len(bad), 'case')}, such as {bad[0].id}: "
                    f"{bad[0].reason}"
                )
        return results
