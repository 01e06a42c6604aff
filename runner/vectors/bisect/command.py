"""`ctrun bisect`: building both sides, and running the search on the case's target."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ctrun.images.matrix import Row
from ctrun.runner.config.config import Config
from ctrun.runner.execution.exit_status import check_started
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.execution.suite import Setup, open_suite
from ctrun.runner.results.globs import matches
from ctrun.runner.results.run_folder import RESULTS
from ctrun.runner.results.stored import read_record
from ctrun.runner.text import count
from ctrun.runner.vectors.bisect.answer import (
    Answer,
    naming,
    new_code_in_use,
    unmatched_files,
)
from ctrun.runner.vectors.bisect.culprits import Search
from ctrun.runner.vectors.bisect.link_plan import CannotMix
from ctrun.runner.vectors.bisect.mixer import Mixer, Mixture
from ctrun.runner.vectors.bisect.oracle import Oracle, Passes, Runner, SameOutput
from ctrun.runner.vectors.bisect.side import Side
from ctrun.runner.vectors.cases.case import AnyVector, VectorSet
from ctrun.runner.vectors.suite import VectorSuite, suite_file_of
from ctrun.targets.errors import SetupError
from ctrun.targets.job import Job, Outcome
from ctrun.targets.program import load_program
from ctrun.targets.registry import make_target
from ctrun.targets.settings import TargetSettings


@dataclass(frozen=True)
class BisectRequest:
    case: str
    """An id, a name or a glob."""
    target: str
    good_row: str | None
    failure: bool
    suite: str | None
    run: Path
    """If nothing else names a suite, the suite file of this run folder is used."""


@dataclass(frozen=True)
class _Build:
    provisioner: Provisioner
    row: Row

    @property
    def machine(self) -> str:
        return self.provisioner.builder.build(self.row).provenance.machine

    def program(self, role: str) -> bytes:
        return self.provisioner.builder.build(self.row).paths[role].read_bytes()

    def side(self, role: str) -> Side:
        builder = self.provisioner.builder
        _, tree = builder.build_with_objects(self.row)
        return Side(self.provisioner.place_of(self.row), tree, builder.programs[role])


def bisect(config_path: Path, request: BisectRequest, jobs: int | None) -> Answer:
    suite = _suite(config_path, request)
    config = suite.load_config(config_path)
    with ExitStack() as resources:
        vectors = resources.enter_context(suite.open_vectors(suite.vectors_path(config), config))
        setup = Setup(config, config.target_names([request.target]), jobs, resources)
        return _bisect(suite, vectors, setup, request)


def _bisect(
    suite: VectorSuite, vectors: VectorSet[Any], setup: Setup, request: BisectRequest
) -> Answer:
    config, (name,) = setup.config, setup.targets
    if not (row := config.row_of(name, config.target(name))):
        raise SetupError(
            f"{config.implementation_file}: bisect needs the IUT's source, and {name} has programs "
            "that are already built.\nSet implementation.source, implementation.build and a row."
        )
    case = _find_case(vectors, request.case, config, name)
    provisioner = partial(Provisioner, config, setup.jobs, keep_objects=True)
    bad = _Build(setup.resources.enter_context(provisioner()), row)
    if request.good_row:
        good = _Build(bad.provisioner, config.row(request.good_row, "--good"))
        title = f"the same source under {good.row.name}"
    else:
        tree = suite.reference_tree(config, for_extras=not case)
        good = _Build(setup.resources.enter_context(provisioner(tree)), row)
        title = f"the reference code under {row.name}"
    if good.row == row and (request.good_row or tree.is_the_iut(config)):
        advice = "Give --good another row" if request.good_row else f"Check {tree.setting}"
        raise SetupError(f"{config.path}: the good build would be the IUT itself.\n{advice}.")
    for each in (bad, good):
        each.provisioner.check_buildable([each.row])
    run = _runner(setup, bad)
    if case:
        vector = vectors.load(case)
    else:
        vector = _extra_vector(suite, request, lambda job: run(good.program(job.program), job))
    answer = Answer(
        case=vector.case.id, good=title, statement="No culprit was found.", complete=False
    )
    try:
        if good.machine != bad.machine:
            raise CannotMix(
                f"Objects for {good.machine} and for {bad.machine} cannot be mixed. "
                f"Give --good a row for {bad.machine}."
            )
        given = vector, run, good.program(vector.case.role)
        if request.failure:
            oracle: Oracle = Passes(*given, suite.open_judge(setup, vectors, [case]))
        else:
            oracle = SameOutput(*given)
        return _search(answer, oracle, good, bad)
    except CannotMix as why:
        return answer.replace(notes=[str(why)])


def _search(answer: Answer, oracle: Oracle, good: _Build, bad: _Build) -> Answer:
    role = oracle.vector.case.role
    if not oracle.start(bad.program(role)):
        statement = f"This case has no {oracle.symptom}, so there is nothing to find."
        doubts = [*oracle.doubts()]
        return answer.replace(statement=statement, complete=not doubts, notes=doubts)
    mixer = Mixer(good.side(role), bad.side(role))
    search = Search(mixer, oracle)
    try:
        fix = search.run(bad.program(role))
    except CannotMix as why:
        fix = Mixture()
        search.gaps.append(str(why))
    gaps = [*oracle.doubts(), *search.gaps, *new_code_in_use(fix, mixer.sources, search.diffs[0])]
    notes = [*unmatched_files(mixer.sources), *search.notes, *gaps]
    answer = naming(answer, fix, mixer.sources).replace(notes=notes, links=mixer.links)
    if not (answer.places and (program := mixer.program(fix))):
        return answer
    if rest := oracle.remainder(program):
        outcome = f"fails by little, which rounding can cause. {rest}"
    else:
        outcome = "passes" if isinstance(oracle, Passes) else "gives the same output"
    return answer.replace(
        statement="Checked on the whole input: if the good build's version of this code is used, "
        f"the IUT {outcome}.\nThe search took {count(mixer.links, 'link')}.",
        complete=not gaps,
    )


def _suite(config: Path, request: BisectRequest) -> VectorSuite:
    names = [request.suite] if request.suite else [*Config(config, optional=True).suites]
    if not names and (request.run / RESULTS).exists():
        names = [*filter(None, [suite_file_of(read_record(request.run))])]
    match [suite for suite in map(open_suite, names) if isinstance(suite, VectorSuite)]:
        case [suite]:
            return suite
        case []:
            raise SetupError(
                f"{Config(config).path}: bisect needs a suite of test vectors, such as evs.\n"
                "For a suite file, pass --suite FILE."
            )
    raise SetupError(f"{config} has several suites of test vectors. Choose one with --suite.")


def _find_case(vectors: VectorSet[Any], pattern: str, config: Config, target: str) -> Any:
    """The one case of the vectors that matches. None if no case does."""
    found = [case for case in vectors.cases if case.id == pattern] or [
        case for case in vectors.cases if matches(case.id, pattern)
    ]
    if len(found) > 1:
        raise SetupError(
            f"{pattern} must match one case. It matches {len(found)}, "
            f"such as {found[0].id} and {found[1].id}."
        )
    if found and found[0].role not in config.roles(target):
        key = f"{config.programs_table}.{found[0].role}"
        raise SetupError(f"{found[0].id} needs {key}, which is not set.")
    return next(iter(found), None)


def _extra_vector(
    suite: VectorSuite, request: BisectRequest, run: Callable[[Job], Outcome]
) -> AnyVector:
    if not (vector := suite.extra_vector(request.case, run)):
        raise SetupError(f"{request.case} must match one case. It matches none.")
    if request.failure:
        raise SetupError(f"{request.case} has no limits, so it cannot fail. Leave out --failure.")
    return vector


def _runner(setup: Setup, bad: _Build) -> Runner:
    config, (name,) = setup.config, setup.targets
    folder = Path(setup.resources.enter_context(TemporaryDirectory(prefix="ctrun-bisect-")))

    @cache
    def target_settings() -> TargetSettings:
        """They are complete only with a build, since a sandbox may use the row's image."""
        iut = bad.provisioner.provision(name, config.target(name), config.roles(name))
        return iut.target.settings

    def run(content: bytes, job: Job) -> Outcome:
        path, settings = folder / job.program, target_settings()
        path.write_bytes(content)
        path.chmod(0o755)
        programs = {job.program: load_program(path, f"rows.{bad.row.name}")}
        with closing(make_target(name, settings, programs)) as target:
            target.open(job.disk_budget(settings.file_limit_mib), 1)
            check_started(outcome := target.run(job))
        return outcome

    return run
