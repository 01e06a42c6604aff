"""RMS error, SNR and spectral distortion, frame by frame, as TS 26.444 B.1 defines them."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.arrays import Frames, PerFrame, Samples, excerpt

FULL_SCALE = 32768
_SAMPLES_PER_BATCH = 32768  # a batch stays in the processor's cache
_hann = cache(np.hanning)


def aligned_frames(pcm: Samples, size: int, delay: int) -> Iterator[Frames]:
    """Frames of `size` samples, after `delay` zeros. They come in batches that keep memory flat."""
    count = -(-(len(pcm) + delay) // size)
    batch = _SAMPLES_PER_BATCH // size + 1
    for first in range(0, count, batch):
        samples = excerpt(pcm, first * size - delay, min(first + batch, count) * size - delay)
        frames = samples.reshape(-1, size).astype(np.float64)
        frames *= 1 / FULL_SCALE
        yield frames


def energy(frames: Frames) -> PerFrame:
    total: PerFrame = np.einsum("fn,fn->f", frames, frames)
    return total


def rms_and_snr(reference: Frames, test: Frames, epsilon: float) -> tuple[PerFrame, PerFrame]:
    """The RMS of the difference (B.1.2.1), and the SNR in dB (B.1.2.2), of each frame."""
    error = energy(reference - test)
    snr = 10 * np.log10((energy(reference) + epsilon) / (error + epsilon))
    return np.sqrt(error / reference.shape[1]), snr


def error_power_above(reference: Frames, test: Frames, first_bin: int) -> PerFrame:
    """Mean power of the difference from `first_bin` upwards. White noise gives its variance."""
    window, error = _hann(reference.shape[1]), reference - test
    error *= window
    spectrum = np.fft.rfft(error)[:, first_bin:]
    power: PerFrame = energy(spectrum.view(np.float64)) / spectrum.shape[1] / np.sum(window**2)
    return power


def spectral_distortion(reference: Frames, test: Frames, window: NDArray[np.float64]) -> PerFrame:
    """Mean COSH distance between the power spectra, over bins 1 to N/2 - 1 (B.1.2.3)."""
    x, y = (
        np.abs(np.fft.rfft(frames * FULL_SCALE * window)[:, 1:-1]) ** 2
        for frames in (reference, test)
    )
    # The clause's special cases for an empty bin all come to a distance of 0, as a ratio of 1 does.
    ratio = np.divide(x, y, out=np.ones_like(x), where=(x != 0) & (y != 0))
    distortion: PerFrame = np.mean((ratio + 1 / ratio - 2) / 2, axis=1)
    return distortion
