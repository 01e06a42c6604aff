"""MPAI-CAE's Conformance Testing form, filled in for each target."""

import json
from pathlib import PurePath
from typing import Any

from ctrun.runner.reports.pages import render, template_text
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult, worst
from ctrun.runner.results.wording import figure_text, test_details

_FINAL = {"pass": "Passed", "fail": "Not passed", "error": "No result", "incomplete": "Incomplete"}
_LAST = ("Final assertion", "Reason")
_ASSERTION = {"pass": "T", "fail": "F"}


def form_json(record: RunRecord) -> bytes:
    text = json.dumps({"format": 1, "forms": _forms(record)}, indent=1, ensure_ascii=False)
    return text.encode(errors="replace") + b"\n"


def form_html(record: RunRecord) -> bytes:
    return render(template_text(__package__, "form.html"), forms=_forms(record))


def _forms(record: RunRecord) -> list[dict[str, Any]]:
    return [_form(record, target) for target in record.targets]


def _form(record: RunRecord, target: TargetResult) -> dict[str, Any]:
    given, dataset, test = record.implementation, record.sources["dataset"], target.tests[0]
    rows = [row for case in target.cases for row in _rows(case, dataset["files"][case.id])]
    averages = [f"average {name}: {value:.4g}" for name, value in (test.scores or {}).items()]
    # A shard's records may all pass, while the means or the listeners fail the AIM.
    verdict = worst([target.verdict, "incomplete"]) if record.shard else target.verdict
    return {
        "title": f"Conformance Testing form: {test.name}",
        "target": target.name,
        "fields": {
            "Conformance Tester ID": given["tester"],
            "Standard, Use Case ID and Version": record.readings["form.standard_id"],
            "Name of AIM": given["name"],
            "Implementer ID": given["implementer"],
            "AIM Implementation Version": given["version"],
            "Neural Network Version": given["network_version"],
            "Identifier of Conformance Testing Dataset": dataset["id"],
            "Test ID": given["test_id"],
            "Execution time": f"{record.seconds:g} s",
            "Test comment": given["comment"],
            "Test Date": record.started[:10].replace("-", "/"),
        },
        "columns": [*dict.fromkeys(c for row in rows for c in row if c not in _LAST), *_LAST],
        "actual_output": rows,
        "results": [*averages, *map(figure_text, test.figures), *test_details(test)],
        "final_evaluation": _FINAL[verdict],
        "statement": target.statement,
        "notes": record.notes,
        "readings": record.readings,
    }


def _rows(case: CaseResult, files: dict[str, dict[str, object]]) -> list[dict[str, str]]:
    """Make a row for the record, and one for each label or object that has its own scores."""
    name = case.id.partition("/")[2]
    row = {"Record": name}
    for title, ports in (("Input data", files["inputs"]), ("Expected output", files["expected"])):
        row |= (
            {title: ", ".join(PurePath(str(path)).name for path in ports.values())} if ports else {}
        )
    row |= {check.name: "T" if check.holds else "F" for check in case.checks or []}
    row |= {"Figures": "\n".join(map(figure_text, case.figures))} if case.figures else {}
    parts = {"": row}
    for key, value in (case.scores or {}).items():
        measure, _, label = key.partition(":")
        parts.setdefault(label, {"Record": name, "Label": label})[measure] = f"{value:.4g}"
    row["Final assertion"] = _ASSERTION.get(case.verdict, case.verdict)
    row["Reason"] = "" if case.verdict == "pass" else case.reason or ""
    return list(parts.values())
