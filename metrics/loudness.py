"""Loudness difference on the filter bank ear model (TS 26.444 B.2.2)."""

from collections.abc import Iterable, Iterator

import numpy as np

from ctrun.metrics.arrays import Floats, Pcm, PerFrame
from ctrun.metrics.filter_bank import BANDS, CENTRES, HOP, filter_blocks
from ctrun.metrics.masking import LEAD_STEPS, STEPS_PER_VALUE, VALUES_PER_BLOCK, excitation
from ctrun.metrics.resample import EAR_RATE, resample_to_48k

_VALUES_PER_SECOND = EAR_RATE / (HOP * STEPS_PER_VALUE)
_BLOCKS_PER_BATCH = 8  # a batch stays in the processor's cache

_THRESHOLD = 10 ** (0.364 * (CENTRES / 1000) ** -0.8)
_INDEX = 10 ** (
    0.1 * (-2 - 2.05 * np.arctan(CENTRES / 4000) - 0.75 * np.arctan((CENTRES / 1600) ** 2))
)
_SONE = (1.26539 * 24 / BANDS * (_THRESHOLD / (1e4 * _INDEX)) ** 0.23).astype(np.float32)
_GAIN = (_INDEX / _THRESHOLD).astype(np.float32)
_OFFSET = (1 - _INDEX).astype(np.float32)


def specific_loudness(pcm: Pcm, rate: int) -> Iterator[Floats]:
    """Loudness in sone as [2 ms value, band], in batches that keep memory flat."""
    pcm = resample_to_48k(pcm, rate)
    values = -(-len(pcm) // (HOP * STEPS_PER_VALUE))
    state = np.zeros(BANDS)
    for first in range(0, values, _BLOCKS_PER_BATCH * VALUES_PER_BLOCK):
        outputs = filter_blocks(
            pcm,
            first * STEPS_PER_VALUE - LEAD_STEPS,
            VALUES_PER_BLOCK * STEPS_PER_VALUE,
            _BLOCKS_PER_BATCH,
        )
        level = excitation(outputs, state)[: values - first] * _GAIN + _OFFSET
        # NumPy vectorises log and exp on more processors than it does power.
        yield _SONE * np.maximum(np.exp(0.23 * np.log(level)) - 1, 0)


def max_loudness_difference(
    reference: Iterable[Floats], test: Iterable[Floats], frame_seconds: float
) -> PerFrame:
    """MLD in sone for each frame, from the specific loudness of two equally long signals."""
    step = frame_seconds * _VALUES_PER_SECOND
    batches = [np.abs(a - b).sum(axis=1) for a, b in zip(reference, test, strict=True)]
    difference = np.concatenate(batches, dtype=np.float64)[1:]
    return np.maximum.reduceat(difference, np.arange(0, len(difference), step).astype(int))


def mld(reference: Pcm, test: Pcm, rate: int, frame_seconds: float) -> PerFrame:
    """MLD in sone for each frame of two equally long signals."""
    return max_loudness_difference(
        specific_loudness(reference, rate), specific_loudness(test, rate), frame_seconds
    )
