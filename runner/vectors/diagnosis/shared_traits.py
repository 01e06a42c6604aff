"""What a target's failures have in common."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, permutations
from math import comb

from ctrun.runner.results.record import CaseResult
from ctrun.runner.text import count

_MOST_TRAITS = 3
_MOST_CAUSES = 4
_CHOICES_OF_A_TRAIT = 5
_BY_CHANCE = 0.15


def in_common(
    role: str, cases: Sequence[CaseResult], traits: Callable[[str], set[str]]
) -> list[str]:
    """Say what the failures of one role share. `traits` takes a case's id."""
    found = list(_shared_traits(role, cases, traits))
    if causes := Counter(c.partition(":")[0] for each in cases for c in each.diagnosis or []):
        listed = (f"{cause} ({times:,})" for cause, times in causes.most_common(_MOST_CAUSES))
        found.append(f"Seen in {role} cases: {'; '.join(listed)}.")
    return found


def _shared_traits(
    role: str, cases: Sequence[CaseResult], traits: Callable[[str], set[str]]
) -> Iterator[str]:
    failed = [case.id for case in cases if case.verdict == "fail"]
    passed = [case.id for case in cases if case.verdict in ("pass", "bit-exact")]
    if len(failed) < 2:
        return
    unjudged = len(cases) - len(failed) - len(passed)
    aside = f" ({count(unjudged, 'case')} could not be judged)" if unjudged else ""
    if not passed:
        yield f"No {role} case passes{aside}."
        return
    if found := traits_in_common([*map(traits, failed)], [*map(traits, passed)]):
        names, alike = found
        share = f"{len(failed):,} of the {len(failed) + alike:,} such cases fail"
        yield f"All {len(failed):,} {role} failures have {names} ({share}){aside}."


def traits_in_common(
    failed: Sequence[set[str]], passed: Sequence[set[str]]
) -> tuple[str, int] | None:
    """Name the traits that single out the first cases, and count the others that have them too."""
    shared = set.intersection(*failed)
    also = {t: frozenset(i for i, other in enumerate(passed) if t in other) for t in shared}
    # Of traits that single out the same cases, the plainest stands for all.
    plain = {
        also[trait]: trait for trait in sorted(shared, key=lambda t: (len(t), t), reverse=True)
    }
    choices = (each for n in range(_MOST_TRAITS) for each in combinations(plain, n + 1))
    best = min(choices, key=lambda each: len(frozenset.intersection(*each)), default=())
    alike = len(frozenset.intersection(*best)) if best else len(passed)
    # Some set of traits fits any two or three cases.
    chance = comb(len(failed) + alike, len(failed)) / comb(len(failed) + len(passed), len(failed))
    if 2 * alike <= len(passed) and chance * _CHOICES_OF_A_TRAIT ** len(best) < _BY_CHANCE:
        return " and ".join(_join_ranges(plain[each] for each in best)), alike
    return None


def _join_ranges(traits: Iterable[str]) -> list[str]:
    """Turn "8 kHz or more" and "32 kHz or less" into "8 to 32 kHz"."""
    names = set(traits)
    for low, high in permutations(sorted(names), 2):
        if found := re.fullmatch(r"(\S+) (\S+) or more,(\S+) \2 or less", f"{low},{high}"):
            names = names - {low, high} | {found.expand(r"\1 to \3 \2")}
    return sorted(names)
