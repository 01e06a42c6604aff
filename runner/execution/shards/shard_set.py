"""The shards that a merge is given: reading them, and refusing those that do not fit together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctrun.runner.execution.shards.facts import differences, run_facts
from ctrun.runner.execution.shards.handover import Handover, read_shard
from ctrun.runner.results.record import MergedShard, RunRecord, Shard, TargetResult
from ctrun.targets.errors import SetupError
from ctrun.targets.identity import Identity


@dataclass(frozen=True)
class StoredShard:
    folder: Path
    record: RunRecord
    handover: Handover

    @property
    def shard(self) -> Shard:
        assert self.record.shard
        return self.record.shard

    def targets_as_in(self, lead: "StoredShard") -> list[TargetResult]:
        """Its targets in the order of another shard's: by name if they have the same names."""
        by_name = {target.name: target for target in self.record.targets}
        names = [target.name for target in lead.record.targets]
        return (
            [by_name[name] for name in names] if by_name.keys() == {*names} else [*by_name.values()]
        )

    def located(self, given: str) -> Path:
        """Find a path of its command: as it was typed, or from where either command ran."""
        path, there = Path(given), Path(self.handover.command.folder)
        here = path.relative_to(there) if path.is_relative_to(there) else path
        return next((each for each in (path, there / path, here) if each.exists()), path)

    def suite_options(self) -> dict[str, Any]:
        command = self.handover.command
        return command.options | {
            name: self.located(given) if isinstance(given, str) else [*map(self.located, given)]
            for name, given in command.paths.items()
        }

    def for_the_record(self) -> MergedShard:
        return MergedShard(
            **vars(self.shard),
            state="finished" if self.handover.finished else "unfinished",
            path=str(self.folder.absolute()),
            started=self.record.started,
            seconds=self.record.seconds,
            targets={target.name: target.identity or {} for target in self.record.targets},
        )


def read_shards(folders: Sequence[Path]) -> list[StoredShard]:
    """Read the shards of one run, in the order of their numbers. Some may be missing."""
    if not folders:
        raise SetupError("Give the run folders of the shards.")
    shards = [StoredShard(folder, *read_shard(folder)) for folder in folders]
    shards.sort(key=lambda each: each.shard.index)
    lead = shards[0]
    _check_all_equal([(each, _run_facts(each)) for each in shards])
    if lead.record.ctrun != version("ctrun"):
        raise SetupError(
            f"{lead.folder}: ctrun {lead.record.ctrun} ran it.\nMerge with that version."
        )
    for first, second in pairwise(shards):
        if first.shard == second.shard:
            raise SetupError(
                f"{first.folder} and {second.folder} are both shard {first.shard}.\n"
                "Give each shard once."
            )
    for alike in zip(*(each.targets_as_in(lead) for each in shards), strict=True):
        pairs = list(zip(shards, alike, strict=True))
        facts = ((shard, shard.handover.facts.get(target.name)) for shard, target in pairs)
        _check_all_equal([(shard, each) for shard, each in facts if each])
        keys = ((shard, shard.handover.all_keys.get(target.name)) for shard, target in pairs)
        _check_all_equal([(s, {"their vectors, limits or other files": k}) for s, k in keys if k])
        identities = ((shard, identity_of(target)) for shard, target in pairs)
        _check_all_equal([(s, {"the platform": each.platform}) for s, each in identities if each])
    return shards


def identity_of(target: TargetResult) -> Identity | None:
    fields: dict[str, Any] = target.identity or {}
    return Identity(**fields) if fields else None


def _run_facts(shard: StoredShard) -> dict[str, str]:
    command = shard.handover.command
    return run_facts(shard.record, command.options | dict.fromkeys(command.paths, True))


def _check_all_equal(facts: Sequence[tuple[StoredShard, Mapping[str, str]]]) -> None:
    for (first, ours), (second, theirs) in pairwise(facts):
        if found := list(differences(ours, theirs)):
            raise SetupError(
                f"{first.folder} and {second.folder} are not shards of one run. They differ in "
                f"{'; '.join(found)}.\nRun all shards with the same programs, vectors and settings."
            )
