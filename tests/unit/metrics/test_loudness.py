import numpy as np
import pytest

from ctrun.metrics import loudness
from ctrun.metrics.filter_bank import BATCH_SAMPLES
from ctrun.metrics.loudness import mld, mlds
from ctrun.metrics.resample import resample_to_48k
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


@pytest.mark.parametrize("rate", [8000, 16000, 32000])
def test_resampling_in_batches_equals_resampling_first(rate):
    pair = noise(32767, 2 * rate + 7), noise(9000, 2 * rate + 7, seed=1)
    whole = mld(*(resample_to_48k(pcm, rate) for pcm in pair), 48000, 0.02)
    assert mld(*pair, rate, 0.02).tolist() == whole.tolist()


@pytest.mark.parametrize("rate", [8000, 48000])
@pytest.mark.parametrize("offset", [-1900, -1, 0, 150])
def test_skipping_equal_stretches_changes_no_figure(monkeypatch, rate, offset):
    """The worst case: the loudest bass, which masks for longest, with silence after it."""
    batch = BATCH_SAMPLES * rate // 48000
    reference = np.zeros(14 * batch, np.int16)
    bass = 32767 * np.sign(tone(9, BATCH_SAMPLES, 50))[:: 48000 // rate]
    reference[5 * batch : 6 * batch] = reference[7 * batch : 8 * batch] = bass
    test = reference.copy()
    test[:batch] = bass
    test[9 * batch + offset * rate // 48000] = 30000
    heard, hear = [], loudness._Ear.hear
    monkeypatch.setattr(loudness._Ear, "hear", lambda *given: heard.append(hear(*given)))
    skipping = mld(reference, test, rate, 0.02)
    assert len(heard) <= 14
    monkeypatch.setattr(loudness, "_differs", lambda *_: True)
    assert skipping == pytest.approx(mld(reference, test, rate, 0.02), abs=1e-5)
    assert skipping[400:].max() > 1


def test_a_signal_gets_the_same_figures_alone_and_among_others():
    reference, other = noise(3000, 56000), noise(3000, 56000, seed=1)
    tests = [np.r_[reference[:-99], other[-99:]], other, reference]
    alone = [mld(reference, test, 8000, 0.02) for test in tests]
    assert np.array_equal(mlds(reference, tests, 8000, 0.02), alone)


def test_signals_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="length"):
        mld(tone(1, 2000), tone(1, 1999), 48000, 0.02)
