"""From the records' results to a target's verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.results.record import CaseResult, TestResult, worst
from ctrun.runner.results.wording import check_text, shortfall_text, tally_text
from ctrun.runner.suites.cae.assignment import CaeAssignment
from ctrun.runner.suites.cae.formats.checklist import CannotJudge, Checklist, bounded
from ctrun.runner.suites.cae.spec.listening import Answers, ListeningTest, read_answers
from ctrun.runner.text import count


@dataclass(frozen=True)
class AimConclusion:
    test: TestResult
    statement: str


def conclude(
    assignment: CaeAssignment,
    results: Sequence[CaseResult],
    listening: Path,
    answers: Answers | None,
) -> AimConclusion:
    """Decide a target's verdict. Without `answers`, the sheet in the run folder is read."""
    test, seen, lacking = assignment.test, Checklist(), None
    verdict = worst(result.verdict for result in results)
    readings = assignment.manifest.readings
    # A mean over some of the records would say nothing of the rest.
    if test.summarise and verdict == "pass":
        try:
            test.summarise([result.scores or {} for result in results], readings, seen)
        except CannotJudge as obstacle:
            lacking = str(obstacle)
    if test.listen and verdict == "pass":
        pairs = list(zip(assignment.cases, results, strict=True))
        hashes = {case.record.id: f"{r.vector_sha256} {r.output_sha256}" for case, r in pairs}
        session = ListeningTest(listening, hashes, readings.srs.listeners)
        test.listen([assignment.run(case) for case in assignment.cases], session)
        if session.items:
            session.write_sheet()
            lacking = session.judge(
                read_answers([session.sheet]) if answers is None else answers, seen
            )
    broken = [check for check in seen.checks.values() if not check.holds]
    over_all = "the means" if test.summarise else "the listening test" if test.listen else None
    result = TestResult(
        name=f"{test.aim.name} ({test.aim.clause})",
        verdict="fail" if broken else "incomplete" if lacking else verdict,
        summary=tally_text(results, "record"),
        figures=seen.figures,
        checks=list(seen.checks.values()) or None,
        scores={name: bounded(value) for name, value in seen.scores.items()} or None,
        not_judged=None if verdict == "pass" else over_all,
    )
    shortfall = shortfall_text(verdict, results, "record")
    statements = {
        "fail": f"Not passed: {check_text(broken[0])}." if broken else f"Not passed: {shortfall}",
        "error": shortfall,
        "incomplete": f"Nothing failed, but {lacking}" if lacking else shortfall,
        "pass": f"Passed on {count(len(results), 'record')}.",
    }
    return AimConclusion(result, statements[result.verdict])
