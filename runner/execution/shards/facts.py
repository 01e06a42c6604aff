"""What must be equal in all shards of a run, and in the merge's own set-up."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ctrun.runner.execution.engine import Assignment
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.results.record import RunRecord
from ctrun.targets.settings import COST_KEYS, TargetSettings

_LONGEST_VALUE = 60


def forget_addresses(assignments: Sequence[Assignment[Any]]) -> None:
    """Make the keys of results the same on all machines of one kind. Call it before `prepare`."""
    for target in filter(None, (each.target for each in assignments)):
        target.settings = target.settings.on_any_machine()


def target_facts(assignment: Assignment[Any]) -> dict[str, str]:
    facts: dict[str, object] = {}
    if target := assignment.target:
        facts |= {f"the {role}": program.sha256 for role, program in target.programs.items()}
        settings = target.settings.affecting_results() | _cost_keys(target.settings)
        facts |= {f"the target's {key}": value for key, value in settings.items()}
        for name, board in target.settings.members.items():
            if _cost_keys(board) != _cost_keys(target.settings):
                facts[f"the cost keys of the board {name}"] = _cost_keys(board)
    lengths = {case.id: round(case.seconds, 3) for case in assignment.cases}
    facts["the number of cases"] = len(lengths)
    facts["the list of cases and their lengths"] = fingerprint(lengths)
    return _as_text(facts)


def run_facts(record: RunRecord, options: Mapping[str, Any]) -> dict[str, str]:
    assert record.shard
    return _as_text(
        {
            "the suite": record.suite,
            "ctrun's version": record.ctrun,
            "the number of shards": record.shard.count,
            "the number of targets": len(record.targets),
            **{f"the selection's {key}": sorted(each) for key, each in record.selection.items()},
            **{f"the option {key}": each for key, each in options.items() if key != "tests"},
            **{f"the reading {key}": each for key, each in record.readings.items()},
        }
    )


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> Iterator[str]:
    """Describe each fact that differs, as in "the decoder (3fa2 and 77b0)"."""
    for name in {**ours, **theirs}:
        if ours.get(name) != theirs.get(name):
            values = (_short(facts.get(name, "none")) for facts in (ours, theirs))
            yield f"{name} ({' and '.join(values)})"


def _cost_keys(settings: TargetSettings) -> dict[str, Any]:
    return settings.model_dump(include={*COST_KEYS})


def _as_text(facts: Mapping[str, object]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value, default=str)
        for name, value in facts.items()
        if value is not None and value != []
    }


def _short(value: str) -> str:
    is_hash = len(value) == 64 and value.isalnum()
    return value[:12] if is_hash else value[:_LONGEST_VALUE] + "..." * (len(value) > _LONGEST_VALUE)
