"""`--shard I/N`: the suite lists all its cases, and the engine runs only this shard's."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.execution.engine import (
    AnyCase,
    Assignment,
    Engine,
    OpenedTarget,
    Reuse,
    check_unique_ids,
)
from ctrun.runner.execution.shards.dealing import Dealer
from ctrun.runner.execution.shards.facts import forget_addresses, target_facts
from ctrun.runner.execution.shards.handover import HANDOVER, Command, Handover, ShardResult
from ctrun.runner.execution.shards.scope import Scope
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.results.journal import Journal, JournalLine, JudgedCase
from ctrun.runner.results.record import IN_ANOTHER_SHARD, CaseResult, RunRecord, Shard, TargetResult
from ctrun.runner.results.wording import shortfall_text, test_of
from ctrun.targets.target import Target


class ShardScope(Scope):
    shard: Shard

    def __init__(self, shard: Shard, command: Command, threads: int) -> None:
        self.shard = shard
        self._command = command
        self._threads = threads

    def make_engine(self, journal: Journal) -> Engine:
        self._engine = _ShardEngine(journal, self.shard, self._threads)
        return self._engine

    def concluded(self, target: TargetResult) -> TargetResult:
        """Judge only this shard's cases. All that needs the other cases is left to the merge."""
        cases = [case for case in target.cases if case.reason != IN_ANOTHER_SHARD]
        test = test_of(f"Shard {self.shard}", cases)
        if not cases:
            test, found = test.replace(summary="no case"), "No case with a verdict is here."
        elif test.verdict == "pass":
            found = f"{test.summary}."
        else:
            found = shortfall_text(test.verdict, cases)
        part = f"This is shard {self.shard}, with {len(cases):,} of {len(target.cases):,} cases."
        return target.replace(
            verdict=test.verdict,
            conformant=False,
            statement=f"{found} {part} It claims no conformance: `ctrun merge` gives the verdict.",
            tests=[test],
            cases=cases,
            diagnosis=None,
            unusual=None,
            same_as_corridor_build=None,
        )

    def record_fields(self) -> Mapping[str, Any]:
        return {"shard": self.shard}

    def files(self, record: RunRecord) -> Mapping[str, bytes]:
        engine = self._engine
        handover = Handover(
            command=self._command,
            finished=not engine.stopped_by,
            facts=engine.facts,
            all_keys=engine.all_keys,
            events=[event for target in engine.targets for event in target.events],
            results=engine.results,
        )
        return {HANDOVER: handover.sealed(record)}


class _ShardEngine(Engine):
    def __init__(self, journal: Journal, shard: Shard, threads: int) -> None:
        super().__init__(journal)
        self.facts: dict[str, dict[str, str]] = {}
        self.all_keys: dict[str, str] = {}
        self.results: list[ShardResult] = []
        self._index, self._threads = shard.index, threads
        self._dealer = Dealer(shard.count)
        self._lines: dict[tuple[str, str], tuple[JournalLine, bool]] = {}

    def run(
        self, assignments: Sequence[Assignment[Any]], reuse: Reuse
    ) -> dict[str, list[CaseResult]]:
        check_unique_ids(assignments)
        forget_addresses(assignments)
        places = {each.name: self._dealer.places(each) for each in assignments}
        parts = []
        for each in assignments:
            if each.name not in self.facts:  # later rounds may depend on this shard's results
                self.facts[each.name] = target_facts(each)
                if each.target and not hasattr(each, "merge_key"):
                    self.all_keys[each.name] = self._hash_of_keys(each)
            own = [case for case in each.cases if places[each.name][case.id].shard == self._index]
            parts.append(_Part(each.name, own, each))
        done, results = super().run(parts, reuse), {}
        for each in assignments:
            by_id = {result.id: result for result in done[each.name]}
            for result in by_id.values():
                self._hand_over(each, result, places[each.name][result.id].plan)
            results[each.name] = [by_id.get(case.id) or _elsewhere(case.id) for case in each.cases]
        return results

    def on_result(self, line: JournalLine, reusable: bool) -> None:
        self._lines[line.target, line.result.id] = line, reusable

    def _hash_of_keys(self, assignment: Assignment[Any]) -> str:
        keys: dict[str, str] = {}

        def add_key(case: AnyCase) -> None:
            keys[case.id] = assignment.prepare(case)[0]

        for_each_case("hashing the vectors", add_key, assignment.cases, self._threads)
        return fingerprint(keys)

    def _hand_over(self, assignment: Assignment[Any], result: CaseResult, plan: str) -> None:
        line, reusable = self._lines.pop((assignment.name, result.id), (None, False))
        if line is None:
            line = JournalLine(target=assignment.name, key="", platform="", result=result, kept={})
        key = getattr(assignment, "merge_key", line.key)
        self.results.append(ShardResult(line=line, plan=plan, key=key, reusable=reusable))


@dataclass
class _Part:
    """An assignment with only some of its cases."""

    name: str
    cases: Sequence[Any]
    whole: Assignment[Any]

    @property
    def target(self) -> Target | None:
        return self.whole.target

    def open(self) -> OpenedTarget:
        return self.whole.open()

    def prepare(self, case: Any) -> tuple[str, Callable[[], JudgedCase]]:
        return self.whole.prepare(case)

    def close(self) -> None:
        self.whole.close()


def _elsewhere(case_id: str) -> CaseResult:
    return CaseResult(id=case_id, verdict="incomplete", reason=IN_ANOTHER_SHARD)


def command_of(suite: Any, config: Path, globs: Sequence[str], skip: Sequence[str]) -> Command:
    """Note the options of a suite, which are the fields of its dataclass."""
    options: dict[str, Any] = {}
    paths: dict[str, str | list[str]] = {}
    for field in dataclasses.fields(suite) if dataclasses.is_dataclass(suite) else ():
        value = getattr(suite, field.name)
        if isinstance(value, Path):
            paths[field.name] = str(value)
        elif isinstance(value, list) and any(isinstance(each, Path) for each in value):
            paths[field.name] = [*map(str, value)]
        elif field.init and value != field.default and isinstance(value, str | int | float | list):
            options[field.name] = value
    return Command(
        folder=str(Path.cwd()),
        config=str(config),
        globs=[*globs],
        skip=[*skip],
        options=options,
        paths=paths,
    )
