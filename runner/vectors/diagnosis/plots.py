"""A case's curves and clips, at a size that a page can hold."""

from base64 import b64encode

import numpy as np

from ctrun.runner.results.plot_data import Clip, Curve, PlotData, Waveform
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.annex_b.decoder_test import as_pcm
from ctrun.runner.suites.evs.config.settings import MLD_HEADROOM_SONE, SNR_HEADROOM_DB
from ctrun.runner.suites.evs.diagnosis.stream import Stream, stretches
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS
from ctrun.runner.vectors.case import Case
from ctrun.runner.vectors.finding import MetricCurve

_POINTS = 400
_CLIP_SECONDS = 1.0


def plot_data_of(
    case: Case,
    result: CaseResult,
    signals: tuple[bytes, bytes],
    curve: MetricCurve | None,
    stream: Stream,
) -> PlotData:
    reference, test = map(as_pcm, signals)
    error, step = test.astype(np.int32) - reference, -(-len(test) // _POINTS)
    starts = np.arange(0, len(error), step)
    marks = stream.marks() | {"outside the corridor": set(curve.outside if curve else ())}
    frames_in_a_point = max(round(step / case.rate / FRAME_SECONDS), 1)
    clip = None
    if result.verdict != "pass":
        length = int(_CLIP_SECONDS * case.rate)
        start = max(min(int(np.abs(error).argmax()) - length // 3, len(test) - length), 0)
        a, b = (b64encode(x[start : start + length].tobytes()).decode() for x in (reference, test))
        clip = Clip(rate=case.rate, start=round(start / case.rate, 3), reference=a, test=b)
    return PlotData(
        output_sha256=result.output_sha256 or "",
        curve=_curve(curve, case.role == "decoder") if curve else None,
        difference=Waveform(
            step=step / case.rate,
            low=np.minimum.reduceat(error, starts).tolist(),
            high=np.maximum.reduceat(error, starts).tolist(),
        ),
        marks={name: _spans(frames, frames_in_a_point) for name, frames in marks.items() if frames},
        clip=clip,
    )


def _curve(curve: MetricCurve, is_snr: bool) -> Curve:
    """Each point is the worst of its frames."""
    step, corridor = -(-len(curve.values) // _POINTS), curve.corridor
    badness = (curve.values - (0 if corridor is None else corridor)) * (-1 if is_snr else 1)
    padded = np.pad(badness, (0, -len(badness) % step), constant_values=-np.inf)
    worst = np.arange(0, len(badness), step) + padded.reshape(-1, step).argmax(axis=1)
    return Curve(
        name="SNR" if is_snr else "MLD",
        unit="dB" if is_snr else "sone",
        step=step * FRAME_SECONDS,
        values=curve.values[worst].round(2).tolist(),
        corridor=None if corridor is None else corridor[worst].round(2).tolist(),
        headroom=-SNR_HEADROOM_DB if is_snr else MLD_HEADROOM_SONE,
    )


def _spans(frames: set[int], step: int) -> list[tuple[float, float]]:
    runs, seconds = stretches(sorted({frame // step for frame in frames})), step * FRAME_SECONDS
    return [(round(start * seconds, 2), round(end * seconds, 2)) for start, end in runs]
