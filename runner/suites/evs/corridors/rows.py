"""`ctrun corridor` without --from: build every row, and run every vector through it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ctrun.images.matrix import Row
from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute import Compute
from ctrun.runner.execution.engine import Engine
from ctrun.runner.execution.provision import Provisioned, Provisioner, SourceTree
from ctrun.runner.results.record import CaseResult
from ctrun.runner.results.run_folder import RunFolder
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.maker import CorridorMaker, CorridorRequest
from ctrun.runner.suites.evs.corridors.manifest import Build, CorridorManifest
from ctrun.runner.suites.evs.corridors.outputs import BuildOutputs, RowOutputs
from ctrun.runner.suites.evs.judge import Judge
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.request import open_package
from ctrun.runner.text import count, notify
from ctrun.runner.vectors.assignment import EvsAssignment
from ctrun.runner.vectors.case import Case, Vector
from ctrun.runner.vectors.comparison import misshapen_output
from ctrun.runner.vectors.finding import Finding
from ctrun.targets.errors import BuildFailed, CtrunError, LabFault, SetupError
from ctrun.targets.settings import ROLES

_REFERENCE = {"decoder": PurePosixPath("EVS_dec"), "encoder": PurePosixPath("EVS_cod")}


class _Collector(Judge):
    """Asks only that an output is whole. The survey measures it."""

    def basis(self, role: str) -> list[object]:
        return ["corridor"]

    def _explain(self, *_: object) -> None:
        return None

    def _examine(self, vector: Vector, outputs: Mapping[str, bytes]) -> Finding:
        output = outputs[vector.case.outputs[0].name]
        if output == vector.reference:
            return Finding("bit-exact")
        problem = misshapen_output(vector, output)
        return Finding("fail", problem) if problem else Finding("incomplete", "not bit-exact")


def corridor_from_rows(
    request: CorridorRequest, names: Sequence[str], out: Path
) -> CorridorManifest:
    config = request.config
    rows, reference = config.rows(names), _reference_tree(config)
    with open_package(config) as package, Provisioner(config, request.jobs, reference) as source:
        source.check_buildable(rows)
        declared = reference is not None
        if not declared:
            notify("evs.reference_source is not set, so this corridor will judge no IUT.")
        maker = CorridorMaker(
            request, package, [role for role in ROLES if getattr(config.implementation, role)]
        )
        with RunFolder(out, needs_outputs=True, reuses_failures=False) as folder:
            runs = _RowRuns(request, package, maker.cases, source, folder)
            builds = [build for row in rows if (build := runs.attempt(row))]
            runs.raise_the_worst()
            return maker.make(builds, declared, store=out / "measures")


def _reference_tree(config: Config) -> SourceTree | None:
    evs, iut = config.evs, config.implementation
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
    cases: Sequence[Case]
    source: Provisioner
    folder: RunFolder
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
        return build, RowOutputs(self.folder.outputs_of(row.name), exact)

    def raise_the_worst(self) -> None:
        for kind in (BuildFailed, SetupError, LabFault):
            if any(isinstance(error, kind) for error in self.troubles.values()):
                raise kind(
                    f"No corridor was written, for want of {', '.join(self.troubles)}.\n"
                    "Mend that and run the same command again, or pick the other rows with --row."
                )

    def _run(self, name: str, provisioned: Provisioned) -> list[CaseResult]:
        assignment = EvsAssignment(
            name=name,
            cases=self.cases,
            roles=list(provisioned.target.programs),
            source=provisioned,
            package=self.package,
            judge=_Collector(False, Readings(), None, None, Compute(self.request.jobs)),
            jobs=self.request.jobs,
            keep_all=False,
        )
        engine = Engine([assignment], self.folder)
        engine.run(resume=True)
        if engine.interrupted or engine.stopped_by:
            raise engine.stopped_by or KeyboardInterrupt
        results = engine.results(assignment)
        for verdict, kind in (("fail", BuildFailed), ("error", LabFault)):
            if bad := [result for result in results if result.verdict == verdict]:
                raise kind(
                    f"{name}: no output for {count(len(bad), 'case')}, such as {bad[0].id}: "
                    f"{bad[0].reason}"
                )
        return results
