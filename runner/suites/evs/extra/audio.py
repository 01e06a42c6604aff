"""The audio of an extra case: several sounds in a row, so that one case reaches much code."""

from collections.abc import Sequence

import numpy as np

from ctrun.runner.suites.evs.extra.dice import Dice
from ctrun.runner.suites.evs.extra.sounds import FULL_SCALE, SOUNDS, background, silence

PAUSE = "pause"
_NO_BACKGROUND = ("silence", "faint", "full-scale", "muffled")


def audio_of(dice: Dice, parts: Sequence[tuple[str, float]], rate: int) -> bytes:
    """Join sounds, each given by its name and its seconds. One noise may lie behind them all."""
    # The parts do not end with a frame, and neither does the file.
    sizes = [int(seconds * rate) - dice.whole(0, rate // 50) for _, seconds in parts]
    names = [name for name, _ in parts]
    sounds = [silence if name == PAUSE else SOUNDS[name] for name in names]
    wave = np.concatenate([f(dice, size, rate) for f, size in zip(sounds, sizes, strict=True)])
    if dice.chance(0.8):
        is_noisy = np.repeat([name not in _NO_BACKGROUND for name in names], sizes)
        wave += background(dice, len(wave), rate) * is_noisy
    return bytes(np.clip(np.rint(wave), -FULL_SCALE, FULL_SCALE - 1).astype("<i2"))
