"""The figures of `ctrun compare` and `ctrun mld`, in the form of their JSON output."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ctrun.metrics.arrays import Pcm
from ctrun.metrics.loudness import mld
from ctrun.runner.files.audio_files import read_audio
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS, RATES, frame_size
from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class AudioPair:
    paths: tuple[Path, Path]
    reference: Pcm
    test: Pcm
    rate: int

    @classmethod
    def read(cls, reference: Path, test: Path, rate: int | None) -> Self:
        (x, x_rate), (y, y_rate) = _read(reference, rate), _read(test, rate)
        if x_rate != y_rate:
            raise SetupError(f"{reference} is at {x_rate} Hz, but {test} is at {y_rate} Hz.")
        return cls((reference, test), x, y, x_rate)

    def loudness_difference(self) -> dict[str, Any]:
        if len(self.reference) != len(self.test):
            raise SetupError(
                f"{self.paths[0]} has {len(self.reference):,} samples, but {self.paths[1]} has "
                f"{len(self.test):,}.\n`ctrun compare` measures the part that they share."
            )
        return self._mld(self.reference, self.test)

    def comparison(self) -> dict[str, Any]:
        """Compute all figures. If the lengths differ, only the common part is measured."""
        from ctrun.runner.suites.evs.annex_b import decoder_test
        from ctrun.runner.suites.evs.config.settings import Readings
        from ctrun.runner.vectors.cases.comparison import audio_difference

        shared = min(len(self.reference), len(self.test))
        x, y = self.reference[:shared], self.test[:shared]
        differs = x != y
        exact = len(self.reference) == len(self.test) and not differs.any()
        first = int(np.argmax(differs)) if differs.any() else shared
        metrics = decoder_test.measure(x, y, self.rate, Readings())
        return {
            "bit_exact": bool(exact),
            "samples": {"reference": len(self.reference), "test": len(self.test)},
            "differing_samples": int(np.count_nonzero(differs)),
            "first_difference": None
            if exact
            else audio_difference(first, self.rate, FRAME_SECONDS).model_dump(),
            "rms_limit": decoder_test.rms_limit(Readings()),
            "rms": metrics.rms.tolist(),
            "snr": metrics.snr.tolist(),
            "spectral_distortion": metrics.distortion.tolist(),
            **self._mld(x, y),
        }

    def _mld(self, reference: Pcm, test: Pcm) -> dict[str, Any]:
        values = mld(reference, test, self.rate, FRAME_SECONDS)
        worst = int(np.argmax(values))
        return {
            "rate": self.rate,
            "max_mld": values[worst],
            "max_mld_frame": worst,
            "mld": values.tolist(),
        }


def _read(path: Path, given_rate: int | None) -> tuple[Pcm, int]:
    pcm, rate = read_audio(path, given_rate)
    if rate not in RATES:
        raise SetupError(f"{path}: {rate} Hz is not one of {', '.join(map(str, RATES))}.")
    if len(pcm) < frame_size(rate):
        raise SetupError(f"{path}: it holds less than one 20 ms frame.")
    return pcm, rate
