"""A merge: the suite runs as if it had no shards, and decides on the shards' results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ctrun.runner.execution.engine import Engine
from ctrun.runner.execution.shards.replay import ReplayEngine
from ctrun.runner.execution.shards.scope import Scope
from ctrun.runner.execution.shards.shard_set import StoredShard
from ctrun.runner.results.journal import Journal
from ctrun.runner.results.record import MergedShard, TargetResult, worst
from ctrun.runner.results.wording import lacking_shards_text
from ctrun.runner.text import count


class MergeScope(Scope):
    def __init__(self, shards: Sequence[StoredShard], names: Sequence[str], threads: int) -> None:
        self._shards, self._names, self._threads = shards, names, threads
        given = {each.shard.index: each.for_the_record() for each in shards}
        total = shards[0].shard.count
        self._parts = [
            given.get(index) or MergedShard(index=index, count=total, state="missing")
            for index in range(1, total + 1)
        ]

    def make_engine(self, journal: Journal) -> Engine:
        self._engine = ReplayEngine(journal, self._shards, self._names, self._threads)
        return self._engine

    def concluded(self, target: TargetResult) -> TargetResult:
        if self._engine.stopped_by:  # a run would still write its record, but a merge loses nothing
            raise self._engine.stopped_by
        # A merge opens no target, so only a shard knows the hashes of the files that are on it.
        for shard in self._shards:
            for name, ran in zip(self._names, shard.targets_as_in(self._shards[0]), strict=True):
                if name == target.name:
                    target = target.replace(programs=ran.programs | target.programs)
        if not (lacking := lacking_shards_text(self._parts)):
            return target
        return target.replace(
            verdict=worst([target.verdict, "incomplete"]),
            conformant=False,
            statement=lacking if target.verdict == "pass" else f"{target.statement} {lacking}",
        )

    def notes(self) -> list[str]:
        notes = [
            f"Shard {each.shard}: {event}{f' ({times} times)' * (times > 1)}"
            for each in self._shards
            for event, times in Counter(each.handover.events).items()
        ]
        if lost := len(self._engine.without_outputs):
            notes.append(f"The outputs of {count(lost, 'case')} were not in the shards' folders.")
        return notes

    def record_fields(self) -> Mapping[str, Any]:
        return {
            "merged_from": self._parts,
            "started": min(each.record.started for each in self._shards),
            "seconds": round(sum(each.record.seconds for each in self._shards), 2),
        }
