"""Loudness difference on the filter bank ear model (TS 26.444 B.2.2).

The signals are read in batches of about a second, so memory does not grow with their length.
"""

from collections.abc import Sequence

import numpy as np

from ctrun.metrics.arrays import Floats, PerFrame, Samples
from ctrun.metrics.filter_bank import (
    BANDS,
    BATCH_SAMPLES,
    CENTRES,
    FIRST_INPUT,
    HOP,
    INPUT_SAMPLES,
    FilterBank,
)
from ctrun.metrics.masking import LEAD_VALUES, NEW_VALUES, PATTERN_ROWS, STEPS_PER_VALUE, excitation
from ctrun.metrics.resample import EAR_RATE, excerpt_at_48k, length_at_48k, sources_of
from ctrun.metrics.simd.functions import power
from ctrun.metrics.simd.kernel import LANES, Array, Code, Kernel, vectors

EXCITATION_SHAPE = PATTERN_ROWS, BANDS, LANES

_VALUE_SAMPLES = HOP * STEPS_PER_VALUE
_BATCH_VALUES = BATCH_SAMPLES // _VALUE_SAMPLES
_MEMORY_BATCHES = 2
"""After this time, forward masking has kept less than 1e-6 sone of the loudest sound."""

_THRESHOLD = 10 ** (0.364 * (CENTRES / 1000) ** -0.8)
_INTERNAL_NOISE = _THRESHOLD**0.4
_FORWARD = np.exp(-_VALUE_SAMPLES / (EAR_RATE * (0.008 + 0.042 * 100 / CENTRES)))
_INDEX = 10 ** (
    0.1 * (-2 - 2.05 * np.arctan(CENTRES / 4000) - 0.75 * np.arctan((CENTRES / 1600) ** 2))
)
_SONE = 1.26539 * 24 / BANDS * (_THRESHOLD / (1e4 * _INDEX)) ** 0.23


def mld(reference: Samples, test: Samples, rate: int, frame_seconds: float) -> PerFrame:
    """MLD in sone for each frame of two equally long signals."""
    return mlds(reference, [test], rate, frame_seconds)[0]


def mlds(
    reference: Samples,
    tests: Sequence[Samples],
    rate: int,
    frame_seconds: float,
    excitations: dict[int, Floats] | None = None,
) -> list[PerFrame]:
    """The MLD of each test signal. The reference goes through the ear only once.

    `excitations` keeps that work for a later call with the same reference and rate. It gets an
    array of `EXCITATION_SHAPE` for each batch that was needed.
    """
    if any(len(test) != len(reference) for test in tests):
        raise ValueError("the signals differ in length")
    values = -(-length_at_48k(len(reference), rate) // _VALUE_SAMPLES)
    batches = range(-(-values // _BATCH_VALUES))
    frame_values = round(frame_seconds * EAR_RATE / _VALUE_SAMPLES)
    results = [np.zeros(-(-(values - 1) // frame_values)) for _ in tests]
    differs = [[_differs(reference, test, rate, batch) for batch in batches] for test in tests]
    ear = _Ear(rate)
    maskings = [vectors(2, BANDS // LANES) for _ in tests]
    compare = [_compare.bind(ear.patterns, masking, ear.differences) for masking in maskings]
    for batch in batches:
        near = slice(max(batch - _MEMORY_BATCHES, 0), batch + _MEMORY_BATCHES + 1)
        if excitations and batch in excitations:
            ear.patterns[0] = excitations[batch]
        elif any(any(each[near]) for each in differs):
            ear.hear(reference, batch, 0)
            if excitations is not None:
                excitations[batch] = ear.patterns[0].copy()
        # The first value of all belongs to no frame.
        kept = np.arange(max(batch * _BATCH_VALUES, 1), min((batch + 1) * _BATCH_VALUES, values))
        for n, test in enumerate(tests):
            if not any(differs[n][near]):  # far from any difference, the MLD is 0
                maskings[n].fill(0)
                continue
            if differs[n][batch]:
                ear.hear(test, batch, 1)
            else:
                ear.patterns[1] = ear.patterns[0]
            compare[n]()
            difference = ear.differences @ np.ones(LANES)
            np.maximum.at(results[n], (kept - 1) // frame_values, difference[kept % _BATCH_VALUES])
    return results


def compile_ear_model() -> None:
    """Do now what the first measurement would have to do."""
    silence = np.zeros(1, np.int16)
    mld(silence, silence, EAR_RATE, 0.02)


def _differs(reference: Samples, test: Samples, rate: int, batch: int) -> bool:
    start = batch * BATCH_SAMPLES + FIRST_INPUT
    sources = sources_of(start, start + INPUT_SAMPLES, rate)
    return not np.array_equal(reference[sources], test[sources])


class _Ear:
    """The work space for one batch."""

    def __init__(self, rate: int) -> None:
        self.patterns: Floats = vectors(2, PATTERN_ROWS, BANDS)
        """The excitation of the reference and of a test signal."""
        self.differences = vectors(_BATCH_VALUES)
        self._rate, self._filters = rate, FilterBank()
        self._excite = [excitation.bind(self._filters.outputs, each) for each in self.patterns]

    def hear(self, signal: Samples, batch: int, side: int) -> None:
        start = batch * BATCH_SAMPLES + FIRST_INPUT
        self._filters.run(excerpt_at_48k(signal, self._rate, start, start + INPUT_SAMPLES))
        self._excite[side]()


@Kernel
def _compare(code: Code, patterns: Array, masking: Array, differences: Array) -> None:
    """Forward masking and specific loudness, with a band in each lane. `masking` carries over.

    The lanes of a row of `differences` add up to the loudness difference of one value.
    """
    noise, new_share, gain, offset, sone = (
        code.table(each.reshape(-1, LANES))
        for each in (_INTERNAL_NOISE, 1 - _FORWARD, _INDEX / _THRESHOLD, 1 - _INDEX, _SONE)
    )
    for block in code.loop(LANES):
        for value in code.loop(NEW_VALUES):
            row = block * NEW_VALUES + value
            differences[row] = 0
            for group in code.loop(BANDS // LANES):
                loudness = []
                for side in range(2):
                    level = patterns.gather(
                        side, value + LEAD_VALUES, group * LANES, block, stride=LANES
                    )
                    masked = masking[side, group]
                    masked += (level + noise[group] - masked) * new_share[group]
                    masking[side, group] = masked
                    loudness.append(power(masked * gain[group] + offset[group], 0.23).at_least(1))
                differences[row] += abs(loudness[0] - loudness[1]) * sone[group]
