"""Spreading over frequency and backward masking (ITU-R BS.1387 annex 2, 2.2.7 to 2.2.9)."""

import numpy as np

from ctrun.metrics.filter_bank import BANDS, CENTRES, HOP, LEAD_STEPS, NEW_STEPS, WRAPPED_STEPS
from ctrun.metrics.simd.functions import power
from ctrun.metrics.simd.kernel import Array, Code, Kernel, Value

STEPS_PER_VALUE = 6  # one value each 2 ms
LEAD_VALUES = LEAD_STEPS // STEPS_PER_VALUE
NEW_VALUES = NEW_STEPS // STEPS_PER_VALUE
_GROUP = 4  # bands that are spread in one pass over the sums

_DIST = 0.92185144  # amplitude factor from one band to the next, for a slope of 1 dB per Bark
_SLOPE_AT_0_DB = _DIST ** (24 + 230 / CENTRES)
_SLOPE_EXPONENT = -2 * np.log10(_DIST)  # dist^(-0.2 L), as a power of |y|²
_FLATTEST_SLOPE = _DIST**4
_DOWNWARD_SLOPE = _DIST**31
_NEW_SHARE = np.exp(-HOP / 4800)
# A slope to the power 39 is a denormal number, which some processors multiply a hundred times more
# slowly. A floor 60 dB below hearing and a scale factor keep every product normal.
_POWER_FLOOR = 1e-6
_SCALE = 2.0**100

# As [how many values later, step within its own value].
_BACKWARD = (0.9761 / 12 * np.cos(np.pi * (np.arange(24) - 11) / 24) ** 2).reshape(4, -1)[:, ::-1]
PATTERN_ROWS = LEAD_VALUES + NEW_VALUES + len(_BACKWARD) - 1


@Kernel
def excitation(code: Code, outputs: Array, pattern: Array) -> None:
    """Fill `pattern`, as [value, band, block]. Use `NEW_VALUES` rows after `LEAD_VALUES`."""
    slopes, spread = code.local(BANDS), code.local(BANDS, 2)
    powers = code.local(STEPS_PER_VALUE, BANDS)
    for band in code.loop(BANDS):
        slopes[band] = (
            0  # the smoother keeps 0.3 % of its past, so the lead's first value hides this
        )
    for value in code.loop(LEAD_VALUES + NEW_VALUES):
        for within in code.loop(STEPS_PER_VALUE):
            step = value * STEPS_PER_VALUE + within + WRAPPED_STEPS
            _follow_levels(code, outputs, step, slopes, spread)
            _spread_upward(code, slopes, spread)
            _spread_downward(code, spread, powers, within)
        _mask_backward(code, powers, pattern, value)


def _follow_levels(code: Code, outputs: Array, step: Value, slopes: Array, spread: Array) -> None:
    """Read one step into `spread`. The louder a band is, the flatter its upward slope becomes."""
    at_0_db = code.table(_SLOPE_AT_0_DB)
    for band in code.loop(BANDS):
        output = outputs.complex(band, step)
        slope = at_0_db.broadcast(band) * power(output.power() + _POWER_FLOOR, _SLOPE_EXPONENT)
        slopes[band] = slope.at_most(_FLATTEST_SLOPE) * _NEW_SHARE + slopes[band] * (1 - _NEW_SHARE)
        spread.put(output * _SCALE, band)


def _spread_upward(code: Code, slopes: Array, spread: Array) -> None:
    """Add each band to every band above it. High bands go first, while they are still unchanged."""
    terms = code.local(_GROUP, 2)
    for done in code.loop(BANDS, step=_GROUP):
        lowest = -done + (BANDS - _GROUP)
        slope = [slopes[lowest + n] for n in range(_GROUP)]

        def add_to(band: Value, sources: int, slope: list[Value] = slope) -> None:
            total = spread.complex(band)
            for n in range(sources):
                terms.put(term := terms.complex(n) * slope[n], n)
                total += term
            spread.put(total, band)

        for n in range(_GROUP):
            terms.put(spread.complex(lowest + n), n)
            add_to(lowest + n, n)
        for band in code.loop(BANDS, start=lowest + _GROUP):
            add_to(band, _GROUP)


def _spread_downward(code: Code, spread: Array, powers: Array, within: Value) -> None:
    above = code.local(2)
    above[0] = above[1] = 0
    for done in code.loop(BANDS):
        band = -done + (BANDS - 1)
        above.put(total := above.complex() * _DOWNWARD_SLOPE + spread.complex(band))
        powers[within, band] = (total * (1 / _SCALE)).power()


def _mask_backward(code: Code, powers: Array, pattern: Array, value: Value) -> None:
    """Add the steps of one value to that value and to the next three."""
    for band in code.loop(BANDS):
        steps = [powers[within, band] for within in range(STEPS_PER_VALUE)]
        pattern[value + len(_BACKWARD) - 1, band] = 0
        for later, weights in enumerate(_BACKWARD.tolist()):
            total = pattern[value + later, band]
            for step, weight in zip(steps, weights, strict=True):
                total += step * weight
            pattern[value + later, band] = total
