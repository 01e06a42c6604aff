"""How much of the vectors a run covers, and why."""

import shlex
from collections.abc import Iterable

from ctrun.runner.results.record import RunRecord, TargetResult
from ctrun.runner.text import count

_OPTIONS = {"tests": "--test", "globs": "-k", "skip": "--skip"}
_MOST_VALUES = 8


def share_text(record: RunRecord, targets: Iterable[TargetResult]) -> str:
    """Count the cases of these targets, as in "37 of the package's 100 cases"."""
    ids = {case.id for target in targets for case in target.cases}
    conditions = {each for each in ids if "mos" in record.sources and each.startswith("mos/")}
    ran, parts = len(ids - conditions), []
    for source, key, noun in (("package", "cases", "case"), ("dataset", "records", "record")):
        if isinstance(listed := record.sources.get(source, {}).get(key), int):
            share = "all" if ran == listed else f"{ran:,}"
            parts.append(f"{share} of the {source}'s {count(listed, noun)}")
    parts = parts or [count(ran, "case")] * bool(ran or not conditions)
    return ", and ".join(parts + [count(len(conditions), "MOS-LQO condition")] * bool(conditions))


def is_narrowed(record: RunRecord) -> bool:
    """Whether cases were left out. Only a suite knows whether `tests` names all its tests."""
    return any(values for key, values in record.selection.items() if key != "tests")


def selection_text(record: RunRecord) -> str:
    """The options that selected the cases. It is empty if there were none."""
    words = []
    for key, values in record.selection.items():
        if key not in _OPTIONS:
            words += [f"a list of {count(len(values), 'case')}"] * bool(values)
            continue
        shown = [",".join(values)] if key == "tests" and values else values[:_MOST_VALUES]
        words += [f"{_OPTIONS[key]} {shlex.quote(value)}" for value in shown]
        words += [f"and {len(values) - _MOST_VALUES:,} more"] * (len(values) > _MOST_VALUES)
    return " ".join(words)


def scope_sentences(record: RunRecord, targets: Iterable[TargetResult]) -> list[str]:
    sentences = [f"This run covers {share_text(record, targets)}."]
    if selection := selection_text(record):
        sentences.append(f"The selection was: {selection}.")
    if shard := record.shard:
        sentences.append(f"It is shard {shard.index} of {shard.count}.")
    if parts := record.merged_from:
        sentences.append(f"It was merged from {count(len(parts), 'shard')}.")
        sentences += [f"Shard {p.index} is {p.state}." for p in parts if p.state != "finished"]
    return sentences
