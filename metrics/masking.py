"""Spreading over frequency and masking over time (ITU-R BS.1387 annex 2, 2.2.7 to 2.2.11).

These are the compiled loops of the ear model. The inner loops run along time with no dependence
between steps, which lets the compiler vectorise them.
"""

from contextlib import suppress

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ctrun.metrics.arrays import Floats
from ctrun.metrics.filter_bank import BANDS, CENTRES, HOP, STEPS_PER_BLOCK
from ctrun.metrics.resample import EAR_RATE

STEPS_PER_VALUE = 6  # one value each 2 ms
VALUES_PER_BLOCK = 66
# A block starts early, so that its first value has the history that it needs.
LEAD_STEPS = STEPS_PER_BLOCK - VALUES_PER_BLOCK * STEPS_PER_VALUE
_SLOPE_HISTORY = 4
_STEPS = STEPS_PER_BLOCK - _SLOPE_HISTORY  # a whole number of vectors
_GROUP = 4  # bands that are spread in one pass over the sums

_DIST = 0.92185144  # amplitude factor from one band to the next, for a slope of 1 dB per Bark
_SLOPE_AT_0_DB = (_DIST ** (24 + 230 / CENTRES)).astype(np.float32)
_SLOPE_EXPONENT = np.float32(-2 * np.log10(_DIST))  # dist^(-0.2 L), as a power of |y|²
_FLATTEST_SLOPE = np.float32(_DIST**4)
_DOWNWARD_SLOPE = np.float32(_DIST**31)
_NEW_SHARE = np.float32(np.exp(-HOP / 4800))
_OLD_SHARE = np.float32(1 - np.exp(-HOP / 4800))
# A slope to the power 39 is a denormal number, which some processors multiply a hundred times more
# slowly. A floor 60 dB below hearing and a scale factor keep every product normal.
_POWER_FLOOR = np.float32(1e-6)
_SCALE = np.float32(2.0**100)
_UNSCALE = np.float32(2.0**-100)

_BACKWARD = (0.9761 / 12 * np.cos(np.pi * (np.arange(23, -1, -1) - 11) / 24) ** 2).astype(
    np.float32
)
_INTERNAL_NOISE = (10 ** (0.4 * 0.364 * (CENTRES / 1000) ** -0.8)).astype(np.float32)
_FIRST_TAP = LEAD_STEPS - _SLOPE_HISTORY + STEPS_PER_VALUE - len(_BACKWARD)
_FORWARD = np.exp(-HOP * STEPS_PER_VALUE / (EAR_RATE * (0.008 + 0.042 * 100 / CENTRES)))

_ONE = np.float32(1)
_LN_2 = np.float32(np.log(2))
_SQRT_HALF_BITS = np.float32(np.sqrt(0.5)).view(np.int32)
_EXP_SERIES = tuple(np.float32(1 / n) for n in range(6, 0, -1))
_FAST_MATH = {"contract", "reassoc", "nnan", "nsz"}


@njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")
def excitation(outputs: NDArray[np.complex64], state: NDArray[np.float64]) -> Floats:
    """Excitation as [value, band] from the filter bank's blocks. ``state`` carries over."""
    blocks = outputs.shape[2]
    pattern = np.empty((blocks * VALUES_PER_BLOCK, BANDS), np.float32)
    y = np.empty((blocks, BANDS, 2, STEPS_PER_BLOCK), np.float32)
    for band in range(BANDS):
        for block in range(blocks):
            for t in range(STEPS_PER_BLOCK):
                y[block, band, 0, t] = outputs[t, band, block].real
                y[block, band, 1, t] = outputs[t, band, block].imag
    for block in range(blocks):
        values = pattern[block * VALUES_PER_BLOCK : (block + 1) * VALUES_PER_BLOCK]
        _spread_downward_and_mask_backward(_spread_upward(y[block]), values)
    for value in range(len(pattern)):
        for band in range(BANDS):
            level = pattern[value, band] + _INTERNAL_NOISE[band]
            state[band] = _FORWARD[band] * state[band] + (1 - _FORWARD[band]) * level
            pattern[value, band] = state[band]
    return pattern


@njit(fastmath=_FAST_MATH, error_model="numpy")
def _spread_upward(y: Floats) -> Floats:
    """Add each band's output to every band above it, along a slope set by its level."""
    spread = np.zeros((BANDS, 2, _STEPS), np.float32)
    instant = np.empty(STEPS_PER_BLOCK, np.float32)
    source = np.empty((_GROUP, 2, _STEPS), np.float32)
    slope = np.empty((_GROUP, _STEPS), np.float32)
    weight = np.empty((_GROUP, _STEPS), np.float32)
    for lowest in range(0, BANDS, _GROUP):
        for k in range(_GROUP):
            band = lowest + k
            for t in range(STEPS_PER_BLOCK):
                power = y[band, 0, t] ** 2 + y[band, 1, t] ** 2 + _POWER_FLOOR
                instant[t] = min(_SLOPE_AT_0_DB[band] * _level_factor(power), _FLATTEST_SLOPE)
            for t in range(_STEPS):
                # The smoother keeps 0.3 % of its past, so three terms of it are exact in float32.
                now = t + _SLOPE_HISTORY
                past = instant[now - 1] + _OLD_SHARE * instant[now - 2]
                slope[k, t] = _NEW_SHARE * (instant[now] + _OLD_SHARE * past)
                source[k, 0, t] = y[band, 0, now]
                source[k, 1, t] = y[band, 1, now]
                weight[k, t] = 0
        for above in range(lowest, BANDS):
            if above < lowest + _GROUP:
                weight[above - lowest] = _SCALE
            for t in range(_STEPS):
                real, imag = spread[above, 0, t], spread[above, 1, t]
                for k in range(_GROUP):
                    real += source[k, 0, t] * weight[k, t]
                    imag += source[k, 1, t] * weight[k, t]
                    weight[k, t] *= slope[k, t]
                spread[above, 0, t], spread[above, 1, t] = real, imag
    return spread


@njit(fastmath=_FAST_MATH, error_model="numpy", inline="always")
def _level_factor(power: np.float32) -> np.float32:
    """``power ** _SLOPE_EXPONENT`` to float32's precision. A call to pow() would not vectorise."""
    bits = np.float32(power).view(np.int32)
    octaves = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (octaves << 23)).view(np.float32)  # in [1/√2, √2)
    z = (mantissa - _ONE) / (mantissa + _ONE)
    atanh = z * (_ONE + z * z * (np.float32(1 / 3) + z * z * np.float32(1 / 5)))
    x = (np.float32(octaves) * _LN_2 + atanh + atanh) * _SLOPE_EXPONENT * np.float32(1 / 4)
    root = _ONE
    for inverse in _EXP_SERIES:
        root = _ONE + x * inverse * root
    square = root * root
    return square * square


@njit(fastmath=_FAST_MATH, error_model="numpy")
def _spread_downward_and_mask_backward(spread: Floats, values: Floats) -> None:
    u = np.zeros((2, _STEPS), np.float32)
    power = np.empty(_STEPS, np.float32)
    for band in range(BANDS - 1, -1, -1):
        for t in range(_STEPS):
            real = u[0, t] = spread[band, 0, t] * _UNSCALE + _DOWNWARD_SLOPE * u[0, t]
            imag = u[1, t] = spread[band, 1, t] * _UNSCALE + _DOWNWARD_SLOPE * u[1, t]
            power[t] = real * real + imag * imag
        for value in range(VALUES_PER_BLOCK):
            total = np.float32(0)
            for j in range(len(_BACKWARD)):
                total += _BACKWARD[j] * power[_FIRST_TAP + value * STEPS_PER_VALUE + j]
            values[value, band] = total


with suppress(RuntimeError):  # numba finds no folder that it can write to, and compiles each time
    excitation.enable_caching()
