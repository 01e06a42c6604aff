"""An example, not a real AIM: a toy voice, and functions that measure it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ctrun.runner.suites.cae.stand_ins.kit import Array

RATE = 16000
_FORMANTS = [
    (730, 1090, 2440),
    (530, 1840, 2480),
    (270, 2290, 3010),
    (570, 840, 2410),
    (300, 870, 2240),
]
_NEUTRAL = (500, 1500, 2500)
_PAUSE = RATE * 120 // 1000
_RAMP = RATE // 100
_SILENCE = 1e-4


class Syllable(NamedTuple):
    pitch: float
    intensity: float
    duration: float


def render(syllable: Syllable, vowel: int, scale: float = 1) -> Array:
    """Make a syllable from harmonics of the pitch. Its formants glide to those of the vowel."""
    time = np.arange(round(syllable.duration * RATE / 1000)) / RATE
    harmonics = syllable.pitch * np.arange(1, int(4000 / syllable.pitch) + 1)[:, None]
    glide, gains = np.minimum(time / 0.08, 1), np.zeros((len(harmonics), len(time)))
    for start, end in zip(_NEUTRAL, _FORMANTS[vowel % len(_FORMANTS)], strict=True):
        gains += 1 / (1 + ((harmonics - scale * (start + (end - start) * glide)) / 120) ** 2)
    phases = 2 * np.pi * harmonics * time + np.arange(len(harmonics))[:, None] ** 2
    ramp = np.minimum(np.arange(1, len(time) + 1) / _RAMP, 1)
    sound: Array = np.sum(gains * np.sin(phases), axis=0) * ramp * ramp[::-1]
    return np.asarray(sound * 10 ** (syllable.intensity / 20) / np.sqrt(np.mean(sound**2)))


def join(sounds: Iterable[Array]) -> Array:
    return np.concatenate([np.zeros(_PAUSE), *(np.pad(sound, (0, _PAUSE)) for sound in sounds)])


def speak(syllables: Iterable[Syllable]) -> Array:
    return join(render(syllable, index) for index, syllable in enumerate(syllables))


def say(text: str, pitch: float, scale: float) -> Array:
    """Speak a text, with one fixed syllable for each letter."""
    codes = [ord(letter) - ord("a") for letter in text.lower() if letter.isalpha()]
    syllables = (Syllable(pitch + 6 * (code % 7), -22, 150 + 50 * (code % 4)) for code in codes)
    return join(
        render(syllable, code, scale) for syllable, code in zip(syllables, codes, strict=True)
    )


def split(speech: Array) -> list[Array]:
    loud = np.flatnonzero(np.abs(speech) > _SILENCE)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE // 2) + 1)
    return [speech[run[0] : run[-1] + 1] for run in runs if len(run) > 4 * _RAMP]


def measure(sound: Array) -> Syllable:
    steady = sound[len(sound) // 2 :]
    autocorrelation = np.fft.irfft(
        np.abs(np.fft.rfft(steady, 2 * len(steady))) ** 2, 16 * len(steady)
    )
    shortest, longest = 8 * RATE // 400, 8 * RATE // 70
    pitch = 8 * RATE / (shortest + autocorrelation[shortest:longest].argmax())
    duration = round(1000 * len(sound) / RATE, -1)
    return Syllable(round(pitch), round(float(10 * np.log10(np.mean(sound**2))), 1), duration)
