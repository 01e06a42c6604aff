"""Running the test on the targets that need it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute.choice import open_compute
from ctrun.runner.execution.engine import Engine, Reuse
from ctrun.runner.files.disk_cache import DiskCache
from ctrun.runner.results.record import CaseResult, Verdict
from ctrun.runner.suites.evs.annex_b.reference_target import open_reference_target, where_it_ran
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
        self,
        config: Config,
        plan: Plan,
        selection: Selection,
        jobs: int | None,
        scheduler: str | None,
    ) -> None:
        self.plan = plan
        self.scorer: dict[str, Any] = {}
        """For the record."""
        self.scorer_name = ""
        self._config = config
        self._selection = selection
        self._jobs = jobs
        self._scheduler = scheduler
        self._items = [item for recipe in plan.recipes for item in recipe.items]
        self._stack = ExitStack()
        self._reference: Reference | None = None
        self._width = 0
        self._place: dict[str, str] = {}

    def disk_budget(self, file_limit_mib: int | None) -> DiskBudget:
        return budget_for(self.plan.recipes, file_limit_mib)

    def check(self) -> None:
        """Try the scorer and the reference chain. Raises SetupError if the test could not run."""
        if not self._items:
            return
        check_audio(self.plan.recipes)
        try:
            with self._open_reference() as reference:
                # Unless the test is asked for by name, a bit-exact build will not take it.
                each_one = self._selection.names_mos
                check_conditions(reference, self.plan.recipes, each_one, self._width)
        except LabFault:
            self.close()
            raise

    def close(self) -> None:
        self._reference = None
        self._stack.close()

    def for_the_record(self) -> dict[str, Any]:
        return {"scorer": self.scorer, **self.plan.for_the_record(), **self._place}

    def run(
        self, targets: Mapping[Target, str | None], engine: Engine, resume: bool
    ) -> dict[str, MosResult]:
        """Each target comes with the platform that it had in the other tests, if it took any."""
        try:
            results = self._run(targets, engine, resume)
        except LabFault as fault:
            notify(str(fault))
            results = self._none(targets, "error", str(fault))
        except (KeyboardInterrupt, SetupError) as cause:
            engine.stopped_by = cause
            results = self._none(targets, "incomplete", engine.why_not_run)
        return {target.name: self._conclude(target, results[target.name]) for target in targets}

    def _conclude(self, target: Target, results: Sequence[CaseResult]) -> MosResult:
        readings = evs_settings(self._config).readings
        found = mos_result(self.plan.recipes, {each.id: each for each in results}, readings)
        test = found.test.replace(
            details=[*(found.test.details or []), *self._describe_scorer(), *self.plan.describe()],
            indicative=self.plan.why_indicative(list(target.programs.values())) or None,
        )
        result = MosResult(test, found.cases)
        return result if self._selection.narrowed else result.towards_conformance()

    def _run(
        self, targets: Mapping[Target, str | None], engine: Engine, resume: bool
    ) -> Mapping[str, Sequence[CaseResult]]:
        plan, settings, items = self.plan, self.plan.settings, self._items
        if not items:
            return {target.name: [] for target in targets}
        notify(
            f"MOS-LQO test: {count(len(plan.recipes), 'condition')}, {count(len(items), 'file')}"
        )
        with self._open_reference() as reference:
            assignments = [
                MosAssignment(target, platform, plan.recipes, reference, self._jobs, self._width)
                for target, platform in targets.items()
            ]
            results = engine.run(assignments, Reuse(resume))
        self.scorer = {
            **reference.scorer.identity,
            **settings.scorer.model_dump(include={"p863_version"}, exclude_none=True),
            "scored": sum(reference.wanted),
            "recalled": reference.wanted.count(False),
        }
        return results

    @contextmanager
    def _open_reference(self) -> Iterator[Reference]:
        """The scorer stays open. The target does not, since the reference decoder may need it."""
        target = open_reference_target(
            self._config, self.plan.programs, self.disk_budget, self._jobs
        )
        with closing(target):
            self._place = where_it_ran(target)
            if self._reference is None:
                self._reference = Reference(Codec(target), *self._open_scorer())
            self._reference.codec = Codec(target)
            self._width = self._reference.scorer.width + target.lanes
            yield self._reference

    def _open_scorer(self) -> tuple[Scorer, DiskCache]:
        settings, compute = self.plan.settings, open_compute(self._jobs, self._scheduler)
        scorer = Scorer(self.plan.tool, settings.scorer, compute)
        self._stack.callback(scorer.close)
        cache = DiskCache((settings.cache or cache_home()) / "mos.sqlite")
        self._stack.callback(cache.close)
        scorer.open(cache, _PROBE.apply(self._items[0]).original)
        self.scorer_name = scorer.identity["name"]
        return scorer, cache

    def _none(
        self, targets: Iterable[Target], verdict: Verdict, reason: str
    ) -> dict[str, list[CaseResult]]:
        cases = mos_cases_of(self.plan.recipes)
        results = [CaseResult(id=case.id, verdict=verdict, reason=reason) for case in cases]
        return {target.name: results for target in targets}

    def _describe_scorer(self) -> list[str]:
        if not (scorer := self.scorer):
            return []
        declared = f", declared P.863 version {v}" if (v := scorer.get("p863_version")) else ""
        work = f"{count(scorer['scored'], 'new score')}, {scorer['recalled']:,} recalled"
        return [f"Scorer: {scorer['name']}{declared} ({work})"]
