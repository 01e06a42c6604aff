"""Names for the shapes of array that the metrics exchange."""

from typing import Protocol, TypeAlias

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


class Samples(Protocol):
    """Mono 16-bit samples that are read in slices: a `Pcm`, or a file that is too long to load."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Pcm: ...


def excerpt(pcm: Samples, start: int, stop: int) -> Pcm:
    """``pcm[start:stop]``, reading zeros before the first sample and after the last."""
    part = np.zeros(stop - start, np.int16)
    inside = pcm[max(start, 0) : max(stop, 0)]
    offset = max(-start, 0)
    part[offset : offset + len(inside)] = inside
    return part
