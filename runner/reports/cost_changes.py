"""How the cost changed from one run to another. A change within the usual noise is left out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ctrun.runner.results.cost import emulation_text, ratio_text
from ctrun.runner.results.record import CaseResult, TargetResult

Pair = tuple[CaseResult, CaseResult]


@dataclass(frozen=True)
class _Measure:
    key: str
    name: str
    unit: str
    combine: Callable[[Iterable[float]], float]
    least_ratio: float
    least_step: float
    """A change must reach both of these."""


_TIME = _Measure("cpu_seconds", "processor time", " s", sum, 1.25, 0.1)
# Another program on the same core slows a few cases by up to a half.
_TIME_OF_A_PART = replace(_TIME, least_ratio=1.5, least_step=0.2)
_CYCLES = _Measure("cycles", "cycles", "", sum, 1.01, 10_000)
_MEMORY = _Measure("peak_kib", "peak memory", " KiB", max, 1.1, 512)
_BARE_MEMORY = _Measure("peak_kib", "peak memory", " KiB", max, 1.01, 2)
_STACK = _Measure("stack_bytes", "stack", " bytes", max, 1.01, 256)  # an interrupt adds some


def cost_changes(old: TargetResult, new: TargetResult) -> list[str]:
    """Compare the cases that both runs measured: all together, and then each mode."""
    before = {(case.id, case.vector_sha256): case for case in old.cases if case.mode}
    pairs = [(a, b) for b in new.cases if b.mode and (a := before.get((b.id, b.vector_sha256)))]
    hows = [emulation_text(side) for side in zip(*pairs, strict=True)]
    if len(set(hows)) > 1:
        was, now = (how.strip() or "on a real processor" for how in hows)
        return [f"not comparable: the old run was measured {was}, and the new one {now}"]
    by_mode = defaultdict(list)
    for pair in pairs:
        by_mode[str(pair[1].mode)].append(pair)
    changes = [
        change
        for mode, its in by_mode.items()
        for measure in _measures(its, _TIME_OF_A_PART if len(by_mode) > 1 else _TIME)
        if (change := _change(mode, measure, its))
    ]
    changes.sort(reverse=True)
    if len(by_mode) > 1:
        overall = (_change("all modes", measure, pairs) for measure in _measures(pairs, _TIME))
        changes[:0] = filter(None, overall)
    lines = [line for _, line in changes]
    if lines and _hashes(old) == _hashes(new):
        lines.insert(0, "the programs are the same, so the target or its load made this change")
    return lines


def _measures(pairs: Sequence[Pair], time: _Measure) -> list[_Measure]:
    """Real cycles repeat almost exactly. An emulator's are as noisy as its host's time."""
    cases = [case for pair in pairs for case in pair]
    has_cycles = all(case.cycles and not case.emulation for case in cases)
    is_bare = all(case.stack_bytes for case in cases)
    return [_CYCLES if has_cycles else time, _BARE_MEMORY if is_bare else _MEMORY, _STACK]


def _change(title: str, measure: _Measure, pairs: Sequence[Pair]) -> tuple[float, str] | None:
    """Return the ratio of new to old, and a line that describes it."""
    values = ([getattr(case, measure.key) for case in pair] for pair in pairs)
    if not (both := [pair for pair in values if all(pair)]):
        return None
    was, now = map(measure.combine, zip(*both, strict=True))
    if max(was, now) < measure.least_ratio * min(was, now) or abs(now - was) < measure.least_step:
        return None
    old, new = (ratio_text(v) if isinstance(v, float) else f"{v:,}" for v in (was, now))
    how = emulation_text(case for _, case in pairs)
    line = f"{title}: {measure.name} {old} -> {new}{measure.unit} ({now / was - 1:+.0%}){how}"
    return now / was, line


def _hashes(target: TargetResult) -> dict[str, str]:
    return {role: program.sha256 for role, program in target.programs.items()}
