"""Changing a signal's scale and sampling rate."""

import numpy as np

from ctrun.metrics.arrays import Pcm, Signal

_FULL_SCALE = 32768


def to_signal(pcm: Pcm) -> Signal:
    return pcm / _FULL_SCALE


def to_pcm(signal: Signal) -> Pcm:
    """Rounded and saturated."""
    pcm: Pcm = np.clip(np.rint(signal * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype("<i2")
    return pcm


def at_rate(signal: Signal, rate: int, new_rate: int) -> Signal:
    """With no delay, and unchanged if the rates are equal."""
    if rate == new_rate:
        return signal
    from scipy.signal import resample_poly  # it takes a second to load

    return np.asarray(resample_poly(signal, new_rate, rate, window=("kaiser", 8.0)), np.float64)
