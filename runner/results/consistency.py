"""Whether the verdicts of a record follow from its results."""

from collections.abc import Mapping, Sequence

from ctrun.runner.results.record import (
    PASSING,
    Baseline,
    CaseVerdict,
    Change,
    RunRecord,
    TargetResult,
    TestResult,
    Verdict,
    worst,
)

_BY_KIND: dict[str, Verdict] = {"worse": "fail", "error": "error", "incomplete": "incomplete"}


def contradiction(record: RunRecord) -> str | None:
    if not record.targets:
        return "it has no target"
    for target in record.targets:
        if problem := _in_target(target):
            return f"{target.name} {problem}"
    if record.verdict != (of_targets := worst(target.verdict for target in record.targets)):
        return f"the run has the verdict {record.verdict}, but its targets give {of_targets}"
    if record.baseline and not _follows(record.baseline, record.targets):
        return "its comparison with the baseline does not fit its cases"
    return None


def verdict_of_changes(changes: Mapping[str, Sequence[Change]]) -> Verdict:
    """The verdict of a comparison with a baseline."""
    kinds = (change.kind for each in changes.values() for change in each)
    return worst(["pass", *(_BY_KIND.get(kind, "pass") for kind in kinds)])


def _follows(baseline: Baseline, targets: Sequence[TargetResult]) -> bool:
    for target in targets:
        changes = baseline.targets.get(target.name)
        unpassed = {case.id for case in target.cases if case.verdict not in PASSING}
        if changes is None or unpassed - {change.id for change in changes}:
            return False
    return baseline.verdict == verdict_of_changes(baseline.targets)


def made_consistent(target: TargetResult) -> TargetResult:
    """Let the worst of a target's verdicts stand, whatever a suite has concluded."""
    if not (problem := _in_target(target)):
        return target
    if target.verdict == "fail" and not target.conformant:  # by a rule that no test shows
        rule = TestResult(name="The suite's verdict", verdict="fail", summary=target.statement)
        return target.replace(tests=[*target.tests, rule])
    verdict = worst([target.verdict, *(verdict for _, verdict in _results_of(target))])
    statement = f"By its suite, this target {problem}."
    return target.replace(verdict=verdict, conformant=False, statement=statement)


def _results_of(target: TargetResult) -> list[tuple[str, CaseVerdict]]:
    cases = ((case.id, case.verdict) for case in target.cases)
    return [*cases, *((test.name, test.verdict) for test in target.tests)]


def _in_target(target: TargetResult) -> str | None:
    results = _results_of(target)
    if target.conformant and (problem := _against_a_pass(target, results)):
        return f"is called conformant, but {problem}"
    if limits := target.cost and target.cost.limits:  # they do not count towards conformance
        results.append((limits.name, limits.verdict))
    if target.verdict == "pass":
        problem = _against_a_pass(target, results)
    elif target.verdict == "fail":
        problem = None if any(verdict == "fail" for _, verdict in results) else "nothing failed"
    else:
        problem = next((f"{name} failed" for name, verdict in results if verdict == "fail"), None)
    return problem and f"has the verdict {target.verdict}, but {problem}"


def _against_a_pass(target: TargetResult, results: list[tuple[str, CaseVerdict]]) -> str | None:
    if not target.cases:
        return "it has no case"
    return next((f"{name} has {v}" for name, v in results if v not in PASSING), None)
