"""summary.md: a short report for the page of a CI job."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ctrun.runner.results.record import PASSING, RunRecord, TargetResult
from ctrun.runner.results.wording import (
    CHANGE_WORDS,
    WORST_FIRST,
    baseline_text,
    figure_text,
    merged_shard_text,
)
from ctrun.runner.text import printable

_MOST_ROWS = 20
_LONGEST_TEXT = 600
_MOST_BYTES = 1000_000
"""GitHub drops a summary of more than 1 MiB."""
_PLAIN = re.compile(r"(?![0-9]+[.)])[A-Za-z0-9]([A-Za-z0-9 ,;.'()/-]|[:%](?=[ ;)]|$)|(?<=-)>)*")


def summary_md(record: RunRecord) -> bytes:
    shard = f", shard {record.shard}" if record.shard else ""
    name = _text(str(record.implementation["name"]))
    worse = ", worse than the baseline" * bool(record.baseline and record.exit_code == 1)
    standard = _text(record.standard or record.suite)
    blocks = [f"## {record.verdict.upper()}{worse}: {name}, {standard}{shard}"]
    if record.interrupted:
        blocks.append("**The run was interrupted.**")
    if record.baseline:
        blocks.append(f"**{baseline_text(record.baseline)}**")
    blocks += _list(map(merged_shard_text, record.merged_from or []))
    for target in record.targets:
        blocks += _target_blocks(record, target)
    blocks += _list(record.notes)
    content = "\n\n".join(blocks).encode() + b"\n"
    if len(content) > _MOST_BYTES:
        return content[:_MOST_BYTES].rpartition(b"\n")[0] + b"\n\nThe rest is in `report.html`.\n"
    return content


def _target_blocks(record: RunRecord, target: TargetResult) -> Iterator[str]:
    yield f"### {target.verdict.upper()} on {_text(target.name)}"
    yield _text(target.statement)
    rows = []
    for test in target.tests_with_cost:
        figures = (figure_text(f) for f in test.figures if not (f.row and f.holds))
        rows.append([_cell(test.name), test.verdict, _cell("; ".join([test.summary, *figures]))])
    yield from _table(["Test", "Verdict", "Result"], rows)
    if record.baseline:
        changes = record.baseline.targets.get(target.name, [])
        rows, shown = [], Counter[str]()
        for change in sorted(changes, key=lambda change: list(CHANGE_WORDS).index(change.kind)):
            shown[change.kind] += 1
            if change.kind != "new" and shown[change.kind] <= _MOST_ROWS:
                rows.append([_cell(change.id), CHANGE_WORDS[change.kind], _cell(change.text)])
        total = len(changes) - shown["new"]
        yield from _table(["Case", "Against the baseline", "Details"], rows, total)
    else:
        cases = [case for case in target.cases if case.verdict not in PASSING]
        cases.sort(key=lambda case: WORST_FIRST.index(case.verdict))
        rows = [[_cell(c.id), c.verdict, _cell(c.reason or "")] for c in cases[:_MOST_ROWS]]
        yield from _table(["Case", "Verdict", "Reason"], rows, len(cases))
    yield from _list([*(target.unusual or []), *(target.twin.summary if target.twin else [])])


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], total: int = 0) -> Iterator[str]:
    if rows:
        lines = [header, ["---"] * len(header), *rows]
        yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    if total > len(rows):
        yield f"{total - len(rows):,} more are in `junit.xml`."


def _list(lines: Iterable[str]) -> list[str]:
    items = "\n".join(f"- {_text(line)}" for line in lines)
    return [items] if items else []


def _text(text: str) -> str:
    """Put all but plain words in a code span, where a server links no address, @name or #number."""
    line = " ".join(printable(text).split())
    line = line[:_LONGEST_TEXT] + "..." * (len(line) > _LONGEST_TEXT)
    if _PLAIN.fullmatch(line) and "www." not in line.lower():
        return line
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    space = " " * ("`" in line)
    return f"{fence}{space}{line}{space}{fence}" if line else ""


def _cell(text: str) -> str:
    """In a table, a bar ends the cell even in a code span, unless one backslash escapes it."""
    return _text(text.replace("\\|", "\\ |")).replace("|", "\\|")
