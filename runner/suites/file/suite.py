"""`ctrun run`: the suite whose cases a file lists."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.engine import Reuse
from ctrun.runner.execution.provision import Provisioner, SourceTree
from ctrun.runner.execution.suite import Run, Setup, Summary
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.suites.file.cases.case import FileCase
from ctrun.runner.suites.file.cases.reader import read_cases
from ctrun.runner.suites.file.cases.tables import SuiteFile, read_suite_file
from ctrun.runner.suites.file.cases.vectors import SuiteVectors
from ctrun.runner.suites.file.config import SuiteConfig
from ctrun.runner.suites.file.judging.judge import FileJudge
from ctrun.runner.suites.file.summary import conclude
from ctrun.runner.vectors.assignment import VectorAssignment
from ctrun.runner.vectors.cases.case import Hashed, VectorSet
from ctrun.runner.vectors.suite import VectorSuite, selected_cases
from ctrun.runner.vectors.twin.build import build_twins, check_twin_rows
from ctrun.runner.vectors.twin.codec import TwinCodec
from ctrun.runner.vectors.twin.run import add_twins
from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class FileSuite(VectorSuite):
    name = "run"
    standard = "A suite file"

    path: Path | None = None
    twin: bool = False

    @property
    def title(self) -> str:
        return self._file.name

    def load_config(self, path: Path, optional: bool = False) -> SuiteConfig:
        return SuiteConfig(path, self._path, self._file)

    def vectors_path(self, config: Config) -> Path:
        return self._file.vectors

    def open_vectors(self, path: Path, config: Config) -> SuiteVectors:
        with ExitStack() as on_error:
            vectors = on_error.enter_context(SuiteVectors(path, self._path, self._file.links_into))
            vectors.cases += read_cases(self._path, self._file, vectors)
            on_error.pop_all()
        return vectors

    def open_judge(
        self,
        setup: Setup,
        vectors: VectorSet[FileCase],
        cases: Sequence[FileCase],
        corridor: Path | None = None,
    ) -> FileJudge:
        return FileJudge(Compute(setup.jobs), setup.config.implementation.arithmetic == "fixed")

    def reference_tree(self, config: Config, for_extras: bool = False) -> SourceTree:
        assert isinstance(config, SuiteConfig)
        return config.reference_tree()

    def run(self, run: Run) -> Summary:
        config, vectors = run.config, self.open_for(run)
        assert isinstance(config, SuiteConfig)
        run.folder.check_outside(vectors.path)
        names = config.target_names(run.targets)
        cases = {name: selected_cases(run, name, vectors.cases) for name in names}
        if tree := self.reference_tree(config) if self.twin else None:
            check_twin_rows(config, names, tree)
        with Provisioner(config, run.jobs) as provisioner:
            iuts = [
                provisioner.provision(name, config.target(name), {c.role for c in cases[name]})
                for name in names
            ]
        pairs = build_twins(config, run.jobs, tree, iuts, dict.fromkeys(names, ())) if tree else []
        judge = self.open_judge(run, vectors, vectors.cases)
        # A hash cannot stand in for an output that the twin is compared with.
        keep_all = self.twin and any(
            isinstance(output.reference, Hashed) for c in vectors.cases for output in c.outputs
        )
        assignments = [
            VectorAssignment(
                name, _by_program(cases[name]), iut.target, vectors, judge, run.jobs, keep_all
            )
            for name, iut in zip(names, iuts, strict=True)
        ]
        results = run.engine.run(assignments, Reuse(run.resume, needs_outputs=self.twin))
        order = {case.id: number for number, case in enumerate(vectors.cases)}
        summary = Summary(
            targets=[
                conclude(self._file, iut, vectors.cases, sorted(done, key=lambda r: order[r.id]))
                for iut, done in zip(iuts, results.values(), strict=True)
            ],
            implementation=config.implementation.model_dump(exclude_unset=True),
            notes=config.notes,
            selection=run.narrowing.for_the_record(),
            sources={
                "package": {"path": str(vectors.path), "cases": len(vectors.cases)},
                "suite_file": {"path": str(self._path.absolute()), "sha256": self._sha256},
            },
        )
        if not pairs:
            return summary
        exact_judge = FileJudge(Compute(run.jobs), fixed_point=True)
        codec = _TwinCodec(vectors, exact_judge, ["--suite", str(self._path)])
        return add_twins(run, summary, pairs, codec)

    @property
    def _path(self) -> Path:
        if self.path is None:
            raise SetupError("Give the path of a suite file, such as suite.toml.")
        return self.path

    @cached_property
    def _file(self) -> SuiteFile:
        return read_suite_file(self._path)

    @property
    def _sha256(self) -> str:
        """Of the cases alone, so that it is the same wherever the vectors and programs are."""
        return fingerprint(self._file.cases)


class _TwinCodec(TwinCodec[FileCase]):
    def traits(self, case: FileCase) -> set[str]:
        return case.traits()


def _by_program(cases: Sequence[FileCase]) -> list[FileCase]:
    """Order the cases so that a board needs only one flash for each program."""
    roles = list(dict.fromkeys(case.role for case in cases))
    return sorted(cases, key=lambda case: roles.index(case.role))
