"""The likely cause of a difference in audio of any layout, and its plot."""

from dataclasses import replace

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.file.cases.audio import Samples
from ctrun.runner.suites.file.cases.case import FileCase
from ctrun.runner.suites.file.judging.signals import as_pcm, channel_of
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.runner.vectors.diagnosis.audio_mistakes import audio_mistakes, energy
from ctrun.runner.vectors.diagnosis.plots import plot_data_of

_SHORTEST_FRAME_SECONDS = 0.01  # a shorter run of zeros is no muted frame, and has no spectrum


def explain(
    case: FileCase, samples: Samples, signals: tuple[bytes, bytes], result: CaseResult
) -> tuple[CaseResult, PlotData | None]:
    """Diagnose the channel that differs most, at 16 bits. The signals have no header."""

    def read(content: bytes, channel: int) -> Signal:
        return np.clip(np.nan_to_num(channel_of(content, samples, channel)), -1, 1)

    def error(expected: int, actual: int) -> float:
        a, b = read(signals[0], expected), read(signals[1], actual)
        return energy(a[: len(b)] - b[: len(a)])

    errors = [error(channel, channel) for channel in range(samples.channels)]
    worst = int(np.argmax(errors))
    a, b = (as_pcm(read(each, worst)).astype("<i2").tobytes() for each in signals)
    frame_seconds = max(case.frame_seconds, _SHORTEST_FRAME_SECONDS)
    causes = audio_mistakes(a, b, samples.rate, frame_seconds)
    if samples.channels > 1:
        causes = [f"{cause}, in channel {worst + 1}" for cause in causes]
        others = (n for n in range(samples.channels) if error(n, worst) < errors[worst] / 1000)
        if (other := next(others, None)) is not None:
            causes = [f"a wrong channel: channel {worst + 1} holds the reference's {other + 1}"]
    stated = Finding(result.verdict, ended_badly=bool(result.ended_badly)).worth_stating(causes)
    plot_data = plot_data_of(replace(case, rate=samples.rate), result, (a, b), None, {})
    return result.replace(diagnosis=stated), plot_data
