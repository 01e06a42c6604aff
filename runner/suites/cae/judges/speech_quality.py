"""PESQ (ITU-T P.862). Long speech is scored in pieces, because it crashes the library."""

import math
from functools import partial

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.metrics.conversion import to_pcm
from ctrun.metrics.resampling import at_rate
from ctrun.runner.execution.compute.isolation import ProcessFailed, isolated
from ctrun.runner.execution.extras import lacking
from ctrun.runner.suites.cae.formats.checklist import CannotJudge, require
from ctrun.runner.suites.cae.judges.pesq_process import RATE, WORST, raw_score
from ctrun.runner.suites.cae.spec.aim_test import RecordRun
from ctrun.targets.errors import LabFault

_RATES = range(8000, 192001)
_NEGLIGIBLE = 0.01
_TIMEOUT = 600
_PAUSE = RATE // 10
_SHORTEST = RATE // 4
_SPARE_SECONDS = 2


def raw_pesq(reference: tuple[Signal, int], degraded: tuple[Signal, int], run: RecordRun) -> float:
    """Score speech, given with its sampling rate. An unusable reference raises CannotJudge."""
    require(is_audible(degraded[0]), "the speech is silent")
    require(degraded[1] in _RATES, f"{degraded[1]} Hz is not a rate for speech")
    seconds, allowed = (len(signal) / rate for signal, rate in (degraded, reference))
    allowed = 2 * allowed + _SPARE_SECONDS
    cause = f"the speech lasts {seconds:.0f} s, and at most {allowed:.0f} s can match"
    require(seconds <= allowed, cause)
    clean, output = (at_rate(signal, rate, RATE) for signal, rate in (reference, degraded))
    if advice := lacking("pesq", "pesq", "PESQ"):
        raise CannotJudge(advice)
    # Without padding, a missing end would not lower the score.
    output = np.pad(output, (0, max(len(clean) - len(output), 0)))
    cuts = _cuts(clean, int(run.readings.pesq.max_seconds * RATE))
    pieces = list(zip(np.split(clean, cuts), np.split(output, cuts), strict=True))
    scores = [run.compute.anywhere(partial(_score_in_subprocess, *piece)) for piece in pieces]
    if run.compute.closed.is_set():
        raise LabFault("closed")
    if problem := next((score for score in scores if isinstance(score, str)), None):
        raise CannotJudge(f"PESQ {problem}")
    weighted = [(s, len(p[0])) for s, p in zip(scores, pieces, strict=True) if isinstance(s, float)]
    if not weighted:
        raise CannotJudge("PESQ finds no utterance in the expected speech")
    # PESQ almost ignores sound after the reference's end, so it gets the worst score here.
    extra = output[len(clean) + _SHORTEST * 2 :]
    if len(extra) and np.mean(extra**2) > _NEGLIGIBLE * np.mean(output**2):
        weighted.append((WORST, len(extra)))
    values, weights = zip(*weighted, strict=True)
    return float(np.average(values, weights=weights))


def is_audible(signal: Signal) -> bool:
    """Return whether any sample is nonzero after rounding to 16 bits."""
    return bool(to_pcm(signal).any())


def mos_lqo(raw: float) -> float:
    """Map a raw PESQ score to MOS-LQO (ITU-T P.862.1)."""
    return 0.999 + 4 / (1 + math.exp(4.6607 - 1.4945 * raw))


def _cuts(reference: Signal, longest: int) -> list[int]:
    """Choose where to cut: at the quietest place in the second half of each longest piece."""
    cuts = [0]
    while len(reference) - cuts[-1] > longest:
        start = cuts[-1] + longest // 2
        stop = min(cuts[-1] + longest, len(reference) - longest // 4)
        stretches = reference[start : start + (stop - start) // _PAUSE * _PAUSE].reshape(-1, _PAUSE)
        cuts.append(start + _PAUSE * int(np.sum(stretches**2, axis=1).argmin()) + _PAUSE // 2)
    return cuts[1:]


def _score_in_subprocess(reference: Signal, degraded: Signal) -> float | str | None:
    """Return a score, or the reason why PESQ failed, or None if there is nothing to score."""
    if len(reference) < _SHORTEST or not reference.any():
        return None
    if not degraded.any():
        return WORST
    try:
        return isolated(partial(raw_score, reference, degraded), _TIMEOUT)
    except ProcessFailed as failure:
        return str(failure)
