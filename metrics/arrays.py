"""Names for the shapes of array that the metrics exchange."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pcm: TypeAlias = NDArray[np.int16]
"""Mono 16-bit samples."""

Signal: TypeAlias = NDArray[np.float64]
"""Samples with full scale at 1."""

Frames: TypeAlias = NDArray[np.float64]
"""One row of samples in [-1, 1) for each frame."""

PerFrame: TypeAlias = NDArray[np.float64]
"""One value for each frame."""

Floats: TypeAlias = NDArray[np.float32]


def excerpt(pcm: Pcm, start: int, stop: int) -> Pcm:
    """``pcm[start:stop]``, reading zeros before the first sample and after the last."""
    part = np.zeros(stop - start, np.int16)
    inside = pcm[max(start, 0) : max(stop, 0)]
    offset = max(-start, 0)
    part[offset : offset + len(inside)] = inside
    return part
