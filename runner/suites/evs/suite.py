"""The EVS suite: the steps of a run, from the package to each target's verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute.local import Compute, host_jobs
from ctrun.runner.execution.engine import Reuse
from ctrun.runner.execution.provision import Provisioner, SourceTree
from ctrun.runner.execution.suite import Checks, Run, Setup, Summary
from ctrun.runner.reports.files import Reports
from ctrun.runner.reports.statement import statement_html
from ctrun.runner.results.run_folder import STATEMENT
from ctrun.runner.suites.evs.annex_b.verdict import needs_mos, suite_tests
from ctrun.runner.suites.evs.config.reference_source import reference_tree
from ctrun.runner.suites.evs.config.settings import EvsSettings, evs_settings
from ctrun.runner.suites.evs.doctor import Doctor
from ctrun.runner.suites.evs.judge import EvsJudge
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector
from ctrun.runner.suites.evs.package.origin import origin_of
from ctrun.runner.suites.evs.package.package import Package, open_package, vectors_path
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.suites.evs.preflight import (
    checked_judge,
    checked_mos_run,
    mos_plan,
    warn_of_wrong_arithmetic,
)
from ctrun.runner.suites.evs.smoke import smoke_selection
from ctrun.runner.suites.evs.statement import evs_basis
from ctrun.runner.suites.evs.summary import FinishedRun, TargetRun
from ctrun.runner.suites.evs.twin import MOST_EXTRA_CASES, EvsTwinCodec, extra_cases, with_encoder
from ctrun.runner.text import notify
from ctrun.runner.vectors.assignment import VectorAssignment
from ctrun.runner.vectors.cases.case import VectorSet
from ctrun.runner.vectors.cases.outputs_folder import OutputsFolder
from ctrun.runner.vectors.suite import VectorSuite
from ctrun.runner.vectors.twin.build import build_twins, check_twin_rows
from ctrun.runner.vectors.twin.codec import uncached_vector
from ctrun.runner.vectors.twin.run import add_twins
from ctrun.targets.errors import SetupError
from ctrun.targets.job import Job, Outcome
from ctrun.targets.settings import ROLES


@dataclass(frozen=True)
class EvsSuite(VectorSuite):
    name = "evs"
    standard = "3GPP TS 26.444"
    settings = EvsSettings
    reports: ClassVar[Reports] = {STATEMENT: partial(statement_html, basis_of=evs_basis)}

    tests: Sequence[str] = ()
    smoke: bool = False
    outputs: Path | None = None
    corridor: Path | None = None
    keep_all: bool = False
    twin: bool = False
    extra: int = 0

    def open_vectors(self, path: Path, config: Config) -> Package:
        return Package(path, evs_settings(config).links_into)

    def vectors_path(self, config: Config) -> Path:
        return vectors_path(config)

    def open_judge(
        self,
        setup: Setup,
        vectors: VectorSet[EvsCase],
        cases: Sequence[EvsCase],
        corridor: Path | None = None,
    ) -> EvsJudge:
        assert isinstance(vectors, Package)
        return checked_judge(setup, corridor, vectors, cases)

    def reference_tree(self, config: Config, for_extras: bool = False) -> SourceTree:
        if not (tree := reference_tree(config)):
            raise SetupError(
                f"{config.path}: evs.reference_source is missing.\n"
                "Set it to the folder of 3GPP's reference code."
            )
        return with_encoder(tree) if for_extras else tree

    def extra_vector(self, case_id: str, run: Callable[[Job], Outcome]) -> EvsVector | None:
        from ctrun.runner.suites.evs.extra.recipe import recipe_with_id  # it loads NumPy

        return uncached_vector(recipe, run) if (recipe := recipe_with_id(case_id)) else None

    def checks(self, setup: Setup) -> Checks:
        return Doctor(setup).checks()

    def run(self, run: Run) -> Summary:
        config = run.config
        selection = Selection.parse(self.tests, run.globs, run.failed_ids, run.skip)
        targets = [TargetRun(n, self._roles(config, n)) for n in config.target_names(run.targets)]
        tree = self._twin_tree(config, selection, [each.name for each in targets])
        package = None if selection.only_mos else run.resources.enter_context(open_package(config))
        if self.smoke:
            selection = smoke_selection(selection, package)
        no_mos = self._why_mos_is_impossible(config)
        plan = None if no_mos else mos_plan(run, selection)
        conditions = [condition.id for condition in plan.conditions] if plan else []
        listed = package.cases if package else []
        extras = {each.name: extra_cases(self.extra, selection, each.roles) for each in targets}
        other_ids = [*conditions, *(extra.id for picked in extras.values() for extra in picked)]
        cases = {each.name: selection.pick(listed, each.roles, other_ids) for each in targets}
        if plan and not plan.recipes:
            cause = "--skip leaves" if selection.skip else "-k matches"
            raise SetupError(f"{cause} no condition. An id looks like {conditions[0]}.")
        if selection.ids is not None and not (plan or any(cases.values())):
            raise SetupError("None of the cases that failed is in the package and the selection.")
        with Provisioner(config, run.jobs) as provisioner:
            for target in [] if self.outputs else targets:
                wanted = {case.role for case in cases[target.name]}
                wanted |= {extra.role for extra in extras[target.name]}
                roles = target.roles if plan else wanted
                settings = config.target(target.name)
                target.provisioned.append(provisioner.provision(target.name, settings, roles))
        iuts = [iut for target in targets for iut in target.provisioned]
        pairs = build_twins(config, run.jobs, tree, iuts, extras) if tree else []
        outputs = _outputs_folder(run, self.outputs, package) if self.outputs and package else None
        origin = origin_of(package) if package else None
        warn_of_wrong_arithmetic(config, origin, targets)
        # Check now for everything that can stop the run, and not after a day on a board.
        chosen = list({case.id: case for picked in cases.values() for case in picked}.values())
        unreadable = check_cases(package, chosen, host_jobs(run.jobs)) if package else set()
        mos = checked_mos_run(run, plan, selection) if plan else None
        judge = checked_judge(run, self.corridor, package, chosen, run.scheduler)
        assignments = [
            VectorAssignment(
                name=target.name,
                # Unreadable bitstreams run first, because a failure there stops the run.
                cases=sorted(cases[target.name], key=lambda case: case.id not in unreadable),
                source=outputs or target.provisioned[0].target,
                vectors=package,
                judge=judge,
                jobs=run.jobs,
                keep_all=self.keep_all,
                later_budget=mos.disk_budget if mos else None,
            )
            for target in targets
            if package
        ]
        reuse = Reuse(run.resume, needs_outputs=self.keep_all or self.twin, needs_ending=self.twin)
        results = run.engine.run(assignments, reuse)
        for target in targets:
            by_id = {result.id: result for result in results.get(target.name, [])}
            target.cases = [by_id[case.id] for case in cases[target.name]]
            target.mos = no_mos or _why_mos_is_skipped(run, selection, target)
        # A shard cannot know whether the cases of the other shards need the MOS-LQO test.
        may_need = bool(run.scope.shard and mos)
        due = [t for t in targets if not t.mos and (may_need or needs_mos(t.cases, selection))]
        if due:
            assert mos
            if not any(needs_mos(target.cases, selection) for target in due):
                notify("Another shard may not be bit-exact, so this one runs the MOS-LQO test too.")
            scored = mos.run(dict(map(TargetRun.provision_again, due)), run.engine, run.resume)
            for target in due:
                target.mos = scored[target.name]
        finished = FinishedRun(config, selection, self.outputs, package, origin, judge)
        summary = finished.summary(targets, {"mos": mos.for_the_record()} if mos and due else {})
        if not (pairs and package):
            return summary
        exact_judge = EvsJudge(Compute(run.jobs), True, judge.readings, None, None)
        return add_twins(run, summary, pairs, EvsTwinCodec(package, exact_judge))

    def _twin_tree(
        self, config: Config, selection: Selection, targets: Sequence[str]
    ) -> SourceTree | None:
        """Check all that --twin needs, before any build takes time."""
        if not 0 <= self.extra <= MOST_EXTRA_CASES:
            raise SetupError(f"--extra takes a number from 0 to {MOST_EXTRA_CASES:,}.")
        if not self.twin:
            if self.extra:
                raise SetupError("--extra needs --twin, which makes the expected outputs.")
            return None
        if self.outputs:
            raise SetupError("--twin needs a target to run on, and --outputs runs none.")
        if selection.only_mos:
            raise SetupError("--twin compares the vector cases, and --test mos has none.")
        tree = self.reference_tree(config, for_extras=bool(self.extra))
        check_twin_rows(config, targets, tree)
        return tree

    def _why_mos_is_impossible(self, config: Config) -> str | None:
        if self.outputs:
            return "it needs the programs, and --outputs has only their files"
        if config.implementation.arithmetic == "fixed":
            return "it is for floating-point implementations"
        return None if evs_settings(config).mos else "evs.mos is not in the config"

    def _roles(self, config: Config, target: str) -> Sequence[str]:
        """With --outputs and no program in the config, the outputs of both roles are judged."""
        if self.outputs and not any(config.program(target, role) for role in ROLES):
            return ROLES
        return config.roles(target)


def _outputs_folder(run: Run, outputs: Path, package: Package) -> OutputsFolder:
    if len(run.targets) > 1:
        raise SetupError("--outputs runs no target, so it takes at most one --target.")
    run.folder.check_outside(outputs)
    return OutputsFolder(outputs, package.cases)


def _why_mos_is_skipped(run: Run, selection: Selection, target: TargetRun) -> str:
    """Why the MOS-LQO test should not run on a target, or an empty string."""
    if run.engine.stopped_by:
        return "the run was stopped"
    tests = suite_tests(target.cases, evs_settings(run.config).readings)
    if not selection.narrowed and any(test.verdict == "fail" for test in tests):
        return "another test has already failed; --test mos runs it anyway"
    return ""
