import numpy as np
import pytest

from ctrun.metrics.loudness import mld
from tests.unit.metrics.plain_ear_model import plain_mld


def tone(level, samples=48000, hertz=1000):
    return np.rint(level * np.sin(2 * np.pi * hertz * np.arange(samples) / 48000)).astype(np.int16)


def noise(level, samples, seed=0):
    return np.random.default_rng(seed).integers(-level, level + 1, samples).astype(np.int16)


def test_known_answers_of_the_etsi_tool():
    against_silence = mld(tone(1000), tone(0), 48000, 0.02)
    assert len(against_silence) == 50
    expected = [7.704302, 7.810349, 6.774999, 5.490277]
    assert against_silence[[0, 1, 2, -1]] == pytest.approx(expected, abs=1e-5)
    assert mld(tone(1000), tone(500), 48000, 0.02)[:3] == pytest.approx(
        [3.026705, 3.056565, 2.656890], abs=1e-5
    )


PAIRS = {
    "full scale, across batches": (noise(32767, 60001), noise(32767, 60001, seed=1)),
    "the last bit": (noise(1, 9000), tone(0, 9000)),
    "digital silence beside full scale": (
        np.concatenate([tone(0, 3000), tone(32767, 3000, 80), tone(0, 5000), noise(2, 4000)]),
        np.concatenate([noise(1, 3000), tone(32000, 3000, 80), noise(1, 5000), tone(0, 4000)]),
    ),
    "one frame and a bit": (tone(9000, 1057, 15000), tone(0, 1057)),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_fast_model_is_the_plain_one(name):
    assert mld(*PAIRS[name], 48000, 0.02) == pytest.approx(plain_mld(*PAIRS[name]), abs=1e-4)


@pytest.mark.parametrize("rate", [8000, 16000, 32000, 48000])
def test_equal_signals_differ_by_nothing_in_each_frame(rate):
    assert mld(noise(999, rate), noise(999, rate), rate, 0.02).tolist() == [0] * 50
