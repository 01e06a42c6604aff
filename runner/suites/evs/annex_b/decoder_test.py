"""The decoder test of one file (TS 26.444 B.1.3)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.arrays import Pcm, PerFrame
from ctrun.metrics.frames import (
    aligned_frames,
    energy,
    rms_error,
    segmental_snr,
    spectral_distortion,
)
from ctrun.runner.results.record import Figure, Step
from ctrun.runner.suites.evs.annex_b.verdict import STEP_NAMES
from ctrun.runner.suites.evs.config.settings import (
    DISTORTION_LIMIT,
    DISTORTION_SNR_HEADROOM_DB,
    DISTORTION_SNR_MAX_DB,
    FAILING_FRAMES_PER_THOUSAND,
    SNR_HEADROOM_DB,
    Readings,
)
from ctrun.runner.suites.evs.package.timing import DECODER_DELAY, frame_size
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.finding import Finding, MetricCurve

snr_curve = partial(MetricCurve, "SNR", "dB", -SNR_HEADROOM_DB)


@dataclass(frozen=True)
class FrameMetrics:
    rms: PerFrame
    snr: PerFrame
    distortion: PerFrame
    test_energy: PerFrame
    """Under the window of the spectral distortion."""


def as_pcm(content: bytes) -> Pcm:
    return np.frombuffer(content, "<i2")


def rms_limit(readings: Readings) -> float:
    return float(2.0 ** -(readings.rms_bits - 1) / np.sqrt(12))


def measure(reference: Pcm, test: Pcm, rate: int, readings: Readings) -> FrameMetrics:
    window = _hann(frame_size(rate), readings)
    frames = (aligned_frames(x, frame_size(rate), DECODER_DELAY[rate]) for x in (reference, test))
    batches = [
        (
            rms_error(x, y),
            segmental_snr(x, y, readings.snr_epsilon),
            spectral_distortion(x, y, window),
            energy(y * window),
        )
        for x, y in zip(*frames, strict=True)
    ]
    return FrameMetrics(*map(np.concatenate, zip(*batches, strict=True)))


def assess(metrics: FrameMetrics, corridor: PerFrame | str, readings: Readings) -> Finding:
    """`corridor` is the lowest SNR of the reference builds in each frame, or why there is none."""
    frames = len(metrics.rms)
    open_frames = ~(metrics.rms < rms_limit(readings))
    left = [frames, int(open_frames.sum())]
    if isinstance(corridor, str):
        if open_frames.any():
            curve = snr_curve(metrics.snr)
            return Finding("incomplete", corridor, steps=_steps(left), curve=curve)
        left += [0, 0]
    else:
        open_frames &= ~(metrics.snr >= corridor - SNR_HEADROOM_DB)
        left.append(int(open_frames.sum()))
        close = metrics.distortion < DISTORTION_LIMIT
        if readings.distortion_needs_snr:
            floor = np.minimum(DISTORTION_SNR_MAX_DB, corridor - DISTORTION_SNR_HEADROOM_DB)
            close &= metrics.snr >= floor
        if readings.muted_frames_fail:
            # By the letter of B.1.2.3, silence has no distortion from anything, and an SNR of 0 dB.
            close &= metrics.test_energy > 0
        open_frames &= ~close
        left.append(int(open_frames.sum()))
    allowed = frames * FAILING_FRAMES_PER_THOUSAND // 1000
    figure = Figure.of("frames outside the corridor", left[-1], "<=", allowed)
    reason = f"{left[-1]:,} of {count(frames, 'frame')} outside the corridor (limit {allowed})"
    limits = None if isinstance(corridor, str) else corridor
    curve = snr_curve(metrics.snr, limits, np.flatnonzero(open_frames).tolist())
    return Finding("pass" if figure.holds else "fail", reason, [figure], _steps(left), curve=curve)


def _steps(left: list[int]) -> list[Step]:
    """From the number of frames still open before each step and after the last."""
    return [
        Step(name=name, tested=before, passing=before - after)
        for name, before, after in zip(STEP_NAMES, left, left[1:], strict=False)
    ]


def _hann(size: int, readings: Readings) -> NDArray[np.float64]:
    match readings.hann_window:
        case "symmetric":
            return np.hanning(size).astype(np.float64)
        case "periodic":
            return np.hanning(size + 1)[:-1].astype(np.float64)
        case "matlab":
            return np.hanning(size + 2)[1:-1].astype(np.float64)
