import numpy as np
import pytest

from ctrun.metrics.simd.functions import FFT_SIZE, fft, fft_place, power
from ctrun.metrics.simd.kernel import LANES, Kernel, vectors


@pytest.mark.parametrize("exponent", [0.07, 0.23])
def test_power_is_as_close_as_it_says(exponent):
    @Kernel
    def raise_all(code, numbers):
        for row in code.loop(numbers.shape[0]):
            numbers[row] = power(numbers[row], exponent)

    given = np.geomspace(1e-7, 1e12, 2000 * LANES, dtype=np.float32).reshape(-1, LANES)
    raise_all.bind(result := given.copy())()
    assert abs(result / given.astype(float) ** exponent - 1).max() < 1e-6


def test_the_transform_is_numpys():
    parts = np.random.default_rng(0).standard_normal((3, FFT_SIZE, 2, LANES))
    rows = vectors(3, FFT_SIZE, 2)
    rows[:, fft_place(np.arange(FFT_SIZE))] = parts
    fft.bind(rows)()
    expected = np.fft.fft(parts[:, :, 0] + 1j * parts[:, :, 1], axis=1)
    assert abs(rows[:, :, 0] + 1j * rows[:, :, 1] - expected).max() < 1e-4
