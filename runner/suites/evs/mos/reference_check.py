"""Trying the reference chain before the first case.

If it plays nothing, or scores near the floor, all four chains agree whatever the IUT does.
"""

from collections.abc import Callable, Hashable, Sequence
from statistics import fmean

from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.suites.evs.mos.assignment import Trial, trials_of
from ctrun.runner.suites.evs.mos.inputs.recipes import Recipe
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


def check_audio(recipes: Sequence[Recipe]) -> None:
    """An item may have no active level, or meet a silent stretch of its noise."""
    for trial in _covering(trials_of(recipes), _needs):
        trial.recipe.preparation.apply(trial.item)


def check_conditions(
    reference: Reference, recipes: Sequence[Recipe], each_one: bool, threads: int
) -> None:
    """Try a file of each condition, or else of enough to have each encoding, channel and audio.

    The scores go to the cache, so the test does not work them out again.
    """

    def cancel() -> None:
        reference.codec.target.close()
        reference.scorer.close()

    def check(trial: Trial) -> None:
        recipe = trial.recipe
        scores = [_score(reference, trial)]
        if near_the_floor(scores[0]):  # one file may be hard, and the condition still sound
            scores += [_score(reference, Trial(recipe, item)) for item in recipe.items[1:]]
        if problem := near_the_floor(fmean(scores)):
            raise _refusal(recipe.condition.id, problem)

    trials = [Trial(recipe, item) for recipe in recipes for item in recipe.items[:1]]
    chosen = trials if each_one else _covering(trials, _parts)
    for_each_case("checking the MOS-LQO references", check, chosen, threads, cancel)


def _score(reference: Reference, trial: Trial) -> float:
    stimulus = trial.recipe.preparation.apply(trial.item)
    try:
        return reference.score(stimulus, reference.chain_a(trial.recipe, trial.item, stimulus)[1])
    except Unfit as problem:
        raise _refusal(trial.id, str(problem)) from None


def _refusal(place: str, problem: str) -> SetupError:
    return SetupError(f"{place}: {problem}\nCheck evs.mos, and this condition.")


def _covering(trials: Sequence[Trial], traits: Callable[[Trial], set[Hashable]]) -> list[Trial]:
    """Those that have a trait which no earlier one has."""
    seen: set[Hashable] = set()
    chosen = []
    for trial in trials:
        if new := traits(trial) - seen:
            seen |= new
            chosen.append(trial)
    return chosen


def _needs(trial: Trial) -> set[Hashable]:
    preparation = trial.recipe.preparation
    changes_it = preparation.level is not None or preparation.noise
    return {(trial.item, preparation.noise)} if changes_it else set()


def _parts(trial: Trial) -> set[Hashable]:
    recipe, condition = trial.recipe, trial.recipe.condition
    channel = condition.bandwidth.name, condition.erasures, condition.delays
    return {recipe.encoding.sha256, channel, (recipe.preparation, trial.item)}
