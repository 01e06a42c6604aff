"""How every report words a figure and a case."""

from ctrun.runner.record import CaseResult, Figure, RunRecord, TestResult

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


def case_details(case: CaseResult) -> list[str]:
    """The lines that follow a case's reason."""
    lines = []
    if difference := case.first_difference:
        lines.append(f"first difference at frame {difference.frame} ({difference.seconds:.2f} s)")
    if case.log:
        lines.extend(f"| {line}" for line in case.log.splitlines()[-3:])
    return lines


def test_details(test: TestResult) -> list[str]:
    caveat = [f"Indicative only: {'; '.join(test.indicative)}."] if test.indicative else []
    return [*(test.details or []), *caveat]


def readings_text(record: RunRecord) -> str:
    return ", ".join(f"{name} = {str(value).lower()}" for name, value in record.readings.items())
