"""Trying the reference chain before the first case.

If it plays nothing, or scores near the floor, all four chains agree whatever the IUT does.
"""

from collections.abc import Callable, Hashable, Sequence
from statistics import fmean

from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.suites.evs.mos.assignment import MosCase, mos_cases_of
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe
from ctrun.runner.suites.evs.mos.reference import Reference, Unfit
from ctrun.targets.errors import SetupError

LOWEST_USEFUL_SCORE = 1.2
"""The scale ends at 1, and Table B.7 allows differences of up to 0.14."""


def near_the_floor(score: float) -> str | None:
    """What is wrong with a condition that has this mean score in chain A."""
    if score >= LOWEST_USEFUL_SCORE:
        return None
    return (
        f"the reference chain scores {score:.2f}, near the floor of the scale. "
        "Any IUT would pass such a condition."
    )


def check_audio(recipes: Sequence[ConditionRecipe]) -> None:
    """An item may have no active level, or meet a silent stretch of its noise."""
    for mos_case in _covering(mos_cases_of(recipes), _needs):
        mos_case.recipe.preparation.apply(mos_case.item)


def check_conditions(
    reference: Reference, recipes: Sequence[ConditionRecipe], each_one: bool
) -> None:
    """Try a file of each condition, or else of enough to have each encoding, channel and audio.

    The scores go to the cache, so the test does not work them out again.
    """

    def check(mos_case: MosCase) -> None:
        recipe = mos_case.recipe
        scores = [_score(reference, mos_case)]
        if near_the_floor(scores[0]):  # one file may be hard, and the condition still sound
            scores += [_score(reference, MosCase(recipe, item)) for item in recipe.items[1:]]
        if problem := near_the_floor(fmean(scores)):
            raise _refusal(recipe.condition.id, problem)

    mos_cases = [MosCase(recipe, item) for recipe in recipes for item in recipe.items[:1]]
    chosen = mos_cases if each_one else _covering(mos_cases, _parts)
    title = "checking the MOS-LQO references"
    for_each_case(title, check, chosen, reference.threads, reference.close)


def _score(reference: Reference, mos_case: MosCase) -> float:
    stimulus = mos_case.recipe.preparation.apply(mos_case.item)
    try:
        _, decoded = reference.chain_a(mos_case.recipe, mos_case.item, stimulus)
    except Unfit as problem:
        raise _refusal(mos_case.id, str(problem)) from None
    return reference.score(stimulus, decoded)


def _refusal(place: str, problem: str) -> SetupError:
    return SetupError(f"{place}: {problem}\nCheck evs.mos, and this condition.")


def _covering(
    mos_cases: Sequence[MosCase], traits: Callable[[MosCase], set[Hashable]]
) -> list[MosCase]:
    """Those that have a trait which no earlier one has."""
    seen: set[Hashable] = set()
    chosen = []
    for mos_case in mos_cases:
        if new := traits(mos_case) - seen:
            seen |= new
            chosen.append(mos_case)
    return chosen


def _needs(mos_case: MosCase) -> set[Hashable]:
    preparation = mos_case.recipe.preparation
    changes_it = preparation.level is not None or preparation.noise
    return {(mos_case.item, preparation.noise)} if changes_it else set()


def _parts(mos_case: MosCase) -> set[Hashable]:
    recipe, condition = mos_case.recipe, mos_case.recipe.condition
    channel = condition.bandwidth.name, condition.erasures, condition.delays
    return {recipe.encoding.sha256, channel, (recipe.preparation, mos_case.item)}
