"""Between 16-bit samples and signals of full scale 1."""

import numpy as np

from ctrun.metrics.arrays import Pcm, Signal

_FULL_SCALE = 32768


def to_signal(pcm: Pcm) -> Signal:
    return pcm / _FULL_SCALE


def to_pcm(signal: Signal) -> Pcm:
    """Round to 16 bits, with saturation."""
    pcm: Pcm = np.clip(np.rint(signal * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype("<i2")
    return pcm
