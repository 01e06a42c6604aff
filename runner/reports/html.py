"""report.html: one file that needs no network, and stays quick however many cases it has."""

import base64
import hashlib
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ctrun.runner.reports.pages import render, template_text
from ctrun.runner.reports.scope import scope_sentences, share_text
from ctrun.runner.results import cost, wording
from ctrun.runner.results.globs import matches
from ctrun.runner.results.record import CaseResult, RunRecord, TestResult, worst
from ctrun.runner.results.stored import plot_data_path, read_plot_data
from ctrun.runner.text import count, notify, printable
from ctrun.targets.errors import SetupError

MOST_CHARTS = 300
MOST_CLIPS = 30
MOST_TWIN_CASES = 200
_SCRIPTS = ("elements.js", "charts.js", "report.js")


def report_html(record: RunRecord, run: Path, featured: Sequence[str]) -> bytes:
    script = "\n".join(template_text(__package__, name) for name in _SCRIPTS)
    return render(
        template_text(__package__, "report.html"),
        record=record,
        wording=wording,
        cost=cost,
        flat=_flat,
        most_twin_cases=MOST_TWIN_CASES,
        left_out=_left_out(record),
        scope=scope_sentences(record, record.targets),
        data=_cases(record) | _plots(record, run, featured),
        style=template_text(__package__, "report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _cases(record: RunRecord) -> dict[str, Any]:
    """Pack the results for the page. Each is a verdict's index, then indexes into `texts`."""
    texts: dict[str, int] = {}
    rows: dict[str, list[list[int] | None]] = {}
    for column, target in enumerate(record.targets):
        for case in target.cases:
            lines = (texts.setdefault(line, len(texts)) for line in _lines(case))
            row = rows.setdefault(case.id, [None] * len(record.targets))
            row[column] = [wording.WORST_FIRST.index(case.verdict), *lines]
    return {
        "verdicts": wording.WORST_FIRST,
        "targets": [target.name for target in record.targets],
        "cases": list(rows.items()),
        "texts": list(texts),
        "tally": share_text(record, record.targets),
        # They are apart from the texts, since a search for a bit rate must not find a cost.
        "costs": {
            f"{column} {case.id}": printable(text)
            for column, target in enumerate(record.targets)
            for case in target.cases
            if (text := cost.case_cost_text(case))
        },
    }


def _lines(case: CaseResult) -> list[str]:
    """List a case's reason, then its details. Without checks, the reason has the figure."""
    figures = map(wording.figure_text, case.figures or [] if case.checks else [])
    faults = (f"repeated after a lab fault: {fault}" for fault in case.lab_faults or [])
    twin = filter(None, [wording.twin_text(case)])
    lines = [*wording.case_details(case), *twin, *figures, *(case.warnings or []), *faults]
    return [printable(line) for line in (case.reason or "", *lines)]


def _plots(record: RunRecord, run: Path, featured: Sequence[str]) -> dict[str, Any]:
    """The plots that fit on the page, and for the other cases a note on why they have none."""
    plots: dict[str, Any] = {}
    notes, problems = {}, []
    for column, case in _worst_first(record, featured):
        key = f"{column} {case.id}"
        path = plot_data_path(run, record.targets[column].name, case.id)
        advice = f"For this one, run: ctrun report RUN_DIR -k {shlex.quote(printable(case.id))}"
        if not path.exists():
            notes[key] = "The run folder has no audio or curve of this case to draw."
        elif len(plots) >= MOST_CHARTS:
            notes[key] = f"The page has charts for {MOST_CHARTS} cases. {advice}"
        else:
            try:
                plot = read_plot_data(path, case)
            except SetupError as problem:
                problems.append(problem)
                notes[key] = printable(f"The chart cannot be drawn: {problem}")
                continue
            if plot.clip and len(plots) >= MOST_CLIPS:
                plot = plot.replace(clip=None)
                notes[key] = f"The page has clips for {MOST_CLIPS} cases. {advice}"
            plots[key] = plot.model_dump(exclude_none=True)
    if problems:
        notify(f"The report lacks {count(len(problems), 'chart')}. {problems[0]}")
    return {"exhibits": plots, "plot_notes": notes}


def _worst_first(record: RunRecord, featured: Sequence[str]) -> list[tuple[int, CaseResult]]:
    """The cases that differ, with their targets' indexes. The targets take turns."""
    ranked = []
    for column, target in enumerate(record.targets):
        turns = Counter[str]()
        inexact = [case for case in target.cases if case.first_difference]
        for case in sorted(inexact, key=lambda c: wording.margin(c) * (c.verdict == "pass")):
            is_asked = any(matches(case.id, glob) for glob in featured)
            turns[case.verdict] += 1
            rank = not is_asked, wording.WORST_FIRST.index(case.verdict), turns[case.verdict]
            ranked.append((rank, column, case))
    return [(column, case) for _, column, case in sorted(ranked, key=lambda each: each[:2])]


def _left_out(record: RunRecord) -> list[dict[str, Any]]:
    rows = []
    for build, dumped in record.sources.get("corridor", {}).get("left_out", {}).items():
        if tests := [TestResult.model_validate(test) for test in dumped]:
            figures = {figure.name: figure for test in tests for figure in test.figures}
            rows.append(
                {"build": build, "figures": figures, "verdict": worst(t.verdict for t in tests)}
            )
    return rows


def _flat(source: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Flatten nested facts for display, except those that are long or have their own table."""
    flat: dict[str, str] = {}
    for key, value in source.items():
        if isinstance(value, dict):
            flat |= {} if key in ("left_out", "files") else _flat(value, f"{prefix}{key} ")
        elif value not in (None, []):
            flat[prefix + key] = (
                ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            )
    return flat
