"""Checking the reference chain before the first case.

If it gives silence or scores near the bottom of the scale, any IUT would pass.
"""

from collections.abc import Callable, Hashable, Sequence
from statistics import fmean

from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.suites.evs.mos.assignment import MosCase, mos_cases_of
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe
from ctrun.runner.suites.evs.mos.reference import Reference, UnusableCondition
from ctrun.targets.errors import SetupError

LOWEST_USEFUL_SCORE = 1.2
"""The scale ends at 1, and Table B.7 allows differences of up to 0.14."""


def low_score_problem(score: float) -> str | None:
    """Say why a condition is unusable, if its mean score in chain A is too low."""
    if score >= LOWEST_USEFUL_SCORE:
        return None
    return (
        f"the reference chain scores {score:.2f}, near the floor of the scale. "
        "Any IUT would pass such a condition."
    )


def check_audio(recipes: Sequence[ConditionRecipe]) -> None:
    """Raise SetupError if an item has no active level, or its segment of noise is silent."""
    for mos_case in _covering(mos_cases_of(recipes), _audio_traits):
        mos_case.recipe.preparation.apply(mos_case.item)


def check_conditions(
    reference: Reference, recipes: Sequence[ConditionRecipe], every_condition: bool
) -> None:
    """Score one file of every condition, or of enough to cover each encoding, channel and item.

    The scores are cached, so the test does not compute them again.
    """

    def check(mos_case: MosCase) -> None:
        recipe = mos_case.recipe
        scores = [_score(reference, mos_case)]
        if low_score_problem(scores[0]):  # one low score may come from a difficult file
            scores += [_score(reference, MosCase(recipe, item)) for item in recipe.items[1:]]
        if problem := low_score_problem(fmean(scores)):
            raise _refusal(recipe.condition.id, problem)

    mos_cases = [MosCase(recipe, item) for recipe in recipes for item in recipe.items[:1]]
    chosen = mos_cases if every_condition else _covering(mos_cases, _chain_traits)
    title = "checking the MOS-LQO references"
    for_each_case(title, check, chosen, reference.threads, reference.close)


def _score(reference: Reference, mos_case: MosCase) -> float:
    stimulus = mos_case.recipe.preparation.apply(mos_case.item)
    try:
        _, decoded = reference.chain_a(mos_case.recipe, mos_case.item, stimulus)
    except UnusableCondition as problem:
        raise _refusal(mos_case.id, str(problem)) from None
    return reference.score(stimulus, decoded)


def _refusal(place: str, problem: str) -> SetupError:
    return SetupError(f"{place}: {problem}\nCheck evs.mos, and this condition.")


def _covering(
    mos_cases: Sequence[MosCase], traits: Callable[[MosCase], set[Hashable]]
) -> list[MosCase]:
    """Keep each case that has a trait which no earlier case has."""
    seen: set[Hashable] = set()
    chosen = []
    for mos_case in mos_cases:
        if new := traits(mos_case) - seen:
            seen |= new
            chosen.append(mos_case)
    return chosen


def _audio_traits(mos_case: MosCase) -> set[Hashable]:
    preparation = mos_case.recipe.preparation
    changes_it = preparation.level is not None or preparation.noise
    return {(mos_case.item, preparation.noise)} if changes_it else set()


def _chain_traits(mos_case: MosCase) -> set[Hashable]:
    recipe, condition = mos_case.recipe, mos_case.recipe.condition
    channel = condition.bandwidth.name, condition.erasures, condition.delays
    return {recipe.encoding.sha256, channel, (recipe.preparation, mos_case.item)}
