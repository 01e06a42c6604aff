"""`--twin`: the steps that follow the standard's own tests. They change no verdict."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Generic, cast

from ctrun.runner.execution.audit import program_record
from ctrun.runner.execution.engine import Reuse
from ctrun.runner.execution.suite import Run, Summary
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.results.journal import JudgedCase
from ctrun.runner.results.record import (
    IN_ANOTHER_SHARD,
    CaseResult,
    CaseVerdict,
    TargetResult,
    TwinResult,
)
from ctrun.runner.vectors.assignment import shared_inputs
from ctrun.runner.vectors.cases.case import C, Vector
from ctrun.runner.vectors.twin.build import Pair
from ctrun.runner.vectors.twin.cache import CachedTwin, trim_cache
from ctrun.runner.vectors.twin.codec import (
    Extra,
    FailureSize,
    Files,
    TwinCodec,
    TwinFailed,
    vector_of,
)
from ctrun.runner.vectors.twin.comparison import compared
from ctrun.runner.vectors.twin.extra import extra_result, iut_step
from ctrun.runner.vectors.twin.sentences import Compared, Findings
from ctrun.runner.vectors.twin.steps import Step, Steps
from ctrun.targets.errors import SetupError

_ONLY_EXTRAS = "Only extra cases ran. They give no verdict."


def add_twins(run: Run, summary: Summary, pairs: Sequence[Pair], codec: TwinCodec[C]) -> Summary:
    """Compare each target's IUT with its twin. A board has one lock, so they take turns."""
    both = zip(pairs, summary.targets, strict=True)
    targets = [_Comparison(run, codec, pair, judged) for pair, judged in both]

    def run_round(assignments: Sequence[Steps], reuse: Reuse) -> None:
        results = run.engine.run([each for each in assignments if each.cases], reuse)
        for target, assignment in zip(targets, assignments, strict=True):
            target.steps |= {step.id: step for step in results.get(assignment.name, [])}

    with closing(codec.exact_judge):
        try:
            run_round([each.twin_steps() for each in targets], Reuse(False))
            run_round([each.iut_steps() for each in targets], Reuse(run.resume, needs_outputs=True))
        except (SetupError, KeyboardInterrupt) as cause:  # the verdict is still written
            run.engine.stopped_by = cause
    trim_cache()
    return replace(summary, targets=[each.conclude() for each in targets])


class _Comparison(Generic[C]):
    """One target's IUT and its twin."""

    def __init__(self, run: Run, codec: TwinCodec[C], pair: Pair, judged: TargetResult) -> None:
        self.run, self.codec, self.pair, self.judged = run, codec, pair, judged
        self.twin = CachedTwin(pair.twin.target)
        self.cases = {case.id: case for case in codec.vectors.cases}
        self.finished = [c for c in judged.cases if c.id in self.cases and c.vector_sha256]
        self.shared = shared_inputs([self.cases[result.id] for result in self.finished])
        self.steps: dict[str, CaseResult] = {}
        """The last step of each case. If it has no `twin`, its `reason` says why.

        For a failure that the twin shares, `reason` is its `FailureSize`.
        """
        assert pair.twin.build
        made_by = {"source_sha256", "command", "compiler", "compile_flags", "link_flags"}
        self.key = fingerprint(pair.twin.build.model_dump(include=made_by))

    def twin_steps(self) -> Steps:
        steps, earlier = list(self._twin_steps()), self.pair.iut.target.identity
        return Steps(
            f"{self.pair.name} (twin)", self.twin.target, steps, earlier, self.run.jobs, self.key
        )

    def iut_steps(self) -> Steps:
        iut = self.pair.iut.again()
        ready = (extra for extra in self.pair.extras if self.steps[extra.id].verdict == "pass")
        steps = [iut_step(extra, iut, self.twin, self.codec) for extra in ready]
        return Steps(
            self.pair.name, iut.target, steps, self.twin.target.identity, self.run.jobs, self.key
        )

    def conclude(self) -> TargetResult:
        judged, pair, twin = self.judged, self.pair, self.pair.twin
        cases = [self._with_twin(c) if c.id in self.cases else c for c in judged.cases]
        own = [each for each in pair.extras if self._last_step(each.id).reason != IN_ANOTHER_SHARD]
        extras = [extra_result(extra, self._last_step(extra.id)) for extra in own]
        shared = (case.id for case in cases if case.verdict == "fail" and case.twin == "same")
        findings = Findings(
            pair,
            [
                Compared(result, case.role, partial(self.codec.traits, case))
                for result in cases
                if (case := self.cases.get(result.id)) and result.reason != IN_ANOTHER_SHARD
            ],
            [Compared(r, e.role, e.traits) for r, e in zip(extras, own, strict=True)],
            sum(case.role in pair.roles for case in self.cases.values()),
            {name: cast(FailureSize, self.steps[name].reason) for name in shared},
            self.run.config.path,
            self.codec.bisect_options,
        )
        assert twin.build
        programs = {role: program_record(each) for role, each in twin.target.programs.items()}
        return judged.replace(
            cases=cases,
            statement=_ONLY_EXTRAS if extras and not cases else judged.statement,
            twin=TwinResult(summary=findings.sentences(), build=twin.build, programs=programs),
            extra_cases=extras or None,
        )

    def _with_twin(self, result: CaseResult) -> CaseResult:
        if not result.vector_sha256:
            return result.replace(twin_reason="the IUT has no result")
        step = self._last_step(result.id)
        return result.replace(
            twin=step.twin, twin_reason=step.twin_reason, twin_difference=step.twin_difference
        )

    def _last_step(self, case_id: str) -> CaseResult:
        step = self.steps.get(case_id) or CaseResult(id=case_id, verdict="incomplete")
        reason = f"a lab fault: {step.reason}" if step.verdict == "error" else step.reason
        return step if step.twin else step.replace(twin_reason=reason or "the run was stopped")

    def _twin_steps(self) -> Iterator[Step]:
        def step(
            name: str, role: str, size: C | Extra, work: Callable[[], CaseResult | None]
        ) -> Step:
            budget = size.disk_budget(self.twin.target.settings.file_limit_mib)
            take = partial(_take, name, work)
            return Step(name, role, size.seconds, budget, lambda: ("", take), group=size.id)

        for result in self.finished:
            case = self.cases[result.id]
            yield step(case.id, case.role, case, partial(self._compare, result))
        for extra in self.pair.extras:
            if extra.role == "decoder" and self.twin.target.flashes_between_programs:
                yield step(f"{extra.id} (input)", "encoder", extra, partial(self._encode, extra))
            yield step(extra.id, extra.role, extra, partial(self._make, extra))

    def _encode(self, extra: Extra) -> None:
        self.twin.outputs(extra.encoding())

    def _make(self, extra: Extra) -> None:
        vector_of(extra, self.twin.outputs)

    def _compare(self, result: CaseResult) -> CaseResult:
        case = self.cases[result.id]
        vector = self.codec.vectors.load(case)
        twin = self.twin.digest(vector, self.shared, self.codec.delay(case))
        outputs = self._outputs(result, vector)
        if not (outputs or result.ended_badly):
            return CaseResult(id=case.id, verdict="incomplete", reason="the IUT's output is lost")
        result = compared(result, vector, outputs, twin, self.codec)
        if result.verdict == "fail" and result.twin == "same":
            output = outputs[case.outputs[0].name]
            result = result.replace(reason=self.codec.failure_size(vector, output, result))
        verdict: CaseVerdict = "pass" if result.twin == "same" else "fail"  # for the progress line
        return result.replace(verdict=verdict)

    def _outputs(self, result: CaseResult, vector: Vector[C]) -> Files:
        """The IUT's outputs, or none. The run folder keeps those that are not bit-exact."""
        if result.verdict == "bit-exact" and not vector.hashes:
            return vector.references
        folder, wanted = self.run.folder.outputs_of(self.pair.name), vector.case.outputs
        with suppress(OSError):
            outputs = {output.name: (folder / output.path).read_bytes() for output in wanted}
            return outputs if sha256(outputs[wanted[0].name]) == result.output_sha256 else {}
        return {}


def _take(name: str, work: Callable[[], CaseResult | None]) -> JudgedCase:
    try:
        result = work() or CaseResult(id=name, verdict="pass")
    except TwinFailed as failure:
        result = CaseResult(id=name, verdict="incomplete", reason=str(failure))
    return JudgedCase(result, {}, reusable=False)  # the twin has a cache of its own
