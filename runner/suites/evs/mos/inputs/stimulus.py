"""Setting an item's level and adding noise. The result is both coded and used for scoring."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.metrics.conversion import to_pcm
from ctrun.metrics.resampling import at_rate
from ctrun.metrics.speech_level import active_speech_level, rms_level
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.mos.inputs.audio import Audio
from ctrun.runner.suites.evs.mos.inputs.recordings import Recording, samples_of
from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class Stimulus:
    original: Audio
    original_sha256: str
    coded: Audio
    """The original at the codec's sampling rate."""
    coded_sha256: str


@dataclass(frozen=True)
class Preparation:
    sampling_rate: int
    level: float | None
    noise: Recording | None
    snr: float | None

    def basis(self) -> list[object]:
        return [self.sampling_rate, self.level, self.noise and self.noise.sha256, self.snr]

    def apply(self, item: Recording) -> Stimulus:
        signal, rate = samples_of(item)
        if self.level is not None:
            signal = signal * _gain(self.level - _level_of(item))
        if self.noise and self.snr is not None:
            level = _level_of(item) if self.level is None else self.level
            noise = _noise_for(item, self.noise, len(signal), rate)
            signal = signal + noise * _gain(level - self.snr - rms_level(noise))
        original = to_pcm(signal)
        coded = to_pcm(at_rate(np.clip(signal, -1, 1), rate, self.sampling_rate)).tobytes()
        return Stimulus(
            Audio(original.tobytes(), rate),
            fingerprint(rate, sha256(original.tobytes())),
            Audio(coded, self.sampling_rate),
            sha256(coded),
        )


def _gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


@lru_cache(maxsize=1024)
def _level_of(item: Recording) -> float:
    level = active_speech_level(*samples_of(item))
    if level is None:
        raise SetupError(f"{item.excerpt.place}: P.56 finds no active level in it.")
    return level


@lru_cache(maxsize=16)
def _noise_for(item: Recording, noise: Recording, length: int, rate: int) -> Signal:
    """Cut the item's own segment from the noise. A noise file that is too short is repeated."""
    samples, noise_rate = samples_of(noise)
    needed = -(-length * noise_rate // rate)
    start = int(Random(item.name).random() * max(len(samples) - needed, 0))
    stretch = at_rate(np.resize(samples[start : start + needed], needed), noise_rate, rate)[:length]
    if not stretch.any():
        raise SetupError(f"{noise.excerpt.place}: it is silent from {start / noise_rate:.1f} s on.")
    return stretch
