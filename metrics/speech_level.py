"""The active speech level of ITU-T P.56, method B."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter

from ctrun.metrics.arrays import Signal

_TIME_CONSTANT = 0.03  # seconds
_HANGOVER = 0.2
_MARGIN_DB = 15.9
_THRESHOLDS = 2.0 ** np.arange(-15, 0)


def rms_level(signal: Signal) -> float:
    """The RMS level in dBov, with full scale at 1."""
    return float(10 * np.log10(np.mean(signal**2)))


def active_speech_level(signal: Signal, rate: int) -> float | None:
    """The level in dBov. None for silence, and for clicks that are too short to measure."""
    decay = np.exp(-1 / (rate * _TIME_CONSTANT))
    envelope = np.abs(signal)
    for _ in range(2):
        envelope = np.asarray(lfilter([1 - decay], [1, -decay], envelope), np.float64)
    hangover = round(rate * _HANGOVER)
    held = maximum_filter1d(envelope, hangover + 1, mode="constant", origin=hangover // 2)
    active = np.array([np.count_nonzero(held >= threshold) for threshold in _THRESHOLDS])
    levels = 10 * np.log10(np.sum(signal**2) / active[active > 0])
    margins = levels - 20 * np.log10(_THRESHOLDS[: len(levels)])
    within = np.flatnonzero(margins <= _MARGIN_DB)
    if not len(within) or within[0] == 0:
        return None
    around = [within[0], within[0] - 1]
    return float(np.interp(_MARGIN_DB, margins[around], levels[around]))
