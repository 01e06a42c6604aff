"""Finding the few items of a list that a test needs, with as few tests as possible."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Test: TypeAlias = Callable[[Sequence[T]], bool | None]
"""Whether these items are enough. None if that choice cannot be built."""

_MOST_SKIPS = 6
_MANY_FOUND = 3
_MOST_TRIED_ALONE = 40
_MOST_TRIED_IN_PAIRS = 6


def needed(
    items: Sequence[T], is_enough: Test[T], likely: int = 0
) -> Iterator[tuple[list[T], list[T]]]:
    """Find the needed items from last to first. All the items together must be enough.

    Each comes as a block, with the other items that make it just enough. A block has several
    items only where they cannot be built apart. The first `likely` items are tried first.
    """
    found: list[T] = []
    rest, blocks = list(items), 0
    while rest and not (found and is_enough(found)):
        # Where many items are needed, the next one is near the last one.
        stride = (len(items) - len(rest)) // blocks if blocks >= _MANY_FOUND else len(rest)
        low, high = _bounds(found, rest, is_enough, stride, likely)
        if low == 0 and not found and is_enough([]):
            return
        yield rest[low:high], found + rest[:low]
        found, rest, blocks = rest[low:high] + found, rest[:low], blocks + 1


def _bounds(
    found: list[T], rest: list[T], is_enough: Test[T], stride: int, likely: int
) -> tuple[int, int]:
    """Find the longest start of `rest` that is not enough, and the shortest one that is."""
    low, high, skipped = 0, len(rest), set[int]()
    while cuts := [cut for cut in range(low + 1, high) if cut not in skipped]:
        if (skips := high - low - 1 - len(cuts)) >= _MOST_SKIPS:
            break
        if skips:  # what cannot be built often lies together, so go far from it
            known = [low, high, *skipped]
            cut = max(cuts, key=lambda cut: min(abs(cut - other) for other in known))
        else:
            cut = likely if likely in cuts else max((low + high) // 2, high - stride)
        match is_enough(found + rest[:cut]):
            case None:
                skipped.add(cut)
            case True:
                high, stride = cut, 2 * stride
            case False:
                low = cut
    return low, high


def smallest(items: Sequence[T], is_enough: Test[T]) -> list[T] | None:
    """Find a small choice that the test has shown to be enough. None if there is none."""
    blocks = [block for block, _ in needed(items, is_enough)]
    found = [item for block in reversed(blocks) for item in block]
    # Items may be needed only to go with each other, like the two ends of a moved statement.
    for item in found if 1 < len(found) <= _MOST_TRIED_ALONE else ():
        if is_enough([item]):
            return [item]
    if not is_enough(found):
        return None
    spare: list[tuple[T, ...]] = [(item,) for block in blocks if len(block) > 1 for item in block]
    del spare[_MOST_TRIED_ALONE:]
    if len(found) <= _MOST_TRIED_IN_PAIRS:
        spare += combinations(found, 2)
    for left_out in spare:
        fewer = [item for item in found if item not in left_out]
        if 1 < len(fewer) < len(found) and is_enough(fewer):
            found = fewer
    return found
