"""Seeded choices that are the same on every host, and in every version of Python."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Dice:
    """It uses only `random()`, whose sequence Python promises to keep."""

    def __init__(self, *seed: object) -> None:
        self._next = Random(" ".join(map(str, seed))).random

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._next()

    def whole(self, low: int, high: int) -> int:
        """A whole number. Both ends are possible."""
        return low + int((high - low + 1) * self._next())

    def chance(self, share: float) -> bool:
        return self._next() < share

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.whole(0, len(choices) - 1)]

    def shuffled(self, choices: Sequence[T]) -> list[T]:
        return sorted(choices, key=lambda _: self._next())


def deal(deck: Sequence[T], turn: int, *seed: object) -> T:
    """Take the card of this turn. Each card comes once before any comes again.

    The first round is in the deck's own order, and each later round is shuffled.
    """
    rounds, place = divmod(turn, len(deck))
    return (Dice(*seed, rounds).shuffled(deck) if rounds else deck)[place]
