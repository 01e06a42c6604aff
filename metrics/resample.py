"""Resampling to the ear model's 48 kHz (TS 26.444 B.2.1), with the filter of AFsp's ResampAudio."""

from fractions import Fraction
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ctrun.metrics.arrays import Pcm, Samples, excerpt

EAR_RATE = 48000
_REACH = 34  # input samples on each side of an output sample
_KAISER_BETA = 7.85726
_ROW = 32  # input samples that one row of the matrix product advances
_BATCH = EAR_RATE


def resample_to_48k(pcm: Pcm, rate: int) -> Pcm:
    """Resample from 8, 16, 32 or 48 kHz, with no delay."""
    if rate == EAR_RATE or not len(pcm):
        return pcm
    length = length_at_48k(len(pcm), rate)
    starts = range(0, length, _BATCH)
    return np.concatenate([excerpt_at_48k(pcm, rate, n, min(n + _BATCH, length)) for n in starts])


def length_at_48k(samples: int, rate: int) -> int:
    return max((2 * (samples - 1) * EAR_RATE + 3 * rate) // (2 * rate), 0)


def sources_of(start: int, stop: int, rate: int) -> slice:
    """The samples on which an excerpt at 48 kHz depends."""
    return slice(max(start * rate // EAR_RATE - _REACH, 0), stop * rate // EAR_RATE + _REACH + 1)


def excerpt_at_48k(pcm: Samples, rate: int, start: int, stop: int) -> Pcm:
    """A part of the resampled signal, with zeros before its first sample and after its last."""
    if rate == EAR_RATE:
        return excerpt(pcm, start, stop)
    matrix = _polyphase_matrix(rate)
    inputs, outputs = matrix.shape
    first_row, end_row = start // outputs, -(-stop // outputs)
    source = excerpt(pcm, first_row * _ROW - _REACH, end_row * _ROW + _REACH).astype(np.float64)
    rows = np.ascontiguousarray(sliding_window_view(source, inputs)[::_ROW])
    filtered = (rows @ matrix).ravel()[start % outputs :][: stop - start]
    filtered[: max(-start, 0)] = 0
    filtered[max(length_at_48k(len(pcm), rate) - start, 0) :] = 0
    return np.rint(filtered, out=filtered).clip(-32768, 32767, out=filtered).astype(np.int16)


@cache
def _polyphase_matrix(rate: int) -> NDArray[np.float64]:
    """The weight of each input of a row in each of its outputs."""
    ratio = Fraction(EAR_RATE, rate)
    up, down = ratio.numerator, ratio.denominator
    half = _REACH * up
    taps = np.sinc(np.arange(-half, half + 1) / up) * np.kaiser(2 * half + 1, _KAISER_BETA)
    inputs = np.arange(-_REACH, _ROW + _REACH)[:, None] * up
    distance = np.arange(int(_ROW * ratio)) * down - inputs
    return np.where(abs(distance) <= half, taps.take(distance + half, mode="clip"), 0.0)
