"""What differs between a whole run, a shard and a merge."""

from collections.abc import Mapping
from typing import Any

from ctrun.runner.execution.engine import Engine
from ctrun.runner.results.journal import Journal
from ctrun.runner.results.record import RunRecord, Shard, TargetResult


class Scope:
    """A whole run. `ShardScope` and `MergeScope` override it."""

    shard: Shard | None = None

    def make_engine(self, journal: Journal) -> Engine:
        return Engine(journal)

    def concluded(self, target: TargetResult) -> TargetResult:
        """Correct the suite's conclusion, which takes every run for a whole one."""
        return target

    def notes(self) -> list[str]:
        return []

    def record_fields(self) -> Mapping[str, Any]:
        return {}

    def files(self, record: RunRecord) -> Mapping[str, bytes]:
        """More files for the run folder, by name."""
        return {}
