import numpy as np
import pytest

from ctrun.metrics.frames import aligned_frames, error_power_above, rms_and_snr, spectral_distortion
from ctrun.runner.suites.evs.package.timing import DECODER_DELAY


@pytest.mark.parametrize(("rate", "delay"), [(8000, 10), (16000, 37), (32000, 74), (48000, 111)])
def test_frames_start_a_decoder_delay_early(rate, delay):
    pcm = np.random.default_rng(0).integers(1, 32768, 6 * rate).astype(np.int16)
    frames = np.concatenate(list(aligned_frames(pcm, rate // 50, DECODER_DELAY[rate])))
    assert frames.shape == (301, rate // 50)
    assert np.array_equal(frames.ravel(), np.pad(pcm / 32768, (delay, rate // 50 - delay)))


def test_rms_and_snr_of_a_constant_error():
    reference = np.full((1, 100), 0.5)
    assert np.ravel(rms_and_snr(reference, reference + 0.005, 1e-12)) == pytest.approx([0.005, 40])
    assert np.ravel(rms_and_snr(reference, reference, 1e-5)) == pytest.approx([0, 63.9794])
    assert rms_and_snr(0 * reference, 0 * reference, 1e-5) == ([0], [0])


def clause_distortion(reference, test, window):
    """The pseudo code of B.1.2.3, line by line."""
    spectra = (abs(np.fft.fft(frame * 32768 * window)) for frame in (reference, test))
    distances = []
    for x, y in list(zip(*spectra, strict=True))[1 : len(window) // 2]:
        if x == 0 and y == 0:
            x_y, y_x = 1, 1
        elif x == 0:
            x_y, y_x = 0, 2
        elif y == 0:
            x_y, y_x = 2, 0
        else:
            x_y, y_x = (x * x) / (y * y), (y * y) / (x * x)
        distances.append((x_y + y_x - 2) / 2)
    return sum(distances) / len(distances)


def test_spectral_distortion_follows_the_clause():
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 160))
    reference, test = np.array([a, a, a, 0 * a, 0 * a]), np.array([b, 2 * a, 0 * a, b, 0 * a])
    window = np.hanning(160)
    distortion = spectral_distortion(reference, test, window)
    expected = [clause_distortion(x, y, window) for x, y in zip(reference, test, strict=True)]
    assert distortion == pytest.approx(expected)
    assert distortion[1] == pytest.approx((4 + 1 / 4 - 2) / 2)


def test_the_error_above_a_bin_counts_white_noise_and_not_a_low_tone():
    silence = np.zeros((200, 320))
    noise = np.random.default_rng(0).normal(0, 0.01, silence.shape)
    assert error_power_above(silence, noise, 40).mean() == pytest.approx(1e-4, rel=0.03)
    low, high = (np.sin(2 * np.pi * k * np.arange(320) / 320)[None] for k in (4, 44))
    assert error_power_above(silence[:1], low, 40) < 1e-9
    # Its power of 1/2 is in 121 of the 160 bins.
    assert error_power_above(silence[:1], high, 40) == pytest.approx([0.5 * 160 / 121], rel=0.01)
