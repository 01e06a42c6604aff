"""Changing a signal's sampling rate, where no standard says how."""

import numpy as np
from scipy.signal import resample_poly

from ctrun.metrics.arrays import Signal


def at_rate(signal: Signal, rate: int, new_rate: int) -> Signal:
    """Resample with no delay. If the rates are equal, the signal is unchanged."""
    if rate == new_rate:
        return signal
    return np.asarray(resample_poly(signal, new_rate, rate, window=("kaiser", 8.0)), np.float64)
