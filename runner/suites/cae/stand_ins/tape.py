"""An example, not a real AIM: what the toy tape's faults look and sound like."""

from typing import Any

import numpy as np

from ctrun.runner.suites.cae.stand_ins.kit import Array

VIDEO_LABELS = ("sp", "b", "sot", "eot", "da", "di", "m", "s")
"""The labels that show in the video. Each has its own white square in the top strip."""
AUDIO_LABELS = {"wf": 14000, "pps": 15000, "ssv": 16000, "esv": 17000, "sb": 18000}
"""The labels that show in the audio. Each starts with a short tone of this frequency."""
BLIP_MS = 40
CLIP_MS = 500
FPS = 25
STRIP = 20


def equalisation(hertz: Array, standard: str, speed: float) -> Array:
    """Return the gain of a standard's curve, from its time constants."""
    turn = 2 * np.pi * np.maximum(hertz, 10)
    if standard == "IEC2":
        return np.asarray(np.hypot(1, turn * 50e-6) / np.hypot(1, 1 / (turn * 3180e-6)))
    return np.asarray(np.hypot(1, turn * (35e-6 if speed >= 15 else 70e-6)))


def misequalise(section: Array, rate: int, properties: dict[str, Any], power: int) -> Array:
    """Apply the wrong equalisation if `power` is 1, or undo it if `power` is -1."""
    hertz = np.fft.rfftfreq(len(section), 1 / rate)
    read, written = (
        equalisation(
            hertz, properties[f"{how}EqualisationStandard"], properties[f"{how}SpeedStandard"]
        )
        for how in ("Reading", "Writing")
    )
    spectrum = np.fft.rfft(section, axis=0) * ((read / written) ** power)[:, None]
    return np.fft.irfft(spectrum, len(section), axis=0)
