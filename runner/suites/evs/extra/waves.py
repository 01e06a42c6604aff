"""The parts that signals are made of.

Every host must compute the same samples. So there are only the four basic operations, which IEEE
754 defines exactly, and running sums and products. `np.sin`, `np.exp` and `np.sum` round in
different ways on different processors.
"""

from collections.abc import Sequence
from functools import cache
from hashlib import shake_128
from math import pi
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ctrun.runner.suites.evs.extra.dice import Dice

Wave: TypeAlias = NDArray[np.float64]
_TABLE_SIZE = 2**16


@cache
def _sine_table() -> Wave:
    angle = (np.arange(_TABLE_SIZE // 2) / _TABLE_SIZE - 0.25) * 2 * pi
    half = np.ones(len(angle))
    for order in range(16, 0, -2):  # the series of the cosine
        half = 1 - half * angle * angle / (order * (order - 1))
    return np.concatenate([half, -half])


def sine(cycles: Wave) -> Wave:
    return _sine_table()[(cycles * _TABLE_SIZE).astype(np.int64) % _TABLE_SIZE]


def tone(hertz: float, size: int, rate: int, start: float = 0) -> Wave:
    return sine(np.arange(size, dtype=np.float64) * (hertz / rate) + start)


def ramp(start: float, end: float, size: int) -> Wave:
    return start + (end - start) * (np.arange(size) / max(size, 1))


def contour(points: Sequence[float], size: int) -> Wave:
    """Straight lines through evenly spaced points."""
    position, values = ramp(0, len(points) - 1, size), np.array(points, np.float64)
    before = position.astype(np.int64)
    return values[before] + (values[before + 1] - values[before]) * (position - before)


def decay(age: Wave) -> Wave:
    """Close to exp(-age)."""
    root = 1 / (1 + age / 8)
    for _ in range(3):
        root = root * root
    return root


def faded(wave: Wave, rise: int, fall: int) -> Wave:
    index = np.arange(len(wave))
    return wave * np.minimum(1, np.minimum((index + 1) / rise, (len(wave) - index) / fall))


def at_peak(wave: Wave, peak: float) -> Wave:
    return wave * (peak / (float(np.abs(wave).max(initial=0)) or 1))


def white(dice: Dice, size: int) -> Wave:
    """Noise between -1 and 1, with a bell-shaped distribution."""
    seed = str(dice.whole(0, 2**48)).encode()
    parts = np.frombuffer(shake_128(seed).digest(3 * size), np.uint8).reshape(3, size)
    total: Wave = parts.sum(axis=0, dtype=np.float64)  # exact, since they are whole numbers
    return total / 382.5 - 1


def low_noise(dice: Dice, size: int, hertz: float, rate: int) -> Wave:
    """Noise that lies mostly below this frequency."""
    width = max(1, int(rate / hertz / 2))
    wave = white(dice, size + 2 * width)
    for _ in range(2):
        total = np.cumsum(wave)
        wave = total[width:] - total[:-width]
    return at_peak(wave, 1)


def band_noise(dice: Dice, size: int, centre: float, width: float, rate: int) -> Wave:
    return low_noise(dice, size, width / 2, rate) * tone(centre, size, rate)
