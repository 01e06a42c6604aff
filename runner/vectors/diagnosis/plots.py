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
    error, step = test.astype(np.int32) - reference, -(-samples // _POINTS)
    starts = np.arange(0, samples, step)
    marks = {**marks, "outside the corridor": set(curve.outside if curve else ())}
    frames_in_a_point = max(round(step / case.rate / case.frame_seconds), 1)
    clip = None
    if result.verdict != "pass":
        length = int(_CLIP_SECONDS * case.rate)
        start = max(min(int(np.abs(error).argmax()) - length // 3, samples - length), 0)
        a, b = (b64encode(x[start : start + length].tobytes()).decode() for x in (reference, test))
        clip = Clip(rate=case.rate, start=round(start / case.rate, 3), reference=a, test=b)
    return PlotData(
        output_sha256=result.output_sha256 or "",
        curve=_curve(curve, case.frame_seconds) if curve else None,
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


def _curve(curve: MetricCurve, frame_seconds: float) -> Curve:
    """Reduce a curve to the points of a chart. Each point is the worst of its frames."""
    step, corridor = -(-len(curve.values) // _POINTS), curve.corridor
    badness = (curve.values - (0 if corridor is None else corridor)) * np.sign(curve.headroom)
    padded = np.pad(badness, (0, -len(badness) % step), constant_values=-np.inf)
    worst = np.arange(0, len(badness), step) + padded.reshape(-1, step).argmax(axis=1)
    return Curve(
        name=curve.name,
        unit=curve.unit,
        step=step * frame_seconds,
        values=curve.values[worst].round(2).tolist(),
        corridor=None if corridor is None else corridor[worst].round(2).tolist(),
        headroom=curve.headroom,
    )


def _spans(frames: set[int], step: int, frame_seconds: float) -> list[tuple[float, float]]:
    runs, seconds = stretches(sorted({frame // step for frame in frames})), step * frame_seconds
    return [(round(start * seconds, 2), round(end * seconds, 2)) for start, end in runs]
