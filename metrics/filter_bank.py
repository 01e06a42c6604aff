"""The ear model's 40 complex filters (ITU-R BS.1387 annex 2, 2.2.5 and 2.2.6).

Only each 16th output is wanted. So a block is transformed once, its spectrum is weighted and
aliased down to a 16th for every band in one matrix product, and short inverse transforms finish
the work. That is exact, and takes a fraction of the multiplications that the taps would.
"""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ctrun.metrics.arrays import Floats, Pcm, excerpt
from ctrun.metrics.resample import EAR_RATE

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
_BLOCK = 8192
_BINS = _BLOCK // HOP
_WRAPPED_STEPS = -(-_REACH // HOP)  # at each end of a block
STEPS_PER_BLOCK = _BINS - 2 * _WRAPPED_STEPS


def filter_blocks(pcm: Pcm, first_step: int, stride: int, count: int) -> NDArray[np.complex64]:
    """Outputs as [step, band, block]. Block i starts at step ``first_step + i * stride``."""
    start = (first_step - _WRAPPED_STEPS) * HOP - _DELAY
    samples = excerpt(pcm, start, start + (count - 1) * stride * HOP + _BLOCK).astype(np.float32)
    spectra = scipy.fft.fft(sliding_window_view(samples, _BLOCK)[:: stride * HOP].T, axis=0)
    aliases = spectra.view(np.float32).reshape(HOP, _BINS, -1).transpose(1, 0, 2)
    folded = (_responses() @ aliases).view(np.complex64)
    outputs: NDArray[np.complex64] = scipy.fft.ifft(folded, axis=0, overwrite_x=True)
    return outputs[_WRAPPED_STEPS:-_WRAPPED_STEPS]


@cache
def _responses() -> Floats:
    """Frequency responses as [bin, band, alias], with the outer and middle ear's weighting.

    Centred on time zero, every filter is conjugate symmetric, so its response is real.
    """
    khz = CENTRES / 1000
    weight_db = -0.6 * 3.64 * khz**-0.8 + 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) - 0.001 * khz**3.6
    taps = np.zeros((BANDS, _BLOCK), np.complex128)
    for band, (centre, length) in enumerate(zip(CENTRES, LENGTHS, strict=True)):
        n = np.arange(-length // 2, length // 2)
        carrier = np.exp(2j * np.pi * centre * n / EAR_RATE)
        taps[band, n] = 4 / length * np.cos(np.pi * n / length) ** 2 * carrier
    gain = 10 ** (weight_db[:, None] / 20) * _FULL_SCALE_GAIN / HOP
    responses = (scipy.fft.fft(taps).real * gain).reshape(BANDS, HOP, _BINS)
    return np.ascontiguousarray(responses.transpose(2, 0, 1), np.float32)
