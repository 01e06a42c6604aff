"""The kinds of sound in an extra case. Each function makes `size` samples at `rate`."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ctrun.runner.suites.evs.extra.dice import Dice
from ctrun.runner.suites.evs.extra.waves import (
    Wave,
    at_peak,
    band_noise,
    contour,
    decay,
    faded,
    low_noise,
    ramp,
    sine,
    tone,
    white,
)

Sound: TypeAlias = Callable[[Dice, int, int], Wave]
FULL_SCALE = 32768
_VOWELS = (
    *((730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480)),
    *((570, 840, 2410), (660, 1720, 2410), (490, 1350, 1690), (250, 1100, 2300)),
)
_UPPER_FORMANTS = (3500, 4700, 6800, 9500, 12500)
_SCALE = (1, 9 / 8, 5 / 4, 4 / 3, 3 / 2, 5 / 3, 15 / 8)
_LEVELS = (1500, 4000, 8000, 12000, 16000, 24000)


def speech(dice: Dice, size: int, rate: int) -> Wave:
    """Syllables of a consonant and a vowel, with short gaps."""
    pitch, parts, made = dice.pick((70, 95, 120, 150, 200, 250, 340)), [], 0
    while made < size:
        gap = np.zeros(int(dice.pick((0, 0, 0.02, 0.05, 0.15)) * rate))
        vowel = _vowel(dice, int(dice.between(0.08, 0.35) * rate), rate, pitch)
        syllable = [_consonant(dice, rate), vowel * dice.between(0.25, 1), gap]
        parts += syllable
        made += sum(map(len, syllable))
    wave: Wave = np.concatenate(parts)[:size]
    return wave * dice.pick(_LEVELS) + 6 * white(dice, size)


def _vowel(dice: Dice, size: int, rate: int, pitch: float) -> Wave:
    """Each pulse of the voice makes the formants ring, until two more pulses have come."""
    spread = dice.pick((0.02, 0.08, 0.2))
    hertz = contour([pitch * dice.between(1 - spread, 1 + spread) for _ in range(3)], size)
    age = np.cumsum(hertz / rate) % 1 / hertz
    start, end = dice.pick(_VOWELS), dice.pick(_VOWELS)
    formants = [*zip(start, end, strict=True), *((f, f) for f in _UPPER_FORMANTS if 2.3 * f < rate)]
    wave, level, tilt = np.zeros(size), 1.0, dice.between(0.3, 0.6)
    for first, last in formants:
        centre, damping = ramp(first, last, size), 200 + first / 10
        for since in (age, age + 1 / hertz)[: 2 if first < 2000 else 1]:
            wave += level * decay(damping * since) * sine(centre * since)
        level *= tilt
    breath = dice.pick((0.002, 0.01, 0.05)) * white(dice, size)
    rise = int(dice.pick((0.002, 0.015, 0.04)) * rate)
    return faded(at_peak(wave, 1) + breath, rise, size // 3)


def _consonant(dice: Dice, rate: int) -> Wave:
    kind, centre = dice.pick(("none", "hiss", "hiss", "burst")), dice.between(0.12, 0.4) * rate
    if kind == "none":
        return np.zeros(0)
    size = int((dice.between(0.06, 0.2) if kind == "hiss" else 0.05) * rate)
    noise = band_noise(dice, size, centre, centre, rate) * dice.between(0.05, 0.5)
    return faded(noise, size // 4, size // 4) if kind == "hiss" else noise * decay(ramp(0, 8, size))


def song(dice: Dice, size: int, rate: int) -> Wave:
    """One long vowel, which a codec takes for stable voiced speech."""
    return _vowel(dice, size, rate, dice.pick((60, 110, 220, 420, 600))) * dice.pick(_LEVELS)


def music(dice: Dice, size: int, rate: int) -> Wave:
    """Overlapping notes, which are held or plucked."""
    wave, key = np.zeros(size), dice.pick((55, 110, 220, 440))
    beat, damping = int(dice.pick((0.15, 0.3, 0.6)) * rate), dice.pick((0, 1, 4, 12))
    stretch, tilt = dice.pick((0, 0, 0.03)), dice.between(0.6, 0.95)
    for start in range(0, size, beat):
        time = np.arange(min(2 * beat, size - start)) / rate
        pitch, note, level = key * dice.pick(_SCALE) * dice.pick((1, 2)), np.zeros(len(time)), 1.0
        for partial in (1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 27):
            if 2 * (hertz := pitch * partial * (1 + stretch * partial)) < rate:
                note += level * sine(hertz * time + dice.between(0, 1))
            level *= tilt
        wave[start : start + len(time)] += faded(note * decay(damping * time), rate // 200, beat)
    floor = dice.pick((0.0003, 0.003, 0.03, 0.1)) * white(
        dice, size
    )  # it decides between two cores
    return (at_peak(wave, 1) + floor) * dice.pick(_LEVELS)


def harmonics(dice: Dice, size: int, rate: int) -> Wave:
    """One steady note with partials up to the highest frequency."""
    wave = _partials(dice, size, rate, dice.between(0.012, 0.03) * rate, dice.between(0.85, 1))
    return wave * dice.pick(_LEVELS) + 10 * white(dice, size)


def pipe(dice: Dice, size: int, rate: int) -> Wave:
    """A bright note with much breath. At low rates, little else gets the harmonic MDCT mode."""
    wave = _partials(dice, size, rate, dice.between(400, 700), 1)
    return (wave + dice.between(0.55, 0.7) * white(dice, size)) * dice.pick(_LEVELS[:4])


def _partials(dice: Dice, size: int, rate: int, pitch: float, tilt: float) -> Wave:
    wave, level = np.zeros(size), 1.0
    for partial in range(1, int(rate / 2 / pitch)):
        wave += level * tone(partial * pitch, size, rate, dice.between(0, 1))
        level *= tilt
    return at_peak(wave, 1)


def tones(dice: Dice, size: int, rate: int) -> Wave:
    wave, highest = np.zeros(size), dice.pick((1700, 0.48 * rate))
    for _ in range(dice.whole(1, 4)):
        wave += tone(dice.between(50, highest), size, rate)
    return at_peak(wave, dice.pick((300, 8000, FULL_SCALE - 1)))


def muffled(dice: Dice, size: int, rate: int) -> Wave:
    """A voice with no high frequencies, so that the encoder detects a narrower bandwidth."""
    hertz = contour([dice.between(150, 260) for _ in range(12)], size)
    cycles, wave = np.cumsum(hertz / rate), np.zeros(size)
    for partial in range(1, dice.pick((12, 12, 28 if rate > 16000 else 12))):
        wave += sine(partial * cycles) * contour([dice.between(0, 1) for _ in range(9)], size)
    return at_peak(wave * contour([dice.between(0, 1) for _ in range(20)], size), 8000)


def hiss(dice: Dice, size: int, rate: int) -> Wave:
    """Sharp sounds such as "s", between soft vowels."""
    wave, start = speech(dice, size, rate) * dice.pick((0, 0.02, 0.2)), 0
    while (start := start + int(dice.between(0.2, 0.4) * rate)) < size:
        length = min(int(dice.between(0.08, 0.2) * rate), size - start)
        centre = min(dice.between(6000, 11000), 0.4 * rate)
        sound = band_noise(dice, length, centre, centre / 2, rate) * dice.pick(_LEVELS)
        wave[start : start + length] += faded(sound, int(dice.pick((0.001, 0.03)) * rate), 200)
    return wave


def sweep(dice: Dice, size: int, rate: int) -> Wave:
    along = ramp(*dice.pick(((0, 1), (1, 0))), size)
    cycles = np.cumsum(along * along * 0.5)
    return sine(cycles) * dice.pick((3000, 16000, FULL_SCALE - 1))


def transients(dice: Dice, size: int, rate: int) -> Wave:
    """Clicks and drums, over silence or soft music."""
    wave, start = music(dice, size, rate) * dice.pick((0, 0.05, 0.3)), 0
    while (start := start + int(dice.between(0.03, 0.25) * rate)) < size:
        length = min(int(dice.pick((0.001, 0.01, 0.04, 0.15)) * rate), size - start)
        hit = low_noise(dice, length, dice.pick((300, 3000, rate, rate)), rate)
        wave[start : start + length] += hit * decay(ramp(0, 6, length)) * dice.between(3e3, 4e4)
    return wave


def noise(dice: Dice, size: int, rate: int) -> Wave:
    centre = dice.pick((0, 0, dice.between(0.05, 0.45) * rate))
    wave = low_noise(dice, size, dice.pick((200, 1500, rate)), rate)
    wave = wave * tone(centre, size, rate, 0.25)
    return wave * contour([dice.pick(_LEVELS) for _ in range(3)], size)


def background(dice: Dice, size: int, rate: int) -> Wave:
    """Steady noise, as of a room or a car."""
    wave = low_noise(dice, size, dice.pick((100, 400, 2000)), rate)
    wave += white(dice, size) * dice.pick((0.01, 0.02, 0.1, 0.5))
    return wave * dice.pick((20, 60, 200, 600, 1500))


def clipping(dice: Dice, size: int, rate: int) -> Wave:
    wave = dice.pick((speech, speech, music, song))(dice, size, rate)
    return at_peak(wave, FULL_SCALE * dice.pick((2, 5, 20)))


def full_scale(dice: Dice, size: int, rate: int) -> Wave:
    """Only the highest and the lowest sample: square waves, then noise or the fastest wave."""
    index = np.arange(size)
    square = sine(np.cumsum(contour([dice.between(40, 1500) for _ in range(2)], size) / rate))
    other = white(dice, size) if dice.chance(0.7) else index % 2 - 0.5
    return np.where(np.where(index < size * 0.6, square, other) < 0, -1.0, 1.0) * FULL_SCALE


def dc(dice: Dice, size: int, rate: int) -> Wave:
    """Steps between constant values, some of them with speech on top."""
    levels = np.array([dice.pick((-FULL_SCALE, -9000, -1, 1, 300, FULL_SCALE)) for _ in range(4)])
    steps: Wave = levels[np.arange(size) * len(levels) // size].astype(np.float64)
    return steps + speech(dice, size, rate) * (np.arange(size) > size // 2)


def silence(dice: Dice, size: int, rate: int) -> Wave:
    return np.zeros(size)


def faint(dice: Dice, size: int, rate: int) -> Wave:
    """A signal in the lowest bits."""
    wave = dice.pick((speech, music, noise))(dice, size, rate)
    return at_peak(wave, dice.pick((1, 4, 30, 150)))


SOUNDS: dict[str, Sound] = {
    sound.__name__.replace("_", "-"): sound
    for sound in (
        *(speech, song, music, harmonics, pipe, tones, sweep, transients, noise, muffled, hiss),
        *(clipping, full_scale, dc, silence, faint),
    )
}
