"""From the bytes of audio to arrays."""

import numpy as np

from ctrun.metrics.arrays import Pcm, Signal
from ctrun.runner.suites.file.cases.audio import SAMPLE_BYTES, Samples


def channel_of(content: bytes, samples: Samples, channel: int) -> Signal:
    """Read one channel of headerless audio, with full scale at 1."""
    width, length = SAMPLE_BYTES[samples.sample_type], len(content) // samples.block
    blocks = np.frombuffer(content, np.uint8, length * samples.block).reshape(length, samples.block)
    words = np.zeros((length, 4), np.uint8)
    words[:, 4 - width :] = blocks[:, channel * width : (channel + 1) * width]
    if samples.sample_type == "float32":
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return words.view("<f4")[:, 0].astype(np.float64)
    return words.view("<i4")[:, 0].astype(np.float64) / 2**31


def as_pcm(signal: Signal) -> Pcm:
    return np.clip(np.rint(signal * 2**15), -(2**15), 2**15 - 1).astype(np.int16)
