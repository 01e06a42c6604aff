"""Finding the delay between two signals, where only one delay fits them."""

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.arrays import Signal
from ctrun.runner.text import count

_LONGEST_SECONDS = 0.25
_SEARCHED_SAMPLES = 2**19
_MARGIN = 2  # any other alignment must leave this many times the error


def best_alignment(a: Signal, b: Signal, rate: int) -> tuple[int, int] | None:
    """The lag and the sign (1 or -1) at which `b` is most like `a`.

    None if another fits almost as well. A periodic signal matches itself after each period, and
    a tone matches its own negative after half a period.
    """
    start = min(int(np.argmax(np.abs(a) >= np.abs(a).max() / 8)), len(a) - _SEARCHED_SAMPLES)
    reach = min(int(_LONGEST_SECONDS * rate), len(a) // 2)
    a, b = (x[max(start - reach, 0) :][:_SEARCHED_SAMPLES] for x in (a, b))
    size, lags = 1 << (len(a) + reach).bit_length(), np.arange(-reach, reach + 1)
    products = np.fft.irfft(np.fft.rfft(a, size).conj() * np.fft.rfft(b, size))[lags]
    # The length stands for rounding noise, so that two silent parts do not count as a match.
    energies = _overlap_energies(a, lags) + _overlap_energies(b, -lags) + len(a)
    errors = 1 - 2 * products / energies
    around = np.pad(errors, 1, constant_values=np.inf)
    dips = np.flatnonzero((errors < around[:-2]) & (errors <= around[2:]))
    fits = [(float(errors[at]), int(lags[at]), 1) for at in dips]
    (error, lag, sign), (rival, _, _), *_ = sorted([*fits, (2 - float(errors[reach]), 0, -1)])
    if rival > _MARGIN * error:
        return lag, sign
    if np.count_nonzero(a) < len(a) / 2:  # its own zeros would mislead the next step
        return None
    # The zeros that a delay puts before or after the signal tell which of the periods it is.
    tied = {lag for each, lag, _ in fits if lag and each <= _MARGIN * error}
    padded = tied & {_zeros(b) - _zeros(a), _zeros(a[::-1]) - _zeros(b[::-1])}
    return (padded.pop(), 1) if len(padded) == 1 else None


def may_be_delayed(a: Signal, b: Signal, rate: int, most_error: float) -> bool:
    """False if every delay leaves more error energy than this, in one loud part of `b` alone.

    That is usual for two signals that are close, and much quicker to see than the best alignment.
    """
    reach = int(_LONGEST_SECONDS * rate)
    if not 0 < reach <= len(a) // 3:
        return True
    parts = b[reach : (len(b) // reach - 1) * reach].reshape(-1, reach)
    loudest = int(np.einsum("pn,pn->p", parts, parts).argmax())
    part, around = parts[loudest], a[loudest * reach :][: 3 * reach]
    size, sums = 1 << (3 * reach).bit_length(), np.concatenate([[0], np.cumsum(around**2)])
    products = np.fft.irfft(np.fft.rfft(part, size).conj() * np.fft.rfft(around, size))
    errors = part @ part + sums[reach:] - sums[:-reach] - 2 * products[: 2 * reach + 1]
    return bool(np.delete(errors, reach).min() <= most_error + 1)


def _zeros(signal: Signal) -> int:
    """How many zeros it starts with."""
    return int(np.argmax(signal != 0))


def _overlap_energies(signal: Signal, lags: NDArray[np.int64]) -> Signal:
    """For each lag, the energy of the samples that stay inside when the signal moves by it."""
    sums = np.concatenate([[0], np.cumsum(signal**2)])
    return np.asarray(sums[len(signal) - np.maximum(lags, 0)] - sums[np.maximum(-lags, 0)])


def delayed(a: Signal, b: Signal, lag: int) -> tuple[Signal, Signal, Signal]:
    """The part of `b` that the delayed `a` covers: as `a`, as the delayed `a`, and as `b`."""
    return (a[lag:], a[:-lag], b[lag:]) if lag > 0 else (a[:lag], a[-lag:], b[:lag])


def delay_text(lag: int, rate: int) -> str:
    amount = f"{count(abs(lag), 'sample')} ({1000 * abs(lag) / rate:.2f} ms)"
    return f"the output is {amount} {'late' if lag > 0 else 'early'}"
