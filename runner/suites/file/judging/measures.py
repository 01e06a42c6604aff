"""The measures of a tolerance, as the conformance tools of LC3plus (ETSI TS 103 634) define them.

Each channel is measured by itself, over the whole file, and the worst one counts.
"""

import math
from collections.abc import Iterator

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.runner.results.record import Figure
from ctrun.runner.suites.file.cases.audio import Samples
from ctrun.runner.suites.file.cases.tables import Tolerance
from ctrun.runner.suites.file.judging.signals import channel_of
from ctrun.runner.vectors.cases.comparison import damaged


def rms_limit(bits: int) -> float:
    """The level of the noise that rounding to this many bits adds, in dB of full scale."""
    return 20 * math.log10(2 ** (1 - bits) / math.sqrt(12))


def measure(
    reference: bytes, output: bytes, samples: Samples, tolerance: Tolerance, place: str
) -> list[Figure] | str:
    """Measure two signals of one length and layout. A text says why that is not possible."""
    worst: dict[str, tuple[Figure, int]] = {}
    for channel in range(samples.channels):
        a, b = (channel_of(each, samples, channel) for each in (reference, output))
        if not np.isfinite(a).all():
            raise damaged(place, "it holds NaN or infinity")
        if not (is_finite := np.isfinite(b)).all():
            return f"holds NaN or infinity, first at sample {int(is_finite.argmin()):,}"
        for figure in _figures(a, b, samples.rate, tolerance):
            if figure.name not in worst or figure.value > worst[figure.name][0].value:
                worst[figure.name] = figure, channel
    return [
        figure.replace(name=f"{name} in channel {channel + 1}" if samples.channels > 1 else name)
        for name, (figure, channel) in worst.items()
    ]


def _figures(a: Signal, b: Signal, rate: int, tolerance: Tolerance) -> Iterator[Figure]:
    error = b - a
    if tolerance.rms_bits is not None:
        power = max(float(error @ error) / len(error), 1e-40)  # JSON has no infinity
        level, limit = 10 * math.log10(power), rms_limit(tolerance.rms_bits)
        yield Figure.of("RMS of the difference", level, "<=", limit, "dB")
    if tolerance.max_abs is not None:
        yield Figure.of("largest difference", float(np.abs(error).max()), "<=", tolerance.max_abs)
    if tolerance.mld is not None:
        yield Figure.of("MLD", _mld(a, b, rate) if error.any() else 0, "<=", tolerance.mld, "sone")


def _mld(a: Signal, b: Signal, rate: int) -> float:
    from ctrun.runner.suites.file.judging.loudness import (
        highest_mld,
    )  # it loads SciPy, which is slow

    return highest_mld(a, b, rate)
