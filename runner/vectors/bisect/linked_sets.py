"""Grouping items that belong together."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def linked_sets(items: Sequence[T], keys_of: Callable[[T], Iterable[Hashable]]) -> list[list[T]]:
    """Group the items that share a key, directly or through other items. The order is kept."""
    leaders, first_with = list(range(len(items))), dict[Hashable, int]()

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for index, item in enumerate(items):
        for key in keys_of(item):
            leaders[leader(index)] = leader(first_with.setdefault(key, index))
    groups: dict[int, list[T]] = {}
    for index, item in enumerate(items):
        groups.setdefault(leader(index), []).append(item)
    return list(groups.values())
