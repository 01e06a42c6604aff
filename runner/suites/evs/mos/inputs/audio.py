"""16-bit mono audio for a codec or a scorer."""

from dataclasses import dataclass

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.metrics.conversion import to_signal
from ctrun.metrics.resample import EAR_RATE, resample_to_48k
from ctrun.runner.suites.evs.package.timing import RATES


@dataclass(frozen=True)
class Audio:
    pcm: bytes
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.pcm) / 2 / self.rate

    @property
    def energy_db(self) -> float:
        energy = np.square(np.frombuffer(self.pcm, "<i2"), dtype=np.float64).sum()
        return float(10 * np.log10(energy + 1))

    def at(self, rate: int) -> Signal:
        """Resample. From an EVS rate to 48 kHz, this uses the encoder test's resampler."""
        pcm = np.frombuffer(self.pcm, "<i2")
        if rate == EAR_RATE and self.rate in RATES:
            return to_signal(resample_to_48k(pcm, self.rate))
        # SciPy takes a second to load, and the processes of a scorer command never need it.
        from ctrun.metrics.resampling import at_rate

        return at_rate(to_signal(pcm), self.rate, rate)
