"""How every report words a figure and a case."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from ctrun.runner.results.record import (
    Baseline,
    CaseResult,
    Check,
    Difference,
    ExtraResult,
    Figure,
    MergedShard,
    RunRecord,
    Step,
    TargetResult,
    TestResult,
    Verdict,
    worst,
)
from ctrun.runner.text import count, log_excerpt

_WORDS = {
    "bit-exact": "bit-exact",
    "pass": "within the limits",
    "fail": "failed",
    "error": "lost to a lab fault",
    "incomplete": "not judged",
}
WORST_FIRST = ("fail", "error", "incomplete", "pass", "bit-exact")
STEPS_NOTE = (
    "A frame that fails a step goes on to the next step. Only a frame that fails the last step "
    "counts against its case."
)
CHANGE_WORDS = {
    "worse": "worse",
    "error": "lost to a lab fault",
    "incomplete": "not compared",
    "mended": "mended",
    "known": "known",
    "new": "new",
}
_BOUNDS = {"<": "below", "<=": "at most", ">=": "at least", ">": "above"}


def figure_value(figure: Figure) -> str:
    """Round a figure, but keep enough digits to tell the value from its limit."""
    is_small_ratio = not figure.unit and 0 < figure.value < 0.1
    digits = 4 if figure.row or is_small_ratio else 2
    digits += 2 * (not figure.row and 0 < figure.limit < 0.01)
    excess = figure.value - figure.limit
    while digits < 12 and excess and (round(figure.value, digits) - figure.limit) * excess <= 0:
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


def test_of(name: str, cases: Sequence[CaseResult]) -> TestResult:
    """A test that passes if all its cases do."""
    verdict = worst(case.verdict for case in cases)
    return TestResult(name=name, verdict=verdict, summary=tally_text(cases, "case"))


def shortfall_text(verdict: Verdict, cases: Sequence[CaseResult], noun: str = "case") -> str:
    """A sentence on the cases that have this verdict, which is not a pass."""
    share = f"{sum(case.verdict == verdict for case in cases):,} of {count(len(cases), noun)}"
    if verdict == "error":
        return f"A lab fault left {share} without a result. Fix it, then run again with --resume."
    if verdict == "fail":
        return f"{share} failed."
    return f"Nothing failed, but {share} could not be judged."


def lacking_shards_text(shards: Sequence[MergedShard]) -> str | None:
    """Name the shards without which a merge cannot pass."""
    sentences = []
    for state in ("missing", "unfinished"):
        if names := [str(shard) for shard in shards if shard.state == state]:
            subject = f"Shards {', '.join(names)} are" if names[1:] else f"Shard {names[0]} is"
            sentences.append(f"{subject} {state}.")
    return " ".join(sentences) or None


def merged_shard_text(shard: MergedShard) -> str:
    if shard.state == "missing":
        return f"Shard {shard} is missing."
    places = (
        f"{name} ({identity['hostname']})" if identity else name
        for name, identity in (shard.targets or {}).items()
    )
    unfinished = ", and did not finish" * (shard.state == "unfinished")
    return f"Shard {shard} ran on {', '.join(places)} for {shard.seconds or 0:,.1f} s{unfinished}."


def baseline_text(baseline: Baseline) -> str:
    kinds = Counter[str](change.kind for each in baseline.targets.values() for change in each)
    tally = ", ".join(f"{kinds[k]:,} {words}" for k, words in CHANGE_WORDS.items() if kinds[k])
    finding = {"pass": "No worse than the baseline", "fail": "Worse than the baseline"}.get(
        baseline.verdict, "Not fully compared with the baseline"
    )
    return f"{finding}{f': {tally}' if tally else ''}."


def difference_text(place: Difference) -> str:
    units = (("sample", place.sample), ("bit", place.bit))
    finer = "".join(f", {unit} {index:,}" for unit, index in units if index is not None)
    context = f": {place.context}" if place.context else ""
    return f"frame {place.frame} ({place.seconds:.2f} s){finer}{context}"


def steps_rows(steps: Sequence[Step]) -> list[list[str]]:
    """Table B.2, with its header."""

    def share(part: int, whole: int) -> str:
        return f"{100 * part / whole:.2f} %" if whole else "-"

    so_far = accumulate(step.passing for step in steps)
    return [
        ["Table B.2", *(step.name for step in steps)],
        ["frames tested", *(f"{step.tested:,}" for step in steps)],
        ["frames passing", *(f"{step.passing:,}" for step in steps)],
        ["frames failing", *(f"{step.tested - step.passing:,}" for step in steps)],
        ["ratio passing", *(share(step.passing, step.tested) for step in steps)],
        ["ratio failing", *(share(step.tested - step.passing, step.tested) for step in steps)],
        ["cumulative share", *(share(passing, steps[0].tested) for passing in so_far)],
    ]


def figure_rows(figures: Sequence[Figure]) -> dict[str, list[Figure]]:
    """Group by row the figures that are cells of a table."""
    rows: dict[str, list[Figure]] = {}
    for figure in figures:
        if figure.row:
            rows.setdefault(figure.row, []).append(figure)
    return rows


def margin(case: CaseResult) -> float:
    """How near a case came to a limit, as a share of that limit."""
    figures = [f for f in case.figures or [] if f.value or f.limit]  # none of none is not near
    return min((abs(f.limit - f.value) / abs(f.limit or 1) for f in figures), default=1)


def check_text(check: Check) -> str:
    return f"{check.name}: {check.detail or ('holds' if check.holds else 'does not hold')}"


def case_details(case: CaseResult) -> list[str]:
    """The lines that follow a case's reason."""
    lines = []
    first, failure = case.first_difference, case.first_failure
    if first:
        lines.append(f"first difference at {difference_text(first)}")
    if failure and not (first and first.frame == failure.frame):
        lines.append(f"first outside the corridor at {difference_text(failure)}")
    if case.board and case.verdict == "fail":
        lines.append(f"on the board {case.board}")
    lines += case.diagnosis or []
    broken = [check for check in case.checks or [] if not check.holds]
    lines += map(check_text, broken[1:])  # the reason is the first
    return lines + log_excerpt(case.log)


def twin_text(case: CaseResult | ExtraResult) -> str | None:
    """How a case compares with the twin. None in a run that has no twin."""
    if case.twin == "same":
        return "identical to the twin"
    if case.twin is None:
        return case.twin_reason and f"not compared with the twin: {case.twin_reason}"
    place = case.twin_difference
    return f"{case.twin_reason}{f', first at {difference_text(place)}' if place else ''}"


def unlike_twin(target: TargetResult) -> list[CaseResult | ExtraResult]:
    """The cases that differ from the twin, and then the extra ones that do."""
    cases: list[CaseResult | ExtraResult] = [*target.cases, *(target.extra_cases or [])]
    return [case for case in cases if case.twin == "differs"]


def twin_details(case: CaseResult | ExtraResult) -> list[str]:
    """The lines that follow `twin_text`. Those of a vector's case are in `case_details`."""
    if isinstance(case, CaseResult):
        return []
    return [*(case.diagnosis or []), *log_excerpt(case.log), f"command: {case.command}"]


def test_details(test: TestResult) -> list[str]:
    caveat = [f"Indicative only: {'; '.join(test.indicative)}."] if test.indicative else []
    checks = [c for c in test.checks or [] if not any(c.name in f.name for f in test.figures)]
    return [*map(check_text, checks), *(test.details or []), *caveat]


def was_measured(case: CaseResult) -> bool:
    """Whether an output was judged by more than its bytes. Only then do the readings matter."""
    evidence = case.figures or case.scores or case.checks or case.steps
    return bool(evidence) and case.verdict != "bit-exact"


def readings_text(record: RunRecord) -> str:
    return ", ".join(f"{name} = {reading_value(value)}" for name, value in record.readings.items())


def reading_value(value: object) -> str:
    """Write a reading as a config would."""
    return str(value).lower() if isinstance(value, bool) else str(value)
