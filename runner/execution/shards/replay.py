"""The engine of a merge. It opens no target, and takes each case's result from its shard."""

import shutil
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.execution.engine import AnyCase, Assignment, Engine, Reuse, check_unique_ids
from ctrun.runner.execution.shards.dealing import Dealer
from ctrun.runner.execution.shards.facts import differences, forget_addresses, target_facts
from ctrun.runner.execution.shards.handover import ShardResult
from ctrun.runner.execution.shards.shard_set import StoredShard, identity_of
from ctrun.runner.files.hashes import file_sha256
from ctrun.runner.results.journal import Journal, JudgedCase
from ctrun.runner.results.record import NOT_RUN, CaseResult
from ctrun.runner.results.run_folder import LISTENING, LOGS, RunFolder
from ctrun.runner.results.stored import plot_data_path
from ctrun.targets.errors import SetupError

_SAME_SET_UP = "Merge with the config, programs and vectors that every shard had."


class Refusal(SetupError):
    """A shard does not belong to this run."""


@dataclass(frozen=True)
class _Found:
    shard: StoredShard
    stored: ShardResult


class ReplayEngine(Engine):
    def __init__(
        self, journal: Journal, shards: Sequence[StoredShard], names: Sequence[str], threads: int
    ) -> None:
        """`names` are the merged run's targets, in the order of the first shard's."""
        super().__init__(journal)
        self.without_outputs: set[tuple[str, str]] = set()
        """The target and id of each case whose kept outputs are not in its shard's folder."""
        self._shards, self._threads = shards, threads
        self._count = shards[0].shard.count
        self._dealer = Dealer(self._count)
        self._has_begun = False
        self._facts: dict[str, tuple[StoredShard, dict[str, str]]] = {}
        self._identities = {}
        self._results: dict[tuple[str, str, int], deque[_Found]] = defaultdict(deque)
        for shard in reversed(shards):  # so that the first shard has the last word
            targets = dict(zip(names, shard.targets_as_in(shards[0]), strict=True))
            renamed = {target.name: name for name, target in targets.items()}
            for name, target in targets.items():
                if identity := identity_of(target):
                    self._identities[name] = identity
                if facts := shard.handover.facts.get(target.name):
                    self._facts[name] = shard, facts
            for stored in shard.handover.results:
                key = _rename(stored.line.target, renamed), stored.line.result.id
                self._results[*key, shard.shard.index].append(_Found(shard, stored))

    def run(
        self, assignments: Sequence[Assignment[Any]], reuse: Reuse
    ) -> dict[str, list[CaseResult]]:
        check_unique_ids(assignments)
        forget_addresses(assignments)
        try:
            found = {each.name: self._find(each) for each in assignments}
            self._begin()
            return {each.name: self._take(each, found[each.name], reuse) for each in assignments}
        except OSError as error:
            self.stopped_by = Refusal(f"{error.filename}: {error.strerror}.")
            raise self.stopped_by from None
        finally:
            for assignment in assignments:
                assignment.close()

    def _find(self, assignment: Assignment[Any]) -> dict[str, _Found | CaseResult]:
        """Find each case's result, and check that this set-up would have given it the same key."""
        name, places = assignment.name, self._dealer.places(assignment)
        if target := assignment.target:
            target.identity = self._identities.get(target.name)
        if name in self._facts:
            shard, facts = self._facts.pop(name)
            if unlike := list(differences(facts, target_facts(assignment))):
                raise Refusal(
                    f"{shard.folder} and the target {name} of this set-up differ in "
                    f"{'; '.join(unlike)}.\n{_SAME_SET_UP}"
                )
        found: dict[str, _Found | CaseResult] = {}
        for case_id, place in places.items():
            queues = (self._results.get((name, case_id, s.shard.index)) for s in self._shards)
            found[case_id] = self._not_run(case_id, place.shard)
            for each in (queue.popleft() for queue in queues if queue):
                if (each.stored.plan, each.shard.shard.index) != (place.plan, place.shard):
                    raise Refusal(
                        f"{each.shard.folder}: it had other cases beside {case_id} than this "
                        f"set-up has.\n{_SAME_SET_UP}"
                    )
                found[case_id] = each
        ran = {i: f for i, f in found.items() if isinstance(f, _Found) and _was_judged(f.stored)}
        _check_one_platform(list(ran.values()))

        def check_key(case: AnyCase) -> None:
            key = getattr(assignment, "merge_key", None) or assignment.prepare(case)[0]
            if ran[case.id].stored.key != key:
                raise Refusal(
                    f"{ran[case.id].shard.folder}: {case.id} ran with other programs, vectors or "
                    f"limits than this set-up has.\n{_SAME_SET_UP}"
                )

        cases = [case for case in assignment.cases if case.id in ran]
        for_each_case("checking the shards", check_key, cases, self._threads)
        return found

    def _not_run(self, case_id: str, index: int) -> CaseResult:
        is_there = any(each.shard.index == index for each in self._shards)
        cause = "has no result for it" if is_there else "is missing"
        reason = f"{NOT_RUN}shard {index}/{self._count} {cause}"
        return CaseResult(id=case_id, verdict="incomplete", reason=reason)

    def _begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun, out = True, self.journal.folder.path
        had_sheets = (out / LISTENING).exists()
        self.journal.begin(resume=False)
        if had_sheets and not (out / LISTENING).exists():  # listeners answer between two merges
            shutil.copytree(out / "previous" / LISTENING, out / LISTENING)
        for shard in self._shards:
            for log in (shard.folder / LOGS).glob("*.log*"):
                _copy(log, out / LOGS / f"shard-{shard.shard.index}" / log.name)

    def _take(
        self, assignment: Assignment[Any], found: Mapping[str, _Found | CaseResult], reuse: Reuse
    ) -> list[CaseResult]:
        results = (found[case.id] for case in assignment.cases)
        return [
            self._copy_case(assignment.name, each, reuse) if isinstance(each, _Found) else each
            for each in results
        ]

    def _copy_case(self, name: str, found: _Found, reuse: Reuse) -> CaseResult:
        """Copy a case's outputs, plot data and line of the journal into the merged folder."""
        line, source, out = found.stored.line, found.shard.folder, self.journal.folder
        kept = {}
        for file, expected in line.kept.items():
            path = RunFolder(source).outputs_of(line.target) / file
            if path.is_file() and file_sha256(path) == expected:
                kept[file] = _copy(path, out.outputs_of(name) / file)
            elif path.exists() or reuse.needs_outputs:
                cause = "it was changed" if path.exists() else "it is missing"
                raise Refusal(f"{path}: {cause}.\nRestore it, or run this shard again.")
            else:
                self.without_outputs.add((name, line.result.id))
        if (plot := plot_data_path(source, line.target, line.result.id)).is_file():
            _copy(plot, plot_data_path(out.path, name, line.result.id))
        if found.stored.reusable and len(kept) == len(line.kept):
            judged = JudgedCase(line.result, kept)
            self.journal.store(name, line.key, line.platform, judged, line.boards or [])
        return line.result


def _rename(name: str, targets: Mapping[str, str]) -> str:
    """Rename an assignment. It has its target's name, maybe with more words, as in "a (twin)"."""
    if name in targets:
        return targets[name]
    old = max((each for each in targets if name.startswith(f"{each} ")), key=len, default=None)
    return targets[old] + name.removeprefix(old) if old else name


def _was_judged(stored: ShardResult) -> bool:
    return bool(stored.line.platform) or stored.line.result.verdict not in ("error", "incomplete")


def _check_one_platform(found: Sequence[_Found]) -> None:
    folders = {each.stored.line.platform: each.shard.folder for each in found}
    if len(folders) > 1:
        first, second, *_ = sorted(folders.values())
        raise Refusal(
            f"{first} and {second} are not shards of one run. Their targets differ in the "
            "platform, or in files on it.\nRun all shards on machines that are alike."
        )


def _copy(source: Path, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
    return destination
