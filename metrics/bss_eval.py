"""SDR, SIR and SAR of separated sources (Vincent, Gribonval and Févotte, 2006)."""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from ctrun.metrics.arrays import Signal


class Ratios(NamedTuple):
    """In dB. With one source there is no interference, and `sir` is infinite."""

    sdr: float
    sir: float
    sar: float


def bss_eval(sources: Signal, estimates: Signal, taps: int = 512) -> list[Ratios]:
    """Measure the separation. Each row is a source, or its estimate. No row may be silent."""
    length = sources.shape[1] + taps - 1
    size = fft.next_fast_len(length, real=True)
    spectra = fft.rfft(sources, size)

    def toeplitz(a: int, b: int) -> Signal:
        lags = fft.irfft(spectra[a] * spectra[b].conj(), size)
        return np.asarray(linalg.toeplitz(lags[-np.arange(taps)], lags[:taps]), np.float64)

    everyone = range(len(sources))
    gram = np.block([[toeplitz(a, b) for b in everyone] for a in everyone])

    def project(estimate: Signal, rows: slice) -> Signal:
        """Project onto those sources, each through a filter with `taps` taps."""
        block = slice(rows.start * taps, rows.stop * taps)
        lags = fft.irfft(fft.rfft(estimate, size) * spectra[rows].conj(), size)[:, :taps]
        try:
            filters = np.linalg.solve(gram[block, block], lags.ravel())
        except np.linalg.LinAlgError:
            filters = np.linalg.lstsq(gram[block, block], lags.ravel())[0]
        filtered = fft.rfft(filters.reshape(-1, taps), size) * spectra[rows]
        return np.asarray(fft.irfft(filtered.sum(axis=0), size)[:length], np.float64)

    ratios = []
    for index, estimate in enumerate(estimates):
        target = project(estimate, slice(index, index + 1))
        explained = project(estimate, slice(0, len(sources)))
        whole = np.pad(estimate, (0, taps - 1))
        parts = (
            (target, whole - target),
            (target, explained - target),
            (explained, whole - explained),
        )
        ratios.append(Ratios(*(_decibels(*pair) for pair in parts)))
    return ratios


def _decibels(wanted: Signal, unwanted: Signal) -> float:
    with np.errstate(divide="ignore"):
        return float(10 * np.log10((wanted @ wanted) / (unwanted @ unwanted)))
