"""`--baseline`: what is worse than in an earlier run. It decides the exit code, and no verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ctrun.runner.results.consistency import verdict_of_changes
from ctrun.runner.results.record import (
    NOT_RUN,
    Baseline,
    CaseResult,
    Change,
    ChangeKind,
    Figure,
    RunRecord,
    Shard,
    TargetResult,
    TestResult,
    Verdict,
)
from ctrun.runner.results.stored import read_record
from ctrun.runner.results.wording import (
    check_text,
    figure_text,
    figure_value,
    lacking_shards_text,
)
from ctrun.runner.text import count
from ctrun.targets.errors import SetupError, nearest

_NOISE = 0.05
"""A figure counts as at least this share of its limit beyond it, since a time is never the same."""


class BaselineError(SetupError):
    """The baseline cannot be used."""


@dataclass(frozen=True)
class BaselineRun:
    path: Path
    record: RunRecord

    @classmethod
    def read(cls, path: Path, suite: str, shard: Shard | None) -> Self:
        try:
            record = read_record(path)
        except SetupError as error:
            raise BaselineError(f"--baseline: {error}") from None
        if record.suite != suite:
            raise BaselineError(f"--baseline {path} is a run of {record.suite}, not of {suite}.")
        if record.shard not in (None, shard):
            raise BaselineError(
                f"--baseline {path} is only shard {record.shard}.\nGive the merged run."
            )
        return cls(path, record)

    def pair(self, names: Sequence[str]) -> dict[str, TargetResult]:
        """Find each target's baseline: the only target there, or the one of the same name."""
        known = {target.name: target for target in self.record.targets}
        if len(known) == 1:
            return dict.fromkeys(names, self.record.targets[0])
        for name in names:
            if name not in known:
                advice = nearest(name, known)
                raise BaselineError(f"--baseline {self.path} has no target {name}. {advice}")
        return {name: known[name] for name in names}

    def compare(self, record: RunRecord) -> Baseline:
        before = self.pair([target.name for target in record.targets])
        is_narrowed = _selection(record) not in ({}, _selection(self.record))
        lacking = lacking_shards_text(record.merged_from or [])
        targets = {}
        for target in record.targets:
            changes = _changes(before[target.name], target, is_narrowed or bool(record.shard))
            if lacking:
                changes.append(Change(id="shards", kind="incomplete", text=lacking))
            targets[target.name] = changes
        return Baseline(
            path=str(self.path.absolute()),
            started=self.record.started,
            verdict=verdict_of_changes(targets),
            targets=targets,
        )


def _selection(record: RunRecord) -> dict[str, set[str]]:
    return {key: set(values) for key, values in record.selection.items() if values}


def _changes(old: TargetResult, new: TargetResult, is_part: bool) -> list[Change]:
    before = {case.id: case for case in old.cases}
    changes = [
        Change(id=case.id, kind=found[0], text=found[1])
        for case in new.cases
        if (found := _case_change(before.get(case.id), case))
    ]
    ids = {case.id for case in new.cases}
    # Only a build that is not bit-exact needs the cases that have no vector, such as MOS-LQO's.
    is_exact = all(case.verdict == "bit-exact" for case in new.cases)
    needed = (c for c in old.cases if c.vector_sha256 or c.verdict == "bit-exact" or not is_exact)
    gone = [case.id for case in needed if case.id not in ids]
    if ids.isdisjoint(before):
        text = "this run and the baseline have no case in common"
        changes.append(Change(id="missing cases", kind="incomplete", text=text))
    elif gone and not is_part:
        text = f"this run lacks {count(len(gone), 'case')} of the baseline, such as {gone[0]}"
        changes.append(Change(id="missing cases", kind="incomplete", text=text))
    kinds = {change.kind for change in changes}
    return [*changes, *_total_changes(old, new, kinds, has_all_cases=not gone)]


def _case_change(old: CaseResult | None, new: CaseResult) -> tuple[ChangeKind, str] | None:
    reason = f": {new.reason}" if new.reason else ""
    if new.verdict == "error":
        return "error", f"a lab fault{reason}"
    if old is None or not _has_result(old):
        kinds: dict[str, ChangeKind] = {"fail": "worse", "incomplete": "incomplete"}
        return kinds.get(
            new.verdict, "new"
        ), f"{new.verdict}, with no result in the baseline{reason}"
    if old.vector_sha256 and new.vector_sha256 and old.vector_sha256 != new.vector_sha256:
        # Unless it is bit-exact, nothing says that it is no worse.
        kinds = {"fail": "worse", "bit-exact": "new"}
        return kinds.get(new.verdict, "incomplete"), f"{new.verdict}, on another vector{reason}"
    text = f"{old.verdict} -> {new.verdict}{reason}"
    match old.verdict, new.verdict:
        case "fail", "fail":
            if how := _how_much_worse(old, new):
                return "worse", f"a known failure got worse: {how}"
            changed = ", with another output" * (old.output_sha256 != new.output_sha256)
            return "known", f"fails as in the baseline{changed}{reason}"
        case (_, "fail") | ("bit-exact", "pass"):
            return "worse", text
        case "bit-exact", "incomplete" if new.first_difference:  # no corridor can judge it
            return "worse", text
        case "incomplete", "incomplete" if _is_same_output(old, new):
            return "known", f"not judged, and the same as in the baseline{reason}"
        case _, "incomplete":
            return "incomplete", text
        case ("fail" | "incomplete", _) | ("pass", "bit-exact"):
            return "mended", text
    return None


def _has_result(case: CaseResult) -> bool:
    is_lost = case.verdict == "incomplete" and not (case.output_sha256 or case.scores)
    return case.verdict != "error" and not is_lost


def _is_same_output(old: CaseResult, new: CaseResult) -> bool:
    if old.output_sha256:
        return old.output_sha256 == new.output_sha256
    return old.scores == new.scores


def _how_much_worse(old: CaseResult, new: CaseResult) -> str | None:
    """Say how a case that failed before fails worse now, if it does."""
    if old.ended_badly:
        return None
    if new.ended_badly and not old.log:  # a record of the first release has only the log
        return new.reason
    if old.figures and not new.figures:
        return f"it can no longer be measured: {new.reason}"
    if old.figures and new.figures:
        before = {figure.name: figure for figure in old.figures}
        for figure in (each for each in new.figures if each not in old.figures):
            if how := _figure_change(before.get(figure.name), figure):
                return how
    failed = {check.name for check in old.checks or [] if not check.holds}
    held = {check.name for check in old.checks or []} - failed
    for check in new.checks or []:
        if not check.holds and check.name in held:
            return check_text(check)
    was, now = old.first_difference, new.first_difference
    if was and now and not new.figures and now.frame < was.frame:
        return f"it differs from frame {now.frame:,}, and did from frame {was.frame:,}"
    return None


def _figure_change(old: Figure | None, new: Figure) -> str | None:
    """Describe a figure that is newly beyond its limit, or more than twice as far beyond it."""
    if new.holds:
        return None
    if old is None or old.holds:
        return figure_text(new)
    was = max(abs(old.value - old.limit), _NOISE * abs(old.limit))
    is_worse = abs(new.value - new.limit) > 2 * was
    return f"{figure_text(new)}, and was {figure_value(old)}" if is_worse else None


def _total_changes(
    old: TargetResult, new: TargetResult, case_kinds: set[ChangeKind], has_all_cases: bool
) -> Iterator[Change]:
    """Compare what no single case shows: totals, tests that did not run, and limits on cost."""
    before = {test.name: test for test in old.tests}
    explained = {"pass", *(case.verdict for case in new.cases)}
    for test in new.tests:
        earlier = before.get(test.name)
        change = _test_change(earlier, test, new.cases, has_all_cases)
        if not change and _has_own_cause(earlier, test, new.cases, case_kinds):
            is_known = earlier is not None and _outcome(earlier) == _outcome(test)
            change = Change(id=test.name, kind=_kind_of(test.verdict, is_known), text=test.summary)
        if change := change or _unjudged_change(test, old.cases, new.cases):
            explained.add(test.verdict)
            yield change
    if limits := new.cost and new.cost.limits:
        yield from _cost_changes(old.cost.limits if old.cost else None, limits)
        explained.add(limits.verdict)
    if new.verdict not in explained:
        is_known = (old.verdict, old.statement) == (new.verdict, new.statement)
        yield Change(id="verdict", kind=_kind_of(new.verdict, is_known), text=new.statement)


def _outcome(test: TestResult) -> tuple[Verdict, bool]:
    return test.verdict, test.summary.startswith(NOT_RUN)


def _unjudged_change(
    test: TestResult, old: Sequence[CaseResult], new: Sequence[CaseResult]
) -> Change | None:
    """A case may pass by itself however bad it is, if its limit is on a mean that was left out."""
    before = {case.id: case.output_sha256 for case in old if case.verdict == "pass"}
    passed = (case for case in new if case.verdict == "pass" and case.id in before)
    changed = sum(case.output_sha256 != before[case.id] for case in passed)
    if not (test.not_judged and changed):
        return None
    text = (
        f"the output of {count(changed, 'other case')} has changed, and {test.not_judged} can be "
        "judged only if all cases pass. Leave the known failures out with --skip"
    )
    return Change(id=test.name, kind="incomplete", text=text)


def _test_change(
    old: TestResult | None, new: TestResult, cases: Sequence[CaseResult], has_all_cases: bool
) -> Change | None:
    """Compare the figures and checks that a test has over all its cases."""
    if new.verdict == "pass":
        return None
    own = [figure for case in cases if case.verdict == "fail" for figure in case.figures or []]
    missed = [figure for figure in new.figures if not figure.holds and figure not in own]
    before: Mapping[str, Figure] = {figure.name: figure for figure in old.figures} if old else {}
    broken = {check.name for check in (old and old.checks) or [] if not check.holds}
    failed = [check for check in new.checks or [] if not check.holds]
    news = [how for figure in missed if (how := _figure_change(before.get(figure.name), figure))]
    news += [check_text(check) for check in failed if check.name not in broken]
    if news:
        # A total over fewer cases may miss its limit although nothing has changed.
        is_worse = new.verdict == "fail" and has_all_cases
        return Change(id=new.name, kind="worse" if is_worse else "incomplete", text="; ".join(news))
    text = "; ".join([*map(figure_text, missed), *map(check_text, failed)])
    return Change(id=new.name, kind="known", text=text) if text else None


def _has_own_cause(
    old: TestResult | None, new: TestResult, cases: Sequence[CaseResult], kinds: set[ChangeKind]
) -> bool:
    """Whether a test misses a pass for a reason that the changes of the cases do not show."""
    if new.verdict == "pass":
        return False
    if new.summary.startswith(NOT_RUN) or all(case.verdict != new.verdict for case in cases):
        return True
    is_shown = bool(kinds & {"worse", _kind_of(new.verdict, is_known=False)})
    return old is not None and old.verdict == "pass" and not is_shown


def _cost_changes(old: TestResult | None, new: TestResult) -> Iterator[Change]:
    if new.verdict == "pass":
        if old and old.verdict == "fail":
            yield Change(id=new.name, kind="mended", text=new.summary)
        return
    before = {figure.unit: figure for figure in old.figures} if old else {}  # a name has its case
    is_known = old is not None and old.verdict == new.verdict
    is_known &= not any(_figure_change(before.get(each.unit), each) for each in new.figures)
    yield Change(id=new.name, kind=_kind_of(new.verdict, is_known), text=new.summary)


def _kind_of(verdict: Verdict, is_known: bool) -> ChangeKind:
    if verdict == "error":  # a lab fault is never known
        return "error"
    return "known" if is_known else "worse" if verdict == "fail" else "incomplete"
