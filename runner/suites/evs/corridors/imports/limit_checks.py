"""Checks on the number and the range of imported limits.

Limits that are too loose would pass a wrong build, so doubtful values are refused.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.suites.evs.annex_b.decoder_test import as_pcm
from ctrun.runner.suites.evs.corridors.imports.limit_files import BadLimits
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.suites.evs.package.timing import frame_count, frame_size
from ctrun.runner.vectors.cases.comparison import reference_frame_ends

_HIGHEST_SNR = 1000.0
_LOUD_RMS = 300  # of 32768
_MIN_LOUD_FRAMES = 10
_MIN_SNR_IF_LOUD = 10
_MAX_MEDIAN_MLD = 10


@dataclass(frozen=True)
class Metric:
    name: Literal["SNR", "MLD"]
    role: str
    unit: str
    lowest: float
    highest: float
    strictest: float
    """The limit for the last frame, if the file has no value for that frame."""
    lengths: Callable[[EvsVector], dict[str, int]]
    """The number of values in a file, for each frame convention. ctrun's own is first."""

    @property
    def option(self) -> str:
        return f"--import-{self.name.lower()}"


def _snr_lengths(vector: EvsVector) -> dict[str, int]:
    samples, rate = len(vector.reference) // 2, vector.case.rate
    padded = frame_count(samples, rate)
    ends_whole = frame_count(samples + 1, rate) > padded
    return {
        "a value for each frame of B.1.1: the delay in front, and the last frame padded": padded,
        "a value for each whole frame of B.1.1, and none for the padded last one, which gets the "
        "strictest limit": padded - (not ends_whole),
    }


def _mld_lengths(vector: EvsVector) -> dict[str, int]:
    frames = len(reference_frame_ends(vector))
    return {
        "a value for each frame of the bitstream": frames,
        "a value for each frame of the bitstream but the last, which gets the strictest limit": (
            frames - 1
        ),
    }


SNR = Metric("SNR", "decoder", "dB", -200, _HIGHEST_SNR, _HIGHEST_SNR, _snr_lengths)
MLD = Metric("MLD", "encoder", "sone", 0, 200, 0, _mld_lengths)


def matching_conventions(
    metric: Metric, case_id: str, lengths: Mapping[str, int], found: int, file_type: str
) -> list[str]:
    if matching := [name for name, length in lengths.items() if length == found]:
        return matching
    allowed = list(dict.fromkeys(lengths.values()))
    advice = "Check that the file is for this vector, and of the same version of the package."
    if file_type == "f32" and found / 2 in allowed:
        advice = "That fits 8-byte values: try --import-type f64."
    elif file_type == "f64" and found * 2 in allowed:
        advice = "That fits 4-byte values: try --import-type f32."
    elif metric is MLD and abs(found - 10 * allowed[0]) <= 10:
        advice = "That is one value for each 2 ms. ctrun needs the maximum in each 20 ms."
    wanted = " or ".join(f"{length:,}" for length in allowed)
    raise BadLimits(f"it has {found:,} values, but {case_id} needs {wanted}.\n{advice}")


def as_limits(metric: Metric, vector: EvsVector, values: PerFrame, frames: int) -> PerFrame:
    """Check the values, and return one limit for each of the `frames`."""
    if metric is SNR:  # no build had any error in that frame
        values = np.where(values == np.inf, _HIGHEST_SNR, values)
    # Such tiny numbers come only from floats in the wrong byte order.
    tiny = (values != 0) & (np.abs(values) < 1e-30)
    wrong = np.flatnonzero(~((metric.lowest <= values) & (values <= metric.highest)) | tiny)
    if len(wrong):
        raise BadLimits(
            f"the value for frame {wrong[0]} is {values[wrong[0]]:g}, but an {metric.name} is from "
            f"{metric.lowest:g} to {metric.highest:g} {metric.unit}.\n"
            "Check the column and the unit. Binary floats must be little-endian."
        )
    if _counts_frames(values):
        raise BadLimits(
            "its values rise in even steps from 0 or 1, as frame numbers or times do.\n"
            "Pass --import-column with the column that holds the limits."
        )
    if problem := _too_loose(metric, vector, values):
        raise BadLimits(f"{problem}.\nCheck that it holds the {metric.name}, in {metric.unit}.")
    return np.pad(values, (0, frames - len(values)), constant_values=metric.strictest)


def _counts_frames(values: PerFrame) -> bool:
    steps = np.diff(values)
    return len(steps) > 2 and steps[0] > 0 and np.allclose(steps, steps[0]) and values[0] <= 1


def _too_loose(metric: Metric, vector: EvsVector, values: PerFrame) -> str | None:
    """Say why the limits are implausibly loose, as when SNR and MLD files are swapped."""
    if metric is MLD:
        usual = float(np.median(values)) if len(values) else 0
        return f"half of its values are {usual:g} or more" if usual > _MAX_MEDIAN_MLD else None
    pcm, size = as_pcm(vector.reference), frame_size(vector.case.rate)
    frames = pcm[: len(pcm) // size * size].reshape(-1, size).astype(np.float32)
    loud = values[: len(frames)][np.mean(frames**2, axis=1) > _LOUD_RMS**2]
    if len(loud) < _MIN_LOUD_FRAMES or (best := np.percentile(loud, 90)) >= _MIN_SNR_IF_LOUD:
        return None
    return f"in 9 of 10 loud frames its value is {best:.3g} or less, which would pass any decoder"
