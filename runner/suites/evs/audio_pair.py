"""The figures of `ctrun compare` and `ctrun mld`, in the form of their JSON output."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ctrun.metrics.loudness import mld
from ctrun.runner.files.audio_files import AudioFile, open_audio
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS, RATES, frame_size
from ctrun.targets.errors import SetupError

_CHUNK = 1 << 20


@dataclass(frozen=True)
class AudioPair:
    reference: AudioFile
    test: AudioFile
    rate: int

    @classmethod
    @contextmanager
    def open(cls, reference: Path, test: Path, rate: int | None) -> Iterator[Self]:
        with _open(reference, rate) as x, _open(test, rate) as y:
            if x.rate != y.rate:
                raise SetupError(f"{reference} is at {x.rate} Hz, but {test} is at {y.rate} Hz.")
            yield cls(x, y, x.rate)

    def loudness_difference(self) -> dict[str, Any]:
        if len(self.reference) != len(self.test):
            raise SetupError(
                f"{self.reference.path} has {len(self.reference):,} samples, but {self.test.path} "
                f"has {len(self.test):,}.\n`ctrun compare` measures the part that they share."
            )
        return self._mld(self.reference, self.test)

    def comparison(self) -> dict[str, Any]:
        """Compute all figures. If the lengths differ, only the common part is measured."""
        from ctrun.runner.suites.evs.annex_b import decoder_test
        from ctrun.runner.suites.evs.config.settings import Readings
        from ctrun.runner.vectors.cases.comparison import audio_difference

        shared = min(len(self.reference), len(self.test))
        x, y = (replace(each, length=shared) for each in (self.reference, self.test))
        first, differing = shared, 0
        for start in range(0, shared, _CHUNK):
            differs = x[start : start + _CHUNK] != y[start : start + _CHUNK]
            if differs.any():
                first = min(first, start + int(differs.argmax()))
                differing += int(np.count_nonzero(differs))
        exact = len(self.reference) == len(self.test) and not differing
        metrics = decoder_test.measure(x, y, self.rate, Readings())
        return {
            "bit_exact": exact,
            "samples": {"reference": len(self.reference), "test": len(self.test)},
            "differing_samples": differing,
            "first_difference": None
            if exact
            else audio_difference(first, self.rate, FRAME_SECONDS).model_dump(),
            "rms_limit": decoder_test.rms_limit(Readings()),
            "rms": metrics.rms.tolist(),
            "snr": metrics.snr.tolist(),
            "spectral_distortion": metrics.distortion.tolist(),
            **self._mld(x, y),
        }

    def _mld(self, reference: AudioFile, test: AudioFile) -> dict[str, Any]:
        values = mld(reference, test, self.rate, FRAME_SECONDS)
        worst = int(np.argmax(values))
        return {
            "rate": self.rate,
            "max_mld": values[worst],
            "max_mld_frame": worst,
            "mld": values.tolist(),
        }


@contextmanager
def _open(path: Path, given_rate: int | None) -> Iterator[AudioFile]:
    with open_audio(path, given_rate) as audio:
        if audio.rate not in RATES:
            raise SetupError(f"{path}: {audio.rate} Hz is not one of {', '.join(map(str, RATES))}.")
        if len(audio) < frame_size(audio.rate):
            raise SetupError(f"{path}: it holds less than one 20 ms frame.")
        yield audio
