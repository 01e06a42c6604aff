import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mir_eval.separation import bss_eval_sources
from scipy.optimize import linear_sum_assignment
from scipy.signal import correlate, lfilter, welch

from ctrun.metrics import streams
from ctrun.metrics.bss_eval import bss_eval
from ctrun.metrics.detection import matches
from ctrun.metrics.transform import analyse, synthesise


def noise(*shape, seed=0):
    return lfilter([1], [1, -0.9], np.random.RandomState(seed).normal(size=shape), axis=0)


def feed(measure, *signals, size=777):
    for start in range(0, len(signals[0]), size):
        measure.add(*(signal[start : start + size] for signal in signals))
    return measure


@pytest.mark.parametrize("count", [1, 2])
def test_bss_eval_agrees_with_mir_eval(count):
    sources = noise(6000, count).T
    estimates = (
        lfilter([1, 0.5], 1, sources) + 0.2 * sources[::-1] + 0.3 * noise(6000, count, seed=1).T
    )
    with warnings.catch_warnings(action="ignore"):
        theirs = bss_eval_sources(sources, estimates, compute_permutation=False)[:3]
    assert np.transpose(bss_eval(sources, estimates)) == pytest.approx(np.array(theirs), abs=1e-6)


def test_the_spectrum_in_blocks_is_welchs_of_the_whole():
    signal = noise(30_000, 2)
    _, whole = welch(signal, 1, "hamming", 4096, 1024, detrend=False, axis=0)
    assert feed(streams.PowerSpectrum(*signal.shape), signal).density() == pytest.approx(whole)


def test_the_correlations_peak_is_sought_over_all_lags():
    for seed in range(20):
        a, b = noise(300, 1, seed=seed), noise(300, 1, seed=seed + 20)
        lag = correlate(b[:, 0], a[:, 0]).argmax() - 299
        assert feed(streams.CorrelationPeak(300, 1), a, b, size=70).lags() == [lag]


@pytest.mark.parametrize("shift", [0, 1, -1, 2**16, 3**10, 100_001])
def test_folding_a_long_signal_hides_no_shift(monkeypatch, shift):
    monkeypatch.setattr(streams, "_FOLD_SAMPLES", 1)
    signal = noise(400_000, 1)
    late = np.roll(signal, shift) + 0.5 * noise(400_000, 1, seed=1)
    (lag,) = feed(streams.CorrelationPeak(*signal.shape), signal, late, size=70_000).lags()
    assert (lag == 0) == (shift == 0)


def test_the_transform_inverts():
    signal = noise(2, 1000)
    assert analyse(signal, 256).shape == (9, 2, 129)
    assert synthesise(analyse(signal, 256))[:, :1000] == pytest.approx(signal)


@given(st.lists(st.integers(0, 30), max_size=8), st.lists(st.integers(0, 30), max_size=8))
def test_the_matching_is_the_largest(expected, found):
    near = np.abs(np.subtract.outer(expected, found)) < 3
    assert matches(expected, found, 3) == near[linear_sum_assignment(near, maximize=True)].sum()
