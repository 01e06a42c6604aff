"""A target's cost by mode, and the config's limits on it. It needs only the stored figures."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from ctrun.runner.results.cost import emulation_text, mode_cost, place_text, real_time_factor
from ctrun.runner.results.record import (
    CaseResult,
    Figure,
    TargetCost,
    TargetResult,
    TestResult,
    Verdict,
    worst,
)
from ctrun.runner.results.wording import figure_value
from ctrun.runner.text import count
from ctrun.targets.settings import TargetSettings


@dataclass(frozen=True)
class _Limit:
    key: str
    name: str
    unit: str
    value_of: Callable[[CaseResult], float | None]


_LIMITS = (
    _Limit("max_real_time_factor", "real-time factor", "", real_time_factor),
    _Limit("max_memory_kib", "peak memory", "KiB", attrgetter("peak_kib")),
)


def with_cost(target: TargetResult, settings: TargetSettings) -> TargetResult:
    """Add the cost. A limit can make the verdict worse, and never changes `conformant`."""
    cases = [_as_declared(case, _table_of(case, settings)) for case in target.cases]
    by_mode = defaultdict(list)
    for case in cases:
        if case.mode:
            by_mode[case.mode].append(case)
    modes = [
        mode_cost(mode, its, [_table_of(case, settings).clock_mhz for case in its])
        for mode, its in by_mode.items()
    ]
    modes.sort(key=lambda mode: (-(mode.worst_real_time_factor or 0), mode.mode))
    limits = _check_limits(cases, settings)
    if not (modes or limits):
        return target
    target = target.replace(cases=cases, cost=TargetCost(modes=modes, limits=limits))
    if not limits or (verdict := worst([target.verdict, limits.verdict])) == "pass":
        return target
    if verdict != target.verdict:
        statement = f"{limits.summary} Apart from cost: {target.statement}"
        return target.replace(verdict=verdict, statement=statement)
    also = f" {limits.summary}" if limits.verdict == "fail" else ""
    return target.replace(statement=target.statement + also)


def _table_of(case: CaseResult, settings: TargetSettings) -> TargetSettings:
    """In a pool, each board has its own keys."""
    return settings.members.get(case.board or "", settings)


def _as_declared(case: CaseResult, table: TargetSettings) -> CaseResult:
    if table.emulated is None or not case.mode:
        return case
    return case.replace(emulation=(case.emulation or "as declared") if table.emulated else None)


def _check_limits(cases: Sequence[CaseResult], settings: TargetSettings) -> TestResult | None:
    tables = [settings, *settings.members.values()]
    checks = [
        _check(limit, cases, settings)
        for limit in _LIMITS
        if any(getattr(table, limit.key) for table in tables)
    ]
    if not checks:
        return None
    verdict = worst(check.verdict for check in checks)
    return TestResult(
        name="Cost limits",
        verdict=verdict,
        summary=" ".join(check.summary for check in checks if check.verdict == verdict),
        figures=[figure for check in checks for figure in check.figures],
        details=[check.summary for check in checks if check.verdict != verdict] or None,
    )


def _check(limit: _Limit, cases: Sequence[CaseResult], settings: TargetSettings) -> TestResult:
    measured, lacking = [], []
    for case in cases:
        if not (most := getattr(_table_of(case, settings), limit.key)):
            continue
        if value := limit.value_of(case):
            measured.append((value, most, case))
        elif case.vector_sha256 and not case.ended_badly:  # a MOS-LQO condition has no vector
            lacking.append(case)
    over = [case for value, most, case in measured if value > most]
    figures = []
    if measured:
        value, most, case = max(measured, key=lambda each: each[0] / each[1])
        name = f"{limit.name} of {place_text(case.id, case.board)}{emulation_text([case])}"
        figures = [Figure.of(name, value, "<=", most, limit.unit)]
    verdict: Verdict = "fail" if over else "incomplete" if lacking or not measured else "pass"
    if over:
        share = f"{len(over):,} of {count(len(measured), 'case')}"
        summary = (
            f"The cost is over {limit.key} = {figures[0].limit:.12g} in {share}: "
            f"the {figures[0].name} is {figure_value(figures[0])}."
        )
        if limit.value_of is real_time_factor and (audio := case.audio_seconds or 1) < 1:
            summary += f" It has only {audio:.2g} s of audio, so the program's start weighs much."
    elif verdict == "incomplete":
        summary = f"{limit.key} could not be checked: {_why_no_figure(limit, lacking)}."
    else:
        how = emulation_text(case for _, _, case in measured)
        summary = f"{limit.key} holds in {count(len(measured), 'case')}{how}."
    return TestResult(name=limit.key, verdict=verdict, summary=summary, figures=figures)


def _why_no_figure(limit: _Limit, lacking: Sequence[CaseResult]) -> str:
    if not lacking:
        return "no case was measured"
    first = lacking[0]
    if not first.mode:
        cause = "The target did not measure it, or --resume took it from a run that did not"
    elif limit.value_of is real_time_factor and first.cpu_seconds:
        cause = "The length of its audio is not known"
    else:
        cause = "The target did not give that figure"
    cases = f"{count(len(lacking), 'case')}, such as {place_text(first.id, first.board)}"
    return f"there is no {limit.name} for {cases}. {cause}"
