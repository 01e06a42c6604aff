"""The few numbers for each case on which the second opinion rests. The standard has none."""

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.metrics.frames import FULL_SCALE, aligned_frames, error_power_above
from ctrun.runner.suites.evs.annex_b.decoder_test import as_pcm
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.suites.evs.package.timing import DECODER_DELAY, FRAME_SECONDS, frame_size

# Nearly all of a decoder's rounding error is below this. There it would hide a small bug.
_HIGH_BAND_HZ = 2000


def high_band_error(vector: EvsVector, audio: bytes) -> PerFrame:
    """The power of a decoder's error above 2 kHz in each frame, where full scale is 1."""
    rate, first_bin = vector.case.rate, round(_HIGH_BAND_HZ * FRAME_SECONDS)
    frames = (
        aligned_frames(as_pcm(signal), frame_size(rate), DECODER_DELAY[rate])
        for signal in (vector.reference, audio)
    )
    batches = zip(*frames, strict=True)
    return np.concatenate([error_power_above(x, y, first_bin) for x, y in batches])


def decoder_scores(rms: PerFrame, high_band: PerFrame) -> dict[str, float]:
    high = _level(high_band)
    return _rounded(
        mean_error=_level(rms**2).mean(), mean_high_error=high.mean(), peak_high_error=high.max()
    )


def encoder_scores(mld: PerFrame) -> dict[str, float]:
    return _rounded(mean_mld=mld.mean())


def _level(power: PerFrame) -> PerFrame:
    """In dB, so that a few loud frames do not decide a mean. No error is 0 dB."""
    return 10 * np.log10(1 + power * FULL_SCALE**2)


def _rounded(**scores: float) -> dict[str, float]:
    return {name: round(float(value), 3) for name, value in scores.items()}
