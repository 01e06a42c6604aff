"""The results of each condition and of the MOS-LQO test, made from the files' scores."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

from ctrun.runner.results.record import CaseResult, TestResult, worst
from ctrun.runner.suites.evs.annex_b.verdict import MOS_TEST, MosResult
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.mos.assignment import MosCase
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe
from ctrun.runner.suites.evs.mos.reference_check import low_score_problem
from ctrun.runner.suites.evs.mos.table_b7 import ConditionScores, table_b7
from ctrun.runner.text import count

_WORST_NAMED = 5
_MISSING_NAMED = 3


def mos_result(
    recipes: Sequence[ConditionRecipe], mos_cases: Mapping[str, CaseResult], readings: Readings
) -> MosResult:
    cases = [_condition_result(recipe, mos_cases, readings) for recipe in recipes]
    scored = [
        ConditionScores(recipe.condition.bandwidth.name, case.scores)
        for recipe, case in zip(recipes, cases, strict=True)
        if case.scores
    ]
    verdict = worst(case.verdict for case in cases)
    conditions = count(len(cases), "condition")
    figures = []
    if len(scored) < len(cases):  # statistics over the rest would look better than they are
        summary = f"{len(cases) - len(scored):,} of {conditions} without a score"
    else:
        figures = list(table_b7(scored, readings))
        over = sum(not figure.holds for figure in figures)
        verdict = "fail" if over else verdict
        share = f"{over} of {len(figures)} figures not" if over else "all figures"
        summary = f"{conditions}: {share} below the limits of Table B.7"
    test = TestResult(
        name=MOS_TEST, verdict=verdict, summary=summary, figures=figures, details=_worst(cases)
    )
    return MosResult(test, cases)


def _condition_result(
    recipe: ConditionRecipe, mos_cases: Mapping[str, CaseResult], readings: Readings
) -> CaseResult:
    condition = recipe.condition
    if missing := recipe.missing:
        more = f" and {len(missing) - _MISSING_NAMED} more" * (len(missing) > _MISSING_NAMED)
        reason = f"missing: {', '.join(missing[:_MISSING_NAMED])}{more}"
        return CaseResult(id=condition.id, verdict="incomplete", reason=reason)
    files = {item.name: mos_cases[MosCase(recipe, item).id] for item in recipe.items}
    faults = [fault for each in files.values() for fault in each.lab_faults or []]
    result = partial(CaseResult, id=condition.id, lab_faults=faults or None)
    if (verdict := worst(each.verdict for each in files.values())) != "pass":
        name, first = next(each for each in files.items() if each[1].verdict == verdict)
        cause = f"{name}: {first.reason}" if verdict == "fail" else first.reason
        return result(verdict=verdict, reason=cause, log=first.log)
    scores = {name: each.scores or {} for name, each in files.items()}
    chains = next(iter(scores.values()))
    means = {chain: fmean(each[chain] for each in scores.values()) for chain in chains}
    if problem := low_score_problem(means["A"]):
        return result(verdict="incomplete", reason=problem)
    figures = ConditionScores(condition.bandwidth.name, means).maximum_figures(readings)
    lowest = max(scores, key=lambda name: scores[name]["A"] - min(scores[name].values()))
    differences = ", ".join(f"{figure.name} {figure.value:+.4f}" for figure in figures)
    return result(
        verdict="pass" if all(figure.holds for figure in figures) else "fail",
        reason=f"A {means['A']:.3f}, {differences}; worst file {lowest}",
        scores=means,
        figures=figures,
    )


def _worst(cases: Sequence[CaseResult]) -> list[str]:
    """Describe the conditions whose differences are largest, relative to their limits."""
    scored = [case for case in cases if case.figures]
    scored.sort(key=lambda case: -max(f.value / f.limit for f in case.figures or []))
    return [f"Worst {n}: {c.id}  {c.reason}" for n, c in enumerate(scored[:_WORST_NAMED], 1)]
