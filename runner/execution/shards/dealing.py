"""Which shard runs a case. The answer depends only on the cases' ids and lengths."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ctrun.runner.execution.engine import AnyCase, Assignment
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.results.record import MOST_SHARDS, Shard
from ctrun.targets.errors import SetupError

_START_MS = 100
"""What a case costs besides its audio, as a length of audio."""


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not (found and 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS):
        raise SetupError(
            f"--shard takes I/N, such as 1/3, and not {text!r}. "
            f"I is from 1 to N, and N is at most {MOST_SHARDS:,}."
        )
    return Shard(index=int(found[1]), count=int(found[2]))


def deal(weights: Mapping[str, int], count: int) -> dict[str, int]:
    """Give each id a shard, from 1. The heaviest goes first, to the shard that has the least.

    An encoder costs much more than a decoder for the same audio. So each test, which is the part
    of an id before its slash, is shared out equally by itself.
    """
    total: Counter[int] = Counter()
    by_test: dict[str, Counter[int]] = defaultdict(Counter)
    shards = {}
    for name in sorted(weights, key=lambda name: (-weights[name], name)):
        load = by_test[name.partition("/")[0]]
        _, _, shards[name] = min((load[n], total[n], n) for n in range(1, count + 1))
        load[shards[name]] += weights[name]
        total[shards[name]] += weights[name]
    return shards


@dataclass(frozen=True)
class Place:
    shard: int
    plan: str
    """A hash of all cases that were dealt with this one. Only equal plans leave no case out."""


class Dealer:
    """Deals the cases of a run. A case that comes again in a later round stays in its shard."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._places: dict[str, dict[str, Place]] = defaultdict(dict)

    def places(self, assignment: Assignment[Any]) -> dict[str, Place]:
        """The place of each case, by its id."""
        known = self._places[assignment.target.name if assignment.target else assignment.name]
        weights: Counter[str] = Counter()
        for case in assignment.cases:
            if _group(case) not in known:
                weights[_group(case)] += round(1000 * case.seconds) + _START_MS
        plan = fingerprint(weights)
        known |= {name: Place(shard, plan) for name, shard in deal(weights, self._count).items()}
        return {case.id: known[_group(case)] for case in assignment.cases}


def _group(case: AnyCase) -> str:
    """Cases with the same optional attribute `group` run in one shard."""
    return getattr(case, "group", None) or case.id
