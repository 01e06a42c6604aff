"""Warnings for an output that passes by the letter of its clause, and is of no use."""

import math
from pathlib import Path

from ctrun.metrics.arrays import Signal
from ctrun.runner.suites.cae.formats.checklist import Checklist

_MOST_LEVEL_DB = 20
_LEAST_SNR_DB = 10


def warn_of_level(expected: Signal, output: Signal, path: Path, checklist: Checklist) -> None:
    """PESQ and BSS-eval ignore the level, so they pass speech that nobody can hear."""
    wanted, found = (float(signal @ signal) / max(len(signal), 1) for signal in (expected, output))
    if wanted and found and abs(level := 10 * math.log10(found / wanted)) > _MOST_LEVEL_DB:
        side = "above" if level > 0 else "below"
        checklist.tolerate(path, f"its level is {abs(level):.0f} dB {side} the expected one")


def warn_of_error(expected_rms: float, error_rms: float, path: Path, checklist: Checklist) -> None:
    """The peak of a correlation is in its place even if the audio is mostly muted, or noise."""
    if expected_rms and error_rms > expected_rms * 10 ** (-_LEAST_SNR_DB / 20):
        snr = 20 * math.log10(expected_rms / error_rms)
        checklist.tolerate(path, f"it is far from the expected audio, with an SNR of {snr:z.0f} dB")
