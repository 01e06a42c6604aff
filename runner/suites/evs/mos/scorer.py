"""Getting scores from a tool that may crash, hang, print nonsense or be short of licences."""

import threading
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import TypeVar

import numpy as np

from ctrun.metrics.conversion import to_pcm
from ctrun.runner.execution.compute.isolation import ProcessFailed, isolated, stop_all
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.files.disk_cache import DiskCache
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.suites.evs.config.mos_settings import ScorerSettings
from ctrun.runner.suites.evs.mos.inputs.audio import Audio
from ctrun.runner.suites.evs.mos.tools import Pair, Tool
from ctrun.targets.errors import LabFault

T = TypeVar("T")
_ATTEMPTS = 3
_MOST_FAILURES_IN_A_ROW = 20
_SCALE = (0.5, 5.0)
_LEAST_DROP = 0.2  # from a perfect copy to one with as much noise as signal


class Scorer:
    def __init__(self, tool: Tool, settings: ScorerSettings, compute: Compute) -> None:
        self._tool = tool
        self._timeout = settings.timeout
        self._compute = compute
        self.width = compute.width
        self._licences = threading.Semaphore(settings.licences or compute.width)
        self._failures: list[str] = []
        self.identity: dict[str, str] = {}
        self.sha256 = ""
        """Of all that a score depends on, besides the audio."""

    def open(self, cache: DiskCache, sample: Audio) -> None:
        """Prove that the scores follow the audio: constant ones would pass every IUT.

        The probe's scores become part of `sha256`, so a tool that changed behind an unchanged
        script inherits no scores. For that the probe must stay the same, so the memo keeps it.
        """
        self.identity = self._call(self._tool.identify)
        key = fingerprint("probe", self.identity)
        if kept := cache.get(key):
            sample = Audio(kept[4:], int.from_bytes(kept[:4]))
        clean, noisy = (self.score(Pair(sample, each)) for each in (sample, _drowned(sample)))
        if clean - noisy < _LEAST_DROP:
            raise LabFault(
                f"the scorer gives a perfect copy {clean:g}, and one drowned in noise {noisy:g}.\n"
                "Check that evs.mos.scorer.pattern picks the score."
            )
        cache.put(key, sample.rate.to_bytes(4) + sample.pcm)
        self.sha256 = fingerprint(version("ctrun"), self.identity, f"{clean:.4f} {noisy:.4f}")

    def score(self, pair: Pair) -> float:
        return self._call(partial(_checked_score, self._tool, self.identity, pair))

    def check_alive(self) -> None:
        """A scorer that hangs on every file would otherwise hold a run for years."""
        if len(failures := self._failures) >= _MOST_FAILURES_IN_A_ROW:
            raise LabFault(failures[-1])

    def close(self) -> None:
        self._compute.close()
        stop_all()

    def _call(self, work: Callable[[], T]) -> T:
        for _ in range(_ATTEMPTS):
            self.check_alive()
            try:
                with self._licences:
                    result = self._compute.anywhere(partial(_apart, work, self._timeout))
            except LabFault as fault:
                problem = str(fault)
            else:
                self._failures = []
                return result
        self._failures.append(problem)
        raise LabFault(problem)


def _apart(work: Callable[[], T], timeout: float) -> T:
    try:
        return isolated(work, timeout)
    except ProcessFailed as death:
        raise LabFault(f"the scorer {death}") from None


def _checked_score(tool: Tool, identity: dict[str, str], pair: Pair) -> float:
    if tool.identify() != identity:
        raise ProcessFailed("changed during the run, or differs from one worker to another")
    score = tool.score(pair)
    if not _SCALE[0] <= score <= _SCALE[1]:
        raise ProcessFailed(f"gave {score:g}, which is not a MOS")
    return round(score, 6)  # ViSQOL's last digits differ from one process to the next


def _drowned(audio: Audio) -> Audio:
    signal = audio.at(audio.rate)
    noise = np.random.RandomState(0).normal(0, signal.std(), len(signal))
    return Audio(to_pcm(signal + noise).tobytes(), audio.rate)
