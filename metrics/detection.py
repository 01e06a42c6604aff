"""Scoring what a detector found: times, directions and pictures."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def matches(expected: Iterable[int], found: Iterable[int], tolerance: float) -> int:
    """The size of the largest one-to-one matching of times less than `tolerance` apart."""
    wanted, hits = sorted(expected, reverse=True), 0
    for time in sorted(found):
        while wanted and wanted[-1] <= time - tolerance:
            wanted.pop()
        if wanted and wanted[-1] < time + tolerance:
            wanted.pop()
            hits += 1
    return hits


def unit_vector(azimuth: float, elevation: float) -> NDArray[np.float64]:
    """Make a direction from degrees: azimuth anticlockwise from +x, elevation above the horizon."""
    turn, rise = math.radians(azimuth), math.radians(elevation)
    return np.array(
        [math.cos(turn) * math.cos(rise), math.sin(turn) * math.cos(rise), math.sin(rise)]
    )


def angle_between(u: NDArray[np.float64], v: NDArray[np.float64]) -> float:
    return math.degrees(math.acos(min(max(float(u @ v), -1), 1)))


def psnr(reference: NDArray[np.uint8], test: NDArray[np.uint8]) -> float:
    error = float(np.mean((reference.astype(np.float32) - test) ** 2))
    return 10 * math.log10(255**2 / error) if error else math.inf
