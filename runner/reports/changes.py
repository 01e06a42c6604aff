"""What changed from one run to another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ctrun.runner.reports.cost_changes import cost_changes
from ctrun.runner.reports.terminal import plain_console, verdict_text
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.results.wording import WORST_FIRST, case_details, figure_value
from ctrun.runner.text import count, printable
from ctrun.targets.errors import SetupError, nearest

_MOST_CASES = 20


def _paired(
    old: RunRecord, new: RunRecord, names: Sequence[str]
) -> list[tuple[TargetResult, TargetResult]]:
    """Pair the targets of two runs: the two that are named, the only ones, or by equal names."""
    before, after = ({target.name: target for target in run.targets} for run in (old, new))
    if not names and len(before) == len(after) == 1:
        return [(old.targets[0], new.targets[0])]
    pairs = [(names[0], names[-1])] if names else [(name, name) for name in before if name in after]
    if not pairs or len(names) > 2:
        raise SetupError("Say which targets to compare: --target OLD --target NEW.")
    for name, known in (
        (name, known) for pair in pairs for name, known in zip(pair, (before, after), strict=True)
    ):
        if name not in known:
            raise SetupError(f"That run has no target {name}. {nearest(name, known)}")
    return [(before[a], after[b]) for a, b in pairs]


def print_changes(old: RunRecord, new: RunRecord, names: Sequence[str]) -> bool:
    """Print the changes. Returns whether any verdict or output differs. Cost does not count."""
    console, pairs = plain_console(), _paired(old, new, names)
    alone = (
        [] if names or len(pairs) == len(old.targets) == len(new.targets) else _unpaired(old, new)
    )
    for line in alone:
        console.print(printable(line))
    differs = bool(alone)
    for a, b in pairs:
        console.print(
            printable(a.name),
            verdict_text(a.verdict),
            "->",
            printable(b.name),
            verdict_text(b.verdict),
        )
        for line in (*_changed_facts(_facts(old, a), _facts(new, b)), *_changed_figures(a, b)):
            console.print(printable(f"  {line}"))
        groups = _changed_cases(a, b)
        cost = {"Cost": lines} if (lines := cost_changes(a, b)) else {}
        for title, lines in (groups | cost).items():
            number = f" ({len(lines):,})" if title in groups else ""
            console.print(f"\n{title}{number}", style="bold")
            console.print(printable("\n".join(f"  {line}" for line in lines[:_MOST_CASES])))
            if len(lines) > _MOST_CASES:
                console.print(f"  ... and {len(lines) - _MOST_CASES:,} more")
        same = len({c.id for c in (*a.cases, *b.cases)}) - sum(map(len, groups.values()))
        console.print(f"\n{count(same, 'case')} unchanged.\n")
        differs |= bool(groups) or a.verdict != b.verdict
    return differs


def _unpaired(old: RunRecord, new: RunRecord) -> list[str]:
    return [
        f"Only in the {which} run: {target.name} ({target.verdict})"
        for which, ours, theirs in (("old", old, new), ("new", new, old))
        for target in ours.targets
        if all(other.name != target.name for other in theirs.targets)
    ]


def _facts(record: RunRecord, target: TargetResult) -> dict[str, Any]:
    facts: dict[str, Any] = {f"reading {name}": value for name, value in record.readings.items()}
    for role, program in target.programs.items():
        facts |= {
            role: f"{program.path} ({program.sha256[:12]})",
            f"{role}'s compilers": program.compilers,
        }
    facts |= (
        target.build.model_dump(include={"row", "compiler", "compile_flags"})
        if target.build
        else {}
    )
    facts |= {key: (target.identity or {}).get(key) for key in ("machine", "system", "image")}
    return facts | {name: source.get("sha256") for name, source in record.sources.items()}


def _changed_facts(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in old | new:
        if old.get(name) != new.get(name):
            yield f"{name}: {old.get(name)} -> {new.get(name)}"


def _changed_figures(old: TargetResult, new: TargetResult) -> Iterator[str]:
    """Describe the figures that changed. A table's cell counts only if it crossed its limit."""
    before = {figure.name: figure for test in old.tests for figure in test.figures}
    for figure in (figure for test in new.tests for figure in test.figures):
        was = before.get(figure.name)
        if was and (was.holds != figure.holds if figure.row else was.value != figure.value):
            yield f"{figure.name}: {figure_value(was)} -> {figure_value(figure)}"


def _changed_cases(old: TargetResult, new: TargetResult) -> dict[str, list[str]]:
    before, after = ({case.id: case for case in target.cases} for target in (old, new))
    groups = defaultdict(list)
    for name in before | after:
        a, b = before.get(name), after.get(name)
        if a is None or b is None:
            groups[f"Only in the {'new' if b else 'old'} run"].append(name)
        elif title := _kind_of_change(a, b):
            details = [b.reason or "", *case_details(b)] if title == "Worse" else [b.reason or ""]
            text = "\n    ".join(filter(None, [f"{name}  {a.verdict} -> {b.verdict}", *details]))
            groups[title].append(text)
    return dict(sorted(groups.items(), key=lambda group: group[0] != "Worse"))


def _kind_of_change(a: CaseResult, b: CaseResult) -> str | None:
    if a.vector_sha256 and b.vector_sha256 and a.vector_sha256 != b.vector_sha256:
        return "Not comparable, since the vector differs"
    if a.verdict == b.verdict:
        same_scores = bool(a.first_difference) or a.scores == b.scores  # they follow the output
        is_same = a.output_sha256 == b.output_sha256 and same_scores
        is_same &= bool(a.output_sha256) or a.reason == b.reason
        return None if is_same else "Another output, with the same verdict"
    was_exact = "bit-exact" in (a.verdict, b.verdict) and a.output_sha256 and b.output_sha256
    if {a.verdict, b.verdict} & {"error", "incomplete"} and not was_exact:
        return "Judged in only one run"
    return "Worse" if WORST_FIRST.index(b.verdict) < WORST_FIRST.index(a.verdict) else "Better"
