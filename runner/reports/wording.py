"""How every report words a figure and a case."""

from ctrun.runner.record import CaseResult, Figure, RunRecord


def figure_value(figure: Figure) -> str:
    """Rounded, but never so far that a value past its limit reads as the limit."""
    digits = 2
    while digits < 12 and not figure.holds and round(figure.value, digits) == figure.limit:
        digits += 1
    return f"{round(figure.value, digits):.12g} {figure.unit}".strip()


def figure_limit(figure: Figure) -> str:
    bound = "at most" if figure.must_be == "<=" else "at least"
    return f"{bound} {figure.limit:g} {figure.unit}".strip()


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


def readings_text(record: RunRecord) -> str:
    return ", ".join(f"{name} = {str(value).lower()}" for name, value in record.readings.items())
