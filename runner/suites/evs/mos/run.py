"""Running the MOS-LQO test on the targets that need it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ctrun.runner.execution.compute.choice import open_compute
from ctrun.runner.execution.engine import Engine, Reuse
from ctrun.runner.execution.suite import Setup
from ctrun.runner.files.disk_cache import DiskCache
from ctrun.runner.results.record import CaseResult, Verdict
from ctrun.runner.suites.evs.annex_b.reference_target import open_reference_target, target_record
from ctrun.runner.suites.evs.annex_b.verdict import MosResult
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.mos.assignment import MosAssignment, mos_cases_of
from ctrun.runner.suites.evs.mos.codec import Codec, budget_for
from ctrun.runner.suites.evs.mos.inputs.stimulus import Preparation
from ctrun.runner.suites.evs.mos.plan import Plan
from ctrun.runner.suites.evs.mos.reference import Reference
from ctrun.runner.suites.evs.mos.reference_check import check_audio, check_conditions
from ctrun.runner.suites.evs.mos.scorer import Scorer
from ctrun.runner.suites.evs.mos.verdict import mos_result
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.text import count, notify
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.files import cache_home
from ctrun.targets.job import DiskBudget
from ctrun.targets.target import Target

_PROBE = Preparation(48000, -26, None, None)


class MosRun:
    def __init__(
        self, setup: Setup, plan: Plan, selection: Selection, scheduler: str | None = None
    ) -> None:
        self._setup = setup
        self._plan = plan
        self._selection = selection
        self._scheduler = scheduler
        self._items = [item for recipe in plan.recipes for item in recipe.items]
        self._stack = ExitStack()
        self._reference: Reference | None = None
        self._scorer_record: dict[str, Any] = {}
        self._target_record: dict[str, str] = {}

    def disk_budget(self, file_limit_mib: int | None) -> DiskBudget:
        return budget_for(self._plan.recipes, file_limit_mib)

    def check(self) -> None:
        """Try the scorer and the reference chain. Raises SetupError if the test could not run."""
        if not self._items:
            return
        check_audio(self._plan.recipes)
        try:
            with self._open_reference() as reference:
                # Check every condition only if the user named the test. A bit-exact build skips it.
                check_conditions(reference, self._plan.recipes, self._selection.names_mos)
        except LabFault:
            self.close()
            raise

    def close(self) -> None:
        self._reference = None
        self._stack.close()

    def for_the_record(self) -> dict[str, Any]:
        return {"scorer": self._scorer_record, **self._plan.for_the_record(), **self._target_record}

    def run(
        self, targets: Mapping[Target, str | None], engine: Engine, resume: bool
    ) -> dict[str, MosResult]:
        """Run the test. `targets` maps each target to its platform in the other tests, if any."""
        try:
            results = self._run(targets, engine, resume)
        except LabFault as fault:
            notify(str(fault))
            results = dict.fromkeys(targets, self._not_run("error", str(fault)))
        except (KeyboardInterrupt, SetupError) as cause:
            engine.stopped_by = cause
            results = dict.fromkeys(targets, self._not_run("incomplete", engine.why_not_run))
        return {target.name: self._conclude(target, results[target]) for target in targets}

    def _conclude(self, target: Target, results: Sequence[CaseResult]) -> MosResult:
        readings = evs_settings(self._setup.config).readings
        found = mos_result(self._plan.recipes, {each.id: each for each in results}, readings)
        test = found.test.replace(
            details=[*(found.test.details or []), *self._describe_scorer(), *self._plan.describe()],
            indicative=self._plan.why_indicative(list(target.programs.values())) or None,
        )
        result = MosResult(test, found.cases)
        return result if self._selection.narrowed else result.for_conformance()

    def _run(
        self, targets: Mapping[Target, str | None], engine: Engine, resume: bool
    ) -> Mapping[Target, Sequence[CaseResult]]:
        if not self._items:
            return {target: [] for target in targets}
        recipes, files = self._plan.recipes, count(len(self._items), "file")
        notify(f"MOS-LQO test: {count(len(recipes), 'condition')}, {files}")
        with self._open_reference() as reference:
            assignments = [
                MosAssignment(target, platform, recipes, reference, self._setup.jobs)
                for target, platform in targets.items()
            ]
            results = engine.run(assignments, Reuse(resume))
        self._scorer_record = {
            **reference.scorer.identity,
            **self._plan.settings.scorer.model_dump(include={"p863_version"}, exclude_none=True),
            "scored": sum(reference.newly_scored),
            "recalled": reference.newly_scored.count(False),
        }
        return {target: results[target.name] for target in targets}

    @contextmanager
    def _open_reference(self) -> Iterator[Reference]:
        """Open the reference chain. Its target is closed afterwards, for the reference decoder."""
        config, jobs = self._setup.config, self._setup.jobs
        target = open_reference_target(config, self._plan.programs, self.disk_budget, jobs)
        with closing(target):
            self._target_record = target_record(target)
            if self._reference is None:
                self._reference = Reference(Codec(target), *self._open_scorer())
            self._reference.codec = Codec(target)
            yield self._reference

    def _open_scorer(self) -> tuple[Scorer, DiskCache]:
        settings, compute = self._plan.settings, open_compute(self._setup.jobs, self._scheduler)
        scorer = Scorer(self._plan.tool, settings.scorer, compute)
        self._stack.callback(scorer.close)
        cache = DiskCache((settings.cache or cache_home()) / "mos.sqlite")
        self._stack.callback(cache.close)
        scorer.open(cache, _PROBE.apply(self._items[0]).original)
        return scorer, cache

    def _not_run(self, verdict: Verdict, reason: str) -> list[CaseResult]:
        cases = mos_cases_of(self._plan.recipes)
        return [CaseResult(id=case.id, verdict=verdict, reason=reason) for case in cases]

    def _describe_scorer(self) -> list[str]:
        if not (scorer := self._scorer_record):
            return []
        declared = f", declared P.863 version {v}" if (v := scorer.get("p863_version")) else ""
        work = f"{count(scorer['scored'], 'new score')}, {scorer['recalled']:,} recalled"
        return [f"Scorer: {scorer['name']}{declared} ({work})"]
