"""Getting scores from a tool that may crash, hang, print a wrong value or lack licences."""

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
_MAX_FAILURES_IN_A_ROW = 20
_SCALE = (0.5, 5.0)
_MIN_SCORE_DROP = 0.2  # from a perfect copy to a copy at an SNR of 0 dB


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
        """A hash of everything that a score depends on, except the audio."""

    def open(self, cache: DiskCache, sample: Audio) -> None:
        """Check that noise lowers the score. A constant score would pass every IUT.

        The two probe scores go into `sha256`, so a tool that changed behind a wrapper script reuses
        no old scores. The probe audio is cached, so that it is the same in every run.
        """
        self.identity = self._call(self._tool.identify)
        key = fingerprint("probe", self.identity)
        if kept := cache.get(key):
            sample = Audio(kept[4:], int.from_bytes(kept[:4]))
        clean, noisy = (self.score(Pair(sample, each)) for each in (sample, _with_noise(sample)))
        if clean - noisy < _MIN_SCORE_DROP:
            raise LabFault(
                f"the scorer gives a perfect copy {clean:g}, and a very noisy copy {noisy:g}.\n"
                "Check that evs.mos.scorer.pattern picks the score."
            )
        cache.put(key, sample.rate.to_bytes(4) + sample.pcm)
        self.sha256 = fingerprint(version("ctrun"), self.identity, f"{clean:.4f} {noisy:.4f}")

    def score(self, pair: Pair) -> float:
        return self._call(partial(_checked_score, self._tool, self.identity, pair))

    def check_alive(self) -> None:
        """Raise LabFault after many failures in a row, so that a broken scorer ends the run."""
        if len(failures := self._failures) >= _MAX_FAILURES_IN_A_ROW:
            raise LabFault(failures[-1])

    def close(self) -> None:
        self._compute.close()
        stop_all()

    def _call(self, work: Callable[[], T]) -> T:
        for _ in range(_ATTEMPTS):
            self.check_alive()
            try:
                with self._licences:
                    result = self._compute.anywhere(partial(_in_own_process, work, self._timeout))
            except LabFault as fault:
                problem = str(fault)
            else:
                self._failures = []
                return result
        self._failures.append(problem)
        raise LabFault(problem)


def _in_own_process(work: Callable[[], T], timeout: float) -> T:
    try:
        return isolated(work, timeout)
    except ProcessFailed as failure:
        raise LabFault(f"the scorer {failure}") from None


def _checked_score(tool: Tool, identity: dict[str, str], pair: Pair) -> float:
    if tool.identify() != identity:
        raise ProcessFailed("changed during the run, or differs from one worker to another")
    score = tool.score(pair)
    if not _SCALE[0] <= score <= _SCALE[1]:
        raise ProcessFailed(f"gave {score:g}, which is not a MOS")
    return round(score, 6)  # ViSQOL's last digits differ from one process to the next


def _with_noise(audio: Audio) -> Audio:
    signal = audio.at(audio.rate)
    noise = np.random.RandomState(0).normal(0, signal.std(), len(signal))
    return Audio(to_pcm(signal + noise).tobytes(), audio.rate)
