"""The cost of cases: the figures that follow from the measured ones, and how reports word them."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ctrun.runner.results.record import CaseResult, ModeCost

N = TypeVar("N", int, float)


def real_time_factor(case: CaseResult) -> float | None:
    if case.cpu_seconds and case.audio_seconds:
        return case.cpu_seconds / case.audio_seconds
    return None


def mode_cost(mode: str, cases: Sequence[CaseResult], clocks: Sequence[float | None]) -> ModeCost:
    """Sum up the cases of a mode. `clocks` has each case's clock in MHz, where it is known."""
    timed = [(factor, case) for case in cases if (factor := real_time_factor(case))]
    worst_factor, worst = max(timed, key=lambda pair: pair[0], default=(None, None))
    counted = [
        (mcps, case) for case, mhz in zip(cases, clocks, strict=True) if (mcps := _mcps(case, mhz))
    ]
    return ModeCost(
        mode=mode,
        cases=len(cases),
        real_time_factor=_mean_over_audio(timed),
        worst_real_time_factor=worst_factor,
        worst_case=worst.id if worst else None,
        worst_board=worst.board if worst else None,
        mcps=_mean_over_audio(counted),
        worst_mcps=_most(mcps for mcps, _ in counted),
        peak_kib=_most(case.peak_kib for case in cases),
        stack_bytes=_most(case.stack_bytes for case in cases),
        emulation=emulation_of(cases),
    )


def emulation_of(measured: Iterable[CaseResult | ModeCost]) -> str | None:
    return ", ".join(sorted({each.emulation for each in measured if each.emulation})) or None


def emulation_text(measured: Iterable[CaseResult | ModeCost]) -> str:
    """The words that must follow any figure of these, or nothing on a real processor."""
    emulation = emulation_of(measured)
    return f" under emulation ({emulation})" if emulation else ""


def ratio_text(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def cost_rows(modes: Sequence[ModeCost]) -> list[list[str]]:
    """The table of these modes, with its header. A column with no figure is left out."""

    def ratio(value: float | None) -> str | None:
        return ratio_text(value) if value else None

    def whole(value: int | None) -> str | None:
        return f"{value:,}" if value else None

    columns: dict[str, list[str | None]] = {
        "mode": [mode.mode for mode in modes],
        "real-time factor": [ratio(mode.real_time_factor) for mode in modes],
        "worst": [ratio(mode.worst_real_time_factor) for mode in modes],
        "MCPS": [ratio(mode.mcps) for mode in modes],
        "worst MCPS": [ratio(mode.worst_mcps) for mode in modes],
        "peak KiB": [whole(mode.peak_kib) for mode in modes],
        "stack bytes": [whole(mode.stack_bytes) for mode in modes],
        "worst case": [m.worst_case and place_text(m.worst_case, m.worst_board) for m in modes],
    }
    shown = ([title, *(c or "-" for c in cells)] for title, cells in columns.items() if any(cells))
    return [list(row) for row in zip(*shown, strict=True)]


def place_text(case_id: str, board: str | None) -> str:
    return f"{case_id} on {board}" if board else case_id


def case_cost_text(case: CaseResult) -> str | None:
    factor = real_time_factor(case)
    parts = [
        case.cpu_seconds and f"{ratio_text(case.cpu_seconds)} s of processor time",
        factor and f"real-time factor {ratio_text(factor)}",
        case.cycles and f"{case.cycles:,} cycles",
        case.peak_kib and f"{case.peak_kib:,} KiB of memory",
        case.stack_bytes and f"{case.stack_bytes:,} bytes of stack",
    ]
    figures = ", ".join(str(part) for part in parts if part)
    board = f" on {case.board}" if case.board else ""
    return f"cost{board}{emulation_text([case])}: {figures}" if figures else None


def _mcps(case: CaseResult, clock_mhz: float | None) -> float | None:
    """Millions of cycles for each second of audio."""
    if case.cycles and case.audio_seconds:
        return case.cycles / 1e6 / case.audio_seconds
    factor = real_time_factor(case)
    return factor * clock_mhz if factor and clock_mhz else None


def _mean_over_audio(rates: Sequence[tuple[float, CaseResult]]) -> float | None:
    weighted = [(rate, case.audio_seconds or 0) for rate, case in rates]
    audio = sum(seconds for _, seconds in weighted)
    return sum(rate * seconds for rate, seconds in weighted) / audio if audio else None


def _most(values: Iterable[N | None]) -> N | None:
    return max((value for value in values if value), default=None)
