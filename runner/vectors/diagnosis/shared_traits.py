"""What the cases that fail have in common, and the cases that only differ from the vectors."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations, permutations
from math import comb
from operator import and_

from ctrun.runner.results.record import PASSING, CaseResult
from ctrun.runner.text import count

_MOST_TRAITS = 3
_MOST_CAUSES = 4
_BY_CHANCE = 0.01 / _MOST_TRAITS  # for each number of traits
_EACH_BY_CHANCE = 0.05  # for one trait, among the cases that have the others
_ENDINGS = re.compile(r"(\.[A-Za-z]\w*)+$")


def in_common(
    role: str, cases: Sequence[CaseResult], traits: Callable[[str], set[str]]
) -> list[str]:
    """Say what the cases of one role share, if they fail or differ. `traits` takes a case's id."""
    found = [*_of_failures(role, cases, traits), *_of_differences(role, cases, traits)]
    if causes := Counter(c.partition(":")[0] for each in cases for c in each.diagnosis or []):
        listed = (f"{cause} ({times:,})" for cause, times in causes.most_common(_MOST_CAUSES))
        found.append(f"Seen in {role} cases: {'; '.join(listed)}.")
    return found


def _of_failures(
    role: str, cases: Sequence[CaseResult], traits: Callable[[str], set[str]]
) -> Iterator[str]:
    failed = [case.id for case in cases if case.verdict == "fail"]
    passed = [case.id for case in cases if case.verdict in PASSING]
    aside = _aside(len(cases) - len(failed) - len(passed))
    if len(failed) > 1 and not passed:
        yield f"No {role} case passes{aside}."
    elif shared := shared_traits(failed, passed, traits):
        names, alike = shared
        share = f"{len(failed):,} of the {alike:,} such cases fail"
        yield f"All {len(failed):,} {role} failures have {names} ({share}){aside}."


def _of_differences(
    role: str, cases: Sequence[CaseResult], traits: Callable[[str], set[str]]
) -> Iterator[str]:
    """A case that has no corridor is `incomplete`, but it is known to differ."""
    differing = [c for c in cases if c.verdict in ("pass", "fail") or c.first_difference]
    exact = [case.id for case in cases if case.verdict == "bit-exact"]
    if all(case.verdict == "fail" for case in differing):
        return
    if shared := shared_traits([case.id for case in differing], exact, traits):
        names, alike = shared
        subject = f"All {len(differing):,} {role} cases that differ from the vectors"
        share = f"{len(differing):,} of the {alike:,} such cases differ"
        yield f"{subject} have {names} ({share}){_aside(len(cases) - len(differing) - len(exact))}."


def _aside(unjudged: int) -> str:
    return f" ({count(unjudged, 'case')} could not be judged)" if unjudged else ""


def shared_traits(
    chosen: Sequence[str], others: Sequence[str], traits: Callable[[str], set[str]]
) -> tuple[str, int] | None:
    """Name the traits that set the chosen cases apart, and count all cases that have them.

    Some traits fit any few cases. So the answer is None if a random choice could do as well.
    """
    # Variants of one bitstream, such as a.OUT and a.f06.OUT, tend to differ together.
    drawn = len({_ENDINGS.sub("", case) for case in chosen})
    if drawn < 2 or not others:
        return None
    # A group of cases is a number with one bit for each case. The chosen cases come first.
    group_of: Counter[str] = Counter()
    for bit, case in enumerate([*chosen, *others]):
        group_of.update(dict.fromkeys(traits(case), 1 << bit))
    wanted, everyone = (1 << len(chosen)) - 1, (1 << len(chosen) + len(others)) - 1
    # Of traits that single out the same cases, the plainest stands for all.
    name_of = {group_of[t]: t for t in sorted(group_of, key=lambda t: (len(t), t), reverse=True)}
    name_of.pop(everyone, None)

    def meet(groups: Iterable[int]) -> int:
        return reduce(and_, groups, everyone)

    def each_counts(choice: Sequence[int]) -> bool:
        rests = (meet(other for other in choice if other != group) for group in choice)
        return all(
            _chance(drawn, meet(choice), {rest & g for g in name_of}, rest) < _EACH_BY_CHANCE
            for rest in rests
        )

    fitting = _choices([group for group in name_of if group & wanted == wanted])
    ranked = sorted(fitting, key=lambda choice: meet(choice).bit_count())
    if not (best := next(filter(each_counts, ranked), None)):
        return None
    tried = {meet(choice) for choice in _choices(name_of, len(best))}
    if _chance(drawn, meet(best), tried, everyone) >= _BY_CHANCE:
        return None
    *names, last = _join_ranges(name_of[group] for group in best)
    return f"{', '.join(names)} and {last}" if names else last, meet(best).bit_count()


def _choices(groups: Collection[int], most: int = _MOST_TRAITS) -> Iterator[tuple[int, ...]]:
    return (choice for size in range(most) for choice in combinations(groups, size + 1))


def _chance(drawn: int, found: int, groups: Collection[int], among: int) -> float:
    """An upper bound for the chance that random cases all lie in a group as small as `found`."""
    small = [group for group in groups if drawn <= group.bit_count() <= found.bit_count()]
    largest: list[int] = []
    for group in sorted(small, key=int.bit_count, reverse=True):
        if not any(group & other == group for other in largest):
            largest.append(group)
    return sum(comb(g.bit_count(), drawn) for g in largest) / comb(among.bit_count(), drawn)


def _join_ranges(traits: Iterable[str]) -> list[str]:
    """Turn "8 kHz or more" and "32 kHz or less" into "8 to 32 kHz"."""
    names = set(traits)
    for low, high in permutations(sorted(names), 2):
        if found := re.fullmatch(r"(\S+) (\S+) or more,(\S+) \2 or less", f"{low},{high}"):
            names = names - {low, high} | {found.expand(r"\1 to \3 \2")}
    return sorted(names)
