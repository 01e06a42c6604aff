"""A case's curves and clips, at a size that a page can hold."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from ctrun.runner.results.plot_data import Clip, Curve, PlotData, Waveform
from ctrun.runner.results.record import CaseResult
from ctrun.runner.vectors.cases.case import Case
from ctrun.runner.vectors.cases.finding import MetricCurve

_POINTS = 400
_POINTS_OF_A_FAILURE = 1600  # enough to zoom in
_CLIP_SECONDS = 1.0


def plot_data_of(
    case: Case,
    result: CaseResult,
    signals: tuple[bytes, bytes],
    curve: MetricCurve | None,
    marks: Mapping[str, set[int]],
) -> PlotData | None:
    """Make plot data from the reference's audio and the IUT's. `marks` has each event's frames."""
    if not (samples := min(map(len, signals)) // 2):
        return None
    reference, test = (np.frombuffer(each, "<i2", samples) for each in signals)
    points = _POINTS_OF_A_FAILURE if result.verdict == "fail" else _POINTS
    error, step = np.subtract(test, reference, dtype=np.int32), -(-samples // points)
    starts = np.arange(0, samples, step)
    marks = {**marks, "outside the corridor": set(curve.outside if curve else ())}
    frames_in_a_point = max(round(step / case.rate / case.frame_seconds), 1)
    drawn, clip = _curve(curve, points, case.frame_seconds) if curve else None, None
    if result.verdict != "pass":
        length, frame = int(_CLIP_SECONDS * case.rate), _worst_failing_frame(drawn)
        at = np.abs(error).argmax() if frame is None else frame * case.frame_seconds * case.rate
        start = max(min(int(at) - length // 3, samples - length), 0)
        a, b = (b64encode(x[start : start + length].tobytes()).decode() for x in (reference, test))
        clip = Clip(rate=case.rate, start=round(start / case.rate, 3), reference=a, test=b)
    return PlotData(
        output_sha256=result.output_sha256 or "",
        curve=drawn,
        difference=Waveform(
            step=step / case.rate,
            low=np.minimum.reduceat(error, starts).tolist(),
            high=np.maximum.reduceat(error, starts).tolist(),
        ),
        marks={
            name: _spans(frames, frames_in_a_point, case.frame_seconds)
            for name, frames in marks.items()
            if frames
        },
        clip=clip,
    )


def stretches(frames: Sequence[int]) -> list[tuple[int, int]]:
    """Find runs of consecutive frames. Each is its first frame, and the frame after its last."""
    runs = ([i for _, i in run] for _, run in groupby(enumerate(frames), lambda x: x[1] - x[0]))
    return [(run[0], run[-1] + 1) for run in runs]


def _curve(curve: MetricCurve, points: int, frame_seconds: float) -> Curve:
    """Reduce a curve to the points of a chart. Each point is the worst of its frames."""
    step, corridor = -(-len(curve.values) // points), curve.corridor
    badness = (curve.values - (0 if corridor is None else corridor)) * np.sign(curve.headroom)
    failed = np.isin(np.arange(len(badness)), curve.outside)
    # A frame that failed is worse than any that passed, whatever their values.
    rank = np.lexsort((curve.values * np.sign(curve.headroom), badness, failed)).argsort()
    padded = np.pad(rank, (0, -len(rank) % step), constant_values=-1)
    shown = np.arange(0, len(rank), step) + padded.reshape(-1, step).argmax(axis=1)
    is_beyond = (badness[shown] > abs(curve.headroom)) & (corridor is not None)
    return Curve(
        name=curve.name,
        unit=curve.unit,
        step=step * frame_seconds,
        values=curve.values[shown].round(2).tolist(),
        corridor=None if corridor is None else corridor[shown].round(2).tolist(),
        headroom=curve.headroom,
        frames=shown.tolist(),
        frame_seconds=frame_seconds,
        worst=int(rank[shown].argmax()),
        failing=np.flatnonzero(failed[shown]).tolist(),
        passed_at={
            name: np.flatnonzero(is_beyond & np.isin(shown, frames)).tolist()
            for name, frames in curve.other_steps.items()
        },
    )


def _worst_failing_frame(curve: Curve | None) -> int | None:
    if not (curve and curve.failing and curve.frames) or curve.worst is None:
        return None
    return curve.frames[curve.worst]


def _spans(frames: set[int], step: int, frame_seconds: float) -> list[tuple[float, float]]:
    runs, seconds = stretches(sorted({frame // step for frame in frames})), step * frame_seconds
    return [(round(start * seconds, 2), round(end * seconds, 2)) for start, end in runs]
