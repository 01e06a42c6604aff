"""The short-time Fourier transform that ctrun takes MPAI-CAE's to be, and errors block by block."""

from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ctrun.metrics.arrays import Signal

Transform: TypeAlias = NDArray[np.complexfloating[Any, Any]]
"""By block, then channel, then frequency."""


def _window(size: int) -> Signal:
    """The square root of a periodic Hann window."""
    return np.sin(np.pi * np.arange(size) / size)


def analyse(channels: Signal, size: int) -> Transform:
    """Transform a signal that has one row for each channel."""
    hop = size // 2
    padded = np.pad(channels, [(0, 0), (hop, hop + -channels.shape[1] % hop)])
    blocks = sliding_window_view(padded, size, axis=1)[:, ::hop]
    return np.fft.rfft(blocks * _window(size)).transpose(1, 0, 2)


def synthesise(transform: Transform) -> Signal:
    hop = transform.shape[2] - 1
    blocks = np.fft.irfft(transform.astype(np.complex128)) * _window(2 * hop)
    joined: Signal = blocks[:-1, :, hop:] + blocks[1:, :, :hop]
    return joined.transpose(1, 0, 2).reshape(transform.shape[1], -1)


def block_errors(expected: NDArray[Any], actual: NDArray[Any]) -> tuple[Signal, Signal]:
    """The RMSE, and the expected real part's peak-to-peak amplitude, along the last axis."""
    expected = expected.astype(np.complex128)
    with np.errstate(over="ignore"):
        rmse = np.sqrt(np.mean(np.abs(expected - actual) ** 2, axis=-1))
    return rmse, np.ptp(expected.real, axis=-1)
