"""The decoder test of one file (TS 26.444 B.1.3)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.arrays import Pcm, PerFrame, Samples
from ctrun.metrics.frames import aligned_frames, energy, rms_and_snr, spectral_distortion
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
    """The energy of each test frame, after the window of the spectral distortion."""


def as_pcm(content: bytes) -> Pcm:
    return np.frombuffer(content, "<i2")


def rms_limit(readings: Readings) -> float:
    return float(2.0 ** -(readings.rms_bits - 1) / np.sqrt(12))


def measure(
    reference: Samples,
    test: Samples,
    rate: int,
    readings: Readings,
    corridor: PerFrame | None = None,
) -> FrameMetrics:
    """With a `corridor`, a frame whose SNR passes gets NaN for the measures of the last step."""
    window = _hann(frame_size(rate), readings)
    frames = (aligned_frames(x, frame_size(rate), DECODER_DELAY[rate]) for x in (reference, test))
    batches, done = [], 0
    for x, y in zip(*frames, strict=True):
        rms, snr = rms_and_snr(x, y, readings.snr_epsilon)
        enough = np.inf if corridor is None else corridor[done : done + len(x)] - SNR_HEADROOM_DB
        distortion, test_energy = np.full((2, len(x)), np.nan)
        if (needed := ~(snr >= enough)).any():
            distortion[needed] = spectral_distortion(x[needed], y[needed], window)
            test_energy[needed] = energy(y[needed] * window)
        batches.append((rms, snr, distortion, test_energy))
        done += len(x)
    return FrameMetrics(*map(np.concatenate, zip(*batches, strict=True)))


def assess(metrics: FrameMetrics, corridor: PerFrame | str, readings: Readings) -> Finding:
    """Judge one file. `corridor` has each frame's lowest SNR, or says why it is missing."""
    frames = len(metrics.rms)
    failing = ~(metrics.rms < rms_limit(readings))
    remaining = [frames, int(failing.sum())]
    passed_at = {STEP_NAMES[0]: np.flatnonzero(~failing).tolist()}
    if isinstance(corridor, str):
        if failing.any():
            curve = snr_curve(metrics.snr)
            return Finding("incomplete", corridor, steps=_steps(remaining), curve=curve)
        remaining += [0, 0]
    else:
        failing &= ~(metrics.snr >= corridor - SNR_HEADROOM_DB)
        remaining.append(int(failing.sum()))
        close = metrics.distortion < DISTORTION_LIMIT
        if readings.distortion_needs_snr:
            floor = np.minimum(DISTORTION_SNR_MAX_DB, corridor - DISTORTION_SNR_HEADROOM_DB)
            close &= metrics.snr >= floor
        if readings.muted_frames_fail:
            # By the formulas of B.1.2.3, a silent frame has no distortion and an SNR of 0 dB.
            close &= metrics.test_energy > 0
        passed_at[STEP_NAMES[2]] = np.flatnonzero(failing & close).tolist()
        failing &= ~close
        remaining.append(int(failing.sum()))
    allowed = frames * FAILING_FRAMES_PER_THOUSAND // 1000
    figure = Figure.of("frames outside the corridor", remaining[-1], "<=", allowed)
    reason = f"{remaining[-1]:,} of {count(frames, 'frame')} outside the corridor (limit {allowed})"
    limits = None if isinstance(corridor, str) else corridor
    curve = snr_curve(metrics.snr, limits, np.flatnonzero(failing).tolist(), passed_at)
    steps = _steps(remaining)
    return Finding("pass" if figure.holds else "fail", reason, [figure], steps, curve=curve)


def _steps(remaining: list[int]) -> list[Step]:
    """Table B.2's steps, from the frames that remain before each step and after the last."""
    return [
        Step(name=name, tested=before, passing=before - after)
        for name, before, after in zip(STEP_NAMES, remaining, remaining[1:], strict=False)
    ]


def _hann(size: int, readings: Readings) -> NDArray[np.float64]:
    match readings.hann_window:
        case "symmetric":
            return np.hanning(size).astype(np.float64)
        case "periodic":
            return np.hanning(size + 1)[:-1].astype(np.float64)
        case "matlab":
            return np.hanning(size + 2)[1:-1].astype(np.float64)
