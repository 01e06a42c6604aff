"""The MLD at any sampling rate. Worker threads reach SciPy only through this module."""

import numpy as np

from ctrun.metrics.arrays import Pcm, Signal
from ctrun.metrics.loudness import mld
from ctrun.metrics.resample import EAR_RATE
from ctrun.metrics.resampling import at_rate
from ctrun.runner.suites.file.judging.signals import as_pcm

_FRAME_SECONDS = 0.02


def highest_mld(reference: Signal, output: Signal, rate: int) -> float:
    return float(mld(_heard(reference, rate), _heard(output, rate), EAR_RATE, _FRAME_SECONDS).max())


def _heard(signal: Signal, rate: int) -> Pcm:
    """The ear model takes 16-bit audio at 48 kHz, and gives no value for a very short signal."""
    resampled = at_rate(signal, rate, EAR_RATE)
    lacking = max(round(_FRAME_SECONDS * EAR_RATE) - len(resampled), 0)
    return as_pcm(np.pad(resampled, (0, lacking)))
