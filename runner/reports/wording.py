"""How every report words a figure and a case."""

from collections import Counter
from collections.abc import Sequence

from ctrun.runner.record import CaseResult, Check, Figure, RunRecord, TestResult
from ctrun.runner.text import count

_WORDS = {
    "bit-exact": "bit-exact",
    "pass": "within the limits",
    "fail": "failed",
    "error": "lost to a lab fault",
    "incomplete": "not judged",
}
_BOUNDS = {"<": "below", "<=": "at most", ">=": "at least", ">": "above"}


def figure_value(figure: Figure) -> str:
    """Rounded, but never so far that a value beside its limit reads as the limit."""
    digits = 4 if figure.row else 2
    while digits < 12 and figure.value != figure.limit == round(figure.value, digits):
        digits += 1
    value = f"{figure.value:z.{digits}f}" if figure.row else f"{round(figure.value, digits):.12g}"
    return f"{value} {figure.unit}".strip()


def figure_limit(figure: Figure) -> str:
    return f"{_BOUNDS[figure.must_be]} {figure.limit:g} {figure.unit}".strip()


def figure_text(figure: Figure) -> str:
    return f"{figure.name}: {figure_value(figure)} ({figure_limit(figure)})"


def tally_text(cases: Sequence[CaseResult], noun: str) -> str:
    tally = Counter[str](case.verdict for case in cases)
    parts = (f"{tally[verdict]:,} {word}" for verdict, word in _WORDS.items() if tally[verdict])
    return f"{count(len(cases), noun)}: {', '.join(parts)}"


def check_text(check: Check) -> str:
    return f"{check.name}: {check.detail or ('holds' if check.holds else 'does not hold')}"


def case_details(case: CaseResult) -> list[str]:
    """The lines that follow a case's reason."""
    lines = []
    if difference := case.first_difference:
        lines.append(f"first difference at frame {difference.frame} ({difference.seconds:.2f} s)")
    broken = [check for check in case.checks or [] if not check.holds]
    lines += map(check_text, broken[1:])  # the reason is the first
    if case.log:
        lines.extend(f"| {line}" for line in case.log.splitlines()[-3:])
    return lines


def test_details(test: TestResult) -> list[str]:
    caveat = [f"Indicative only: {'; '.join(test.indicative)}."] if test.indicative else []
    told = [c for c in test.checks or [] if not any(c.name in f.name for f in test.figures)]
    return [*map(check_text, told), *(test.details or []), *caveat]


def readings_text(record: RunRecord) -> str:
    return ", ".join(f"{name} = {str(value).lower()}" for name, value in record.readings.items())
