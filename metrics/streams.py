"""Measures of signals too long for memory. Each takes blocks of (samples, channels) in turn."""

import numpy as np
from scipy import fft
from scipy.signal import welch

from ctrun.metrics.arrays import Signal

_FOLD_SAMPLES = 2**22  # over all channels
_SEGMENT, _OVERLAP = 4096, 1024
_TIE = 1e-9


class CorrelationPeak:
    """The lag at which each channel's cross-correlation is largest.

    Both signals are folded onto one period, whose circular correlation sums the true one over lags
    a period apart. A period of twice the length is exact. For longer signals there are two periods
    with no common factor, and a lag of 0 in both is a true 0.
    """

    def __init__(self, length: int, channels: int) -> None:
        budget = max(_FOLD_SAMPLES // channels, 2**16)
        periods = [fft.next_fast_len(2 * length, real=True)]
        if periods[0] > budget:
            periods = [base ** int(np.log(budget) / np.log(base) + _TIE) for base in (2, 3)]
        self._folds = [np.zeros((2, period, channels)) for period in periods]
        self._seen = 0
        self._at_zero = np.zeros(channels)

    def add(self, reference: Signal, test: Signal) -> None:
        self._at_zero += np.einsum("nc,nc->c", reference, test)
        for folds in self._folds:
            done, period = 0, folds.shape[1]
            while done < len(reference):
                at = (self._seen + done) % period
                step = min(period - at, len(reference) - done)
                folds[0, at : at + step] += reference[done : done + step]
                folds[1, at : at + step] += test[done : done + step]
                done += step
        self._seen += len(reference)

    def lags(self) -> list[int | None]:
        """Positive where `test` is late. None for no positive peak, unless both are silent."""
        return [self._lag(channel) for channel in range(len(self._at_zero))]

    def _lag(self, channel: int) -> int | None:
        if not any(folds[:, :, channel].any() for folds in self._folds):
            return 0
        for folds in self._folds:
            period, (reference, test) = folds.shape[1], fft.rfft(folds[:, :, channel])
            correlation = fft.irfft(reference.conj() * test, period)
            peak = int(correlation.argmax())
            if correlation[0] < correlation[peak] * (1 - _TIE):
                return peak - period * (peak > period // 2)
        return 0 if self._at_zero[channel] > 0 else None


class Error:
    """The RMSE against a reference, and the reference's peak-to-peak amplitude A."""

    def __init__(self) -> None:
        self._squares, self._count = 0.0, 0
        self._reference_squares = 0.0
        self._lowest, self._highest = np.inf, -np.inf

    def add(self, reference: Signal, test: Signal) -> None:
        difference = (reference - test).ravel()
        self._squares += float(difference @ difference)
        self._reference_squares += float(np.vdot(reference, reference))
        self._count += difference.size
        self._lowest = min(self._lowest, float(reference.min()))
        self._highest = max(self._highest, float(reference.max()))

    @property
    def rmse(self) -> float:
        return float(np.sqrt(self._squares / self._count))

    @property
    def reference_rms(self) -> float:
        return float(np.sqrt(self._reference_squares / self._count))

    @property
    def amplitude(self) -> float:
        return self._highest - self._lowest


class PowerSpectrum:
    """Welch's estimate, with the parameters of MPAI-CAE's Table 3."""

    def __init__(self, length: int, channels: int) -> None:
        self._segment = min(length, _SEGMENT)
        self._overlap = self._segment * _OVERLAP // _SEGMENT
        self._pending = np.zeros((0, channels))
        self._sum = np.zeros((self._segment // 2 + 1, channels))
        self._segments = 0

    def add(self, block: Signal) -> None:
        pending, hop = np.concatenate([self._pending, block]), self._segment - self._overlap
        segments = max((len(pending) - self._overlap) // hop, 0)
        if segments:
            _, density = welch(pending.T, 1, "hamming", self._segment, self._overlap, detrend=False)
            self._sum += segments * density.T
            self._segments += segments
        self._pending = pending[segments * hop :]

    def frequencies(self, rate: int) -> Signal:
        return np.asarray(fft.rfftfreq(self._segment, 1 / rate), np.float64)

    def density(self) -> Signal:
        """The power density, as [frequency, channel]."""
        return self._sum / self._segments


def best_fit(haystack: Signal, needle: Signal) -> tuple[int, float]:
    """Find where `needle` fits best. Returns that position and its squared error."""
    size, places = fft.next_fast_len(len(haystack), real=True), len(haystack) - len(needle) + 1
    spectrum = fft.rfft(haystack, size, axis=0) * fft.rfft(needle, size, axis=0).conj()
    products = fft.irfft(spectrum.sum(axis=1), size)[:places]
    energy = np.concatenate([[0], np.cumsum(np.sum(haystack**2, axis=1))])
    errors = energy[len(needle) :] - energy[:places] - 2 * products + np.sum(needle**2)
    return int(errors.argmin()), float(errors.min())
