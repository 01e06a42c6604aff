"""Suites of test vectors. For a bit-exact one, a plug-in only has to list the cases."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from ctrun.runner.config.config import Config
from ctrun.runner.config.suite_settings import SuiteSettings
from ctrun.runner.execution.audit import target_fields
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.engine import Reuse
from ctrun.runner.execution.provision import Provisioned, Provisioner, SourceTree
from ctrun.runner.execution.suite import Checks, Remarks, Run, Setup, Suite, Summary
from ctrun.runner.files.links import AllowedLinks
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.results.wording import shortfall_text, test_of
from ctrun.runner.text import count
from ctrun.runner.vectors.assignment import VectorAssignment
from ctrun.runner.vectors.cases.case import AnyVector, C, Case, VectorSet
from ctrun.runner.vectors.cases.vector_files import VectorFiles
from ctrun.runner.vectors.judge import Judge
from ctrun.runner.vectors.target_check import TargetCheck
from ctrun.targets.config_table import HostPath
from ctrun.targets.errors import SetupError
from ctrun.targets.job import Job, Outcome


class VectorSuite(Suite):
    """A suite that works with `ctrun repro`. Its vectors are at `sources["package"]["path"]`."""

    @abstractmethod
    def open_vectors(self, path: Path, config: Config) -> VectorSet[Any]: ...

    def vectors_path(self, config: Config) -> Path:
        """Where the config says that the vectors are."""
        raise SetupError(f"The suite {self.name} does not say where its vectors are.")

    def open_judge(
        self,
        setup: Setup,
        vectors: VectorSet[Any],
        cases: Sequence[Any],
        corridor: Path | None = None,
    ) -> Judge[Any]:
        """Get the judge that a run would use for these cases. `setup.resources` closes it."""
        return Judge(Compute(setup.jobs))

    def reference_tree(self, config: Config, for_extras: bool = False) -> SourceTree:
        """The source of a twin. For extra cases, it may need a program that the IUT lacks."""
        raise SetupError(f"The suite {self.name} has no reference source.")

    def extra_vector(self, case_id: str, run: Callable[[Job], Outcome]) -> AnyVector | None:
        """Make the generated case with this id, if there is one. `run` runs a twin's programs."""
        return None

    def checks(self, setup: Setup) -> Checks:
        opened: list[VectorSet[Any]] = []

        def check_vectors() -> Remarks:
            vectors = self.open_for(setup)
            for case in vectors.cases:
                vectors.load(case)
            opened.append(vectors)
            yield "ok", count(len(vectors.cases), "case")

        def check_target(name: str) -> Remarks:
            return TargetCheck(setup, name).remarks(opened[0] if opened else None)

        targets = {f"target {name}": partial(check_target, name) for name in setup.targets}
        return {"vectors": check_vectors, **targets}

    def open_for(self, setup: Setup) -> VectorSet[Any]:
        path = self.vectors_path(setup.config)
        return setup.resources.enter_context(self.open_vectors(path, setup.config))


class VectorSettings(SuiteSettings):
    vectors: HostPath
    links_into: list[HostPath] = Field(default_factory=list)

    def data_paths(self) -> Sequence[Path]:
        return [self.vectors]


class BitExactSuite(VectorSuite):
    settings: ClassVar[type[VectorSettings]] = VectorSettings

    @abstractmethod
    def add_cases(self, vectors: VectorFiles, settings: Any) -> None:
        """Call `vectors.add_case` for each case. `settings` is the suite's table of the config."""

    def open_vectors(self, path: Path, config: Config) -> VectorFiles:
        settings = config.suite(self.name, self.settings)
        links = AllowedLinks(settings.links_into, f"{self.name}.links_into")
        with ExitStack() as on_error:
            vectors = on_error.enter_context(VectorFiles(path, f"{self.name}.vectors", links))
            self.add_cases(vectors, settings)
            if not vectors.cases:
                raise SetupError(f"{path}: the suite {self.name} finds no case here.")
            on_error.pop_all()
        return vectors

    def vectors_path(self, config: Config) -> Path:
        return config.suite(self.name, self.settings).vectors

    def run(self, run: Run) -> Summary:
        config, vectors = run.config, self.open_for(run)
        narrowing, judge = run.narrowing, Judge[Case](Compute(run.jobs))
        iuts, assignments = [], []
        with Provisioner(config, run.jobs) as provisioner:
            for name in config.target_names(run.targets):
                cases = selected_cases(run, name, vectors.cases)
                iuts.append(
                    provisioner.provision(name, config.target(name), {c.role for c in cases})
                )
                assignments.append(
                    VectorAssignment(name, cases, iuts[-1].target, vectors, judge, run.jobs)
                )
        results = run.engine.run(assignments, Reuse(run.resume))
        return Summary(
            targets=[_conclude(iut, results[iut.target.name], len(vectors.cases)) for iut in iuts],
            implementation=config.implementation.for_the_record(),
            selection=narrowing.for_the_record(),
            sources={"package": {"path": str(vectors.path), "cases": len(vectors.cases)}},
        )


def selected_cases(run: Run, target: str, cases: Sequence[C]) -> list[C]:
    """The cases that -k, --skip and --failed select, and for which the target has a program."""
    roles, narrowing = run.config.roles(target), run.narrowing
    playable = [case for case in cases if case.role in roles]
    narrowing.check_globs([case.id for case in playable], listed=[case.id for case in cases])
    if not (selected := [case for case in playable if narrowing.covers(case.id)]):
        raise SetupError(f"No selected case is for the {' or '.join(roles)} of {target}.")
    return selected


def suite_file_of(record: RunRecord) -> str | None:
    """The path of the suite file that made a run, if one did."""
    return record.sources.get("suite_file", {}).get("path")


def _conclude(iut: Provisioned, cases: list[CaseResult], listed: int) -> TargetResult:
    """Decide a target's verdict. It never claims conformance, which only a standard defines."""
    test, left_out = test_of("Bit-exact test", cases), listed - len(cases)
    passed = f"{count(len(cases), 'case')}, all bit-exact."
    passed += f" The other {count(left_out, 'case')} did not run." if left_out else ""
    return TargetResult(
        verdict=test.verdict,
        conformant=False,
        statement=passed if test.verdict == "pass" else shortfall_text(test.verdict, cases),
        tests=[test],
        cases=cases,
        **target_fields(iut),
    )
