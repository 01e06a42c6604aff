"""Resampling to the ear model's 48 kHz (TS 26.444 B.2.1), with the filter of AFsp's ResampAudio."""

from fractions import Fraction
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ctrun.metrics.arrays import Pcm, excerpt

EAR_RATE = 48000
_REACH = 34  # input samples on each side of an output sample
_KAISER_BETA = 7.85726
_ROW = 32  # input samples that one row of the matrix product advances
_BATCH = 1024 * _ROW


def resample_to_48k(pcm: Pcm, rate: int) -> Pcm:
    """Resample from 8, 16, 32 or 48 kHz, with no delay."""
    if rate == EAR_RATE or not len(pcm):
        return pcm
    ratio = Fraction(EAR_RATE, rate)
    resampled = np.empty(int((len(pcm) - 1) * ratio + Fraction(3, 2)), np.int16)
    for start in range(0, len(pcm), _BATCH):
        batch = excerpt(pcm, start - _REACH, start + _BATCH + _REACH)
        rows = sliding_window_view(batch, _ROW + 2 * _REACH)[::_ROW].astype(np.float64)
        place = resampled[int(start * ratio) : int((start + _BATCH) * ratio)]
        filtered = (rows @ _polyphase_matrix(ratio)).ravel()[: len(place)]
        place[:] = np.clip(np.rint(filtered), -32768, 32767)
    return resampled


@cache
def _polyphase_matrix(ratio: Fraction) -> NDArray[np.float64]:
    """The weight of each input of a row in each of its outputs."""
    up, down = ratio.numerator, ratio.denominator
    half = _REACH * up
    taps = np.sinc(np.arange(-half, half + 1) / up) * np.kaiser(2 * half + 1, _KAISER_BETA)
    inputs = np.arange(-_REACH, _ROW + _REACH)[:, None] * up
    distance = np.arange(int(_ROW * ratio)) * down - inputs
    return np.where(abs(distance) <= half, taps.take(distance + half, mode="clip"), 0.0)
