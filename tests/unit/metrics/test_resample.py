import numpy as np
import pytest
from scipy.signal import upfirdn

from ctrun.metrics.resample import resample_to_48k


@pytest.mark.parametrize(("rate", "up", "down"), [(8000, 6, 1), (16000, 3, 1), (32000, 3, 2)])
@pytest.mark.parametrize("samples", [1, 2, 161, 32768, 70001])
def test_it_is_the_textbook_filter(rate, up, down, samples):
    pcm = np.random.default_rng(samples).integers(-32768, 32768, samples).astype(np.int16)
    taps = np.sinc(np.arange(-34 * up, 34 * up + 1) / up) * np.kaiser(68 * up + 1, 7.85726)
    filtered = upfirdn(taps, pcm.astype(float), up)[34 * up :: down]
    expected = np.clip(np.rint(filtered[: int((samples - 1) * up / down + 1.5)]), -32768, 32767)
    assert np.array_equal(resample_to_48k(pcm, rate), expected)
