"""Running the test on the targets that need it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

from ctrun.runner.compute import Compute, host_jobs, open_compute
from ctrun.runner.engine import Engine
from ctrun.runner.memo import Memo
from ctrun.runner.record import NOT_RUN, CaseResult, Verdict
from ctrun.runner.run_folder import RunFolder
from ctrun.runner.suites.evs.audit import TargetRun
from ctrun.runner.suites.evs.mos.assignment import MosAssignment, Trial, trials_of
from ctrun.runner.suites.evs.mos.codec import Codec
from ctrun.runner.suites.evs.mos.plan import Plan
from ctrun.runner.suites.evs.mos.reference import Reference
from ctrun.runner.suites.evs.mos.scorer import Scorer
from ctrun.runner.suites.evs.mos.stimulus import Preparation
from ctrun.runner.suites.evs.mos.verdict import mos_result
from ctrun.runner.suites.evs.settings import Readings
from ctrun.runner.text import count, tell
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.files import cache_home
from ctrun.targets.local import LocalTarget
from ctrun.targets.settings import LocalSettings

_PROBE = Preparation(48000, -26, None, None)


@dataclass
class MosRun:
    plan: Plan
    readings: Readings
    narrowed: bool
    jobs: int | None
    scheduler: str | None
    interrupted: bool = False
    stopped_by: SetupError | None = None
    scorer: dict[str, Any] = field(default_factory=dict)
    """For the record."""

    def run(self, targets: Sequence[TargetRun], folder: RunFolder, resume: bool) -> None:
        """Gives each target its `mos`."""
        try:
            results = self._run(targets, folder, resume)
        except LabFault as fault:
            tell(str(fault))
            results = self._none(targets, "error", str(fault))
        except KeyboardInterrupt:
            self.interrupted = True
            results = self._none(targets, "incomplete", f"{NOT_RUN}interrupted")
        except SetupError as error:
            self.stopped_by = error
            results = self._none(targets, "incomplete", f"{NOT_RUN}stopped by a set-up error")
        for target in targets:
            trials = {result.id: result for result in results[target.name]}
            target.mos = mos_result(self.plan.recipes, trials, self.readings)
            test = target.mos.test
            test.details = [*(test.details or []), *self._describe_scorer(), *self.plan.describe()]
            programs = target.provisioned[0].target.programs.values()
            test.indicative = self.plan.why_indicative(programs) or None
            if not self.narrowed:
                target.mos.count_towards_conformance()

    def _run(
        self, targets: Sequence[TargetRun], folder: RunFolder, resume: bool
    ) -> Mapping[str, Sequence[CaseResult]]:
        plan, settings = self.plan, self.plan.settings
        if not (items := [item for recipe in plan.recipes for item in recipe.items]):
            return {target.name: [] for target in targets}
        tell(f"MOS-LQO test: {count(len(plan.recipes), 'condition')}, {count(len(items), 'file')}")
        with ExitStack() as stack:
            compute = open_compute(self.jobs, self.scheduler)
            scorer, memo = _open_scorer(plan, compute, stack)
            fixed = LocalTarget("the fixed-point reference", LocalSettings(), plan.programs)
            reference = Reference(Codec(stack.enter_context(closing(fixed))), scorer, memo)
            reference.codec.open(plan.recipes, host_jobs(self.jobs))
            assignments = []
            for target in targets:
                earlier = target.provisioned[0].target.identity
                target.provisioned.append(again := target.provisioned[0].again())
                platform, width = earlier.platform if earlier else None, compute.width + fixed.lanes
                assignments.append(
                    MosAssignment(again.target, platform, plan.recipes, reference, self.jobs, width)
                )
            engine: Engine[Trial] = Engine(assignments, folder)
            engine.run(resume)
        self.interrupted, self.stopped_by = engine.interrupted, engine.stopped_by
        self.scorer = {
            **scorer.identity,
            **settings.scorer.model_dump(include={"p863_version"}, exclude_none=True),
            "scored": sum(reference.wanted),
            "recalled": reference.wanted.count(False),
        }
        return {assignment.name: engine.results(assignment) for assignment in assignments}

    def _none(
        self, targets: Sequence[TargetRun], verdict: Verdict, reason: str
    ) -> dict[str, list[CaseResult]]:
        trials = trials_of(self.plan.recipes)
        results = [CaseResult(id=trial.id, verdict=verdict, reason=reason) for trial in trials]
        return {target.name: results for target in targets}

    def _describe_scorer(self) -> list[str]:
        if not (scorer := self.scorer):
            return []
        declared = f", declared P.863 version {v}" if (v := scorer.get("p863_version")) else ""
        work = f"{count(scorer['scored'], 'new score')}, {scorer['recalled']:,} recalled"
        return [f"Scorer: {scorer['name']}{declared} ({work})"]


def try_scorer(plan: Plan) -> str:
    """Returns its name, once it has shown that it works."""
    with ExitStack() as stack:
        return _open_scorer(plan, Compute(1), stack)[0].identity["name"]


def _open_scorer(plan: Plan, compute: Compute, stack: ExitStack) -> tuple[Scorer, Memo]:
    scorer = stack.enter_context(closing(Scorer(plan.tool, plan.settings.scorer, compute)))
    memo = stack.enter_context(closing(Memo((plan.settings.cache or cache_home()) / "mos.sqlite")))
    sample = next(item for recipe in plan.recipes for item in recipe.items)
    scorer.open(memo, _PROBE.apply(sample).original)
    return scorer, memo
