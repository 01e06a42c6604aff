"""The ear model's 40 complex filters (ITU-R BS.1387 annex 2, 2.2.5 and 2.2.6).

Only each 16th output is wanted. So a block is transformed once, its spectrum is weighted and
aliased down to a 16th for every band, and short inverse transforms finish the work. That is exact,
and takes a fraction of the multiplications that the taps would. Each lane works on its own block.
"""

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.arrays import Pcm
from ctrun.metrics.resample import EAR_RATE
from ctrun.metrics.simd.functions import FFT_SIZE, fft, fft_place, joined, twiddles
from ctrun.metrics.simd.kernel import LANES, Array, Code, Complex, Kernel, vectors

# fmt: off
CENTRES = np.array([
    50.00, 116.19, 183.57, 252.82, 324.64, 399.79, 479.01, 563.11, 652.97, 749.48, 853.65, 966.52,
    1089.25, 1223.10, 1369.43, 1529.73, 1705.64, 1898.95, 2111.64, 2345.88, 2604.05, 2888.79,
    3203.01, 3549.90, 3933.02, 4356.27, 4823.97, 5340.88, 5912.30, 6544.03, 7242.54, 8014.95,
    8869.13, 9813.82, 10858.63, 12014.24, 13292.44, 14706.26, 16270.13, 18000.02,
])
LENGTHS = (
    1456, 1438, 1406, 1362, 1308, 1244, 1176, 1104, 1030, 956, 884, 814, 748, 686, 626, 570, 520,
    472, 430, 390, 354, 320, 290, 262, 238, 214, 194, 176, 158, 144, 130, 118, 106, 96, 86, 78, 70,
    64, 58, 52,
)
# fmt: on
BANDS = len(LENGTHS)
HOP = 16  # samples from one output step to the next

_FULL_SCALE_GAIN = 10 ** (92 / 20) / 32767  # full scale plays at 92 dB SPL
_REACH = max(LENGTHS) // 2
_DELAY = _REACH + 1  # the same for all bands
_BLOCK = FFT_SIZE * HOP
_PAIRS = HOP // 2
_ROW = FFT_SIZE + 1  # rows of a power of two would compete for the same lines of the cache
_GROUP = 5  # bands whose sums fit in the registers

WRAPPED_STEPS = -(-_REACH // HOP)
"""At each end of a block, this many outputs are of no use."""
LEAD_STEPS = 24
"""After those, this many repeat the block before, since masking needs their history."""
NEW_STEPS = FFT_SIZE - 2 * WRAPPED_STEPS - LEAD_STEPS

BATCH_SAMPLES = LANES * NEW_STEPS * HOP
FIRST_INPUT = -(WRAPPED_STEPS + LEAD_STEPS) * HOP - _DELAY
"""Where the input of a batch starts, in samples from the batch's own start."""
INPUT_SAMPLES = (LANES - 1) * NEW_STEPS * HOP + _BLOCK


class FilterBank:
    def __init__(self) -> None:
        self.outputs = vectors(BANDS, _ROW, 2)
        """As [band, step, real or imaginary, block]."""
        self._input, phases = np.zeros(INPUT_SAMPLES, np.int16), vectors(_PAIRS, _ROW, 2)
        self._stages = [
            _split_into_phases.bind(self._input, phases),
            fft.bind(phases),
            _weight_and_alias.bind(phases, self.outputs),
            *map(fft.bind, np.split(self.outputs, BANDS // _PAIRS)),
        ]

    def run(self, pcm: Pcm) -> None:
        """Fill `outputs` from the `INPUT_SAMPLES` samples of one batch."""
        self._input[:] = pcm
        for stage in self._stages:
            stage()


@Kernel
def _split_into_phases(code: Code, pcm: Array, phases: Array) -> None:
    """Phase p has the samples p, p + 16 and so on. Two phases make one complex row."""
    for step in code.loop(FFT_SIZE):
        for phase in code.loop(HOP):
            samples = pcm.gather(step * HOP + phase, stride=NEW_STEPS * HOP)
            phases[phase >> 1, fft_place(step), phase & 1] = samples


@Kernel
def _weight_and_alias(code: Code, phases: Array, outputs: Array) -> None:
    """From the spectra of the phases, make each band's spectrum at a 16th of the rate."""
    # The table is in the order of its use, so that the processor fetches it ahead.
    grouped = _responses().reshape(-1, _GROUP, HOP, FFT_SIZE).transpose(3, 0, 2, 1)
    responses = code.table(grouped[[-fft_place(place) for place in range(FFT_SIZE)]])
    factors, aliases, sums = (
        twiddles(code, FFT_SIZE, HOP),
        code.local(HOP, 2),
        code.local(_GROUP, 2),
    )
    for place in code.loop(FFT_SIZE):
        # With the bins in reverse order, the next forward transform is an inverse one.
        mirror = fft_place(place)
        k = -mirror & (FFT_SIZE - 1)
        parts = []
        for pair in range(_PAIRS):  # this gives twice the spectrum of each phase
            a, b = phases.complex(pair, k), phases.complex(pair, mirror)
            parts.append(Complex(a.real + b.real, a.imag - b.imag))
            parts.append(Complex(a.imag + b.imag, b.real - a.real))
        for n, value in enumerate(joined(parts, factors, k)):
            aliases.put(value, n)
        for group in code.loop(BANDS // _GROUP):
            for n in range(_GROUP):
                sums[n, 0] = sums[n, 1] = 0
            for alias in code.loop(HOP):
                value = aliases.complex(alias)
                for n in range(_GROUP):
                    sums.put(
                        sums.complex(n) + value * responses.broadcast(place, group, alias, n), n
                    )
            for n in range(_GROUP):
                outputs.put(sums.complex(n), group * _GROUP + n, place)


def _responses() -> NDArray[np.float64]:
    """Frequency responses as [band, bin], with the outer and middle ear's weighting.

    Centred on time zero, every filter is conjugate symmetric, so its response is real.
    """
    khz = CENTRES / 1000
    weight_db = -0.6 * 3.64 * khz**-0.8 + 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) - 0.001 * khz**3.6
    n, lengths = np.arange(_REACH), np.array(LENGTHS)[:, None]
    window = 4 / lengths * np.cos(np.pi * n / lengths) ** 2 * (2 * n < lengths)
    later_taps = window * np.exp(2j * np.pi * CENTRES[:, None] * n / EAR_RATE)
    gain = 10 ** (weight_db[:, None] / 20) * _FULL_SCALE_GAIN / (2 * _BLOCK)
    return np.fft.hfft(later_taps * gain, _BLOCK)
