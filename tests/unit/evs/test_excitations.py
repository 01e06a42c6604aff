"""The cache of the ear model's work saves half of it, and changes no figure."""

import numpy as np
import pytest

from ctrun.metrics import loudness
from ctrun.metrics.filter_bank import BATCH_SAMPLES
from ctrun.runner.files.disk_cache import BoundedCache
from ctrun.runner.suites.evs.annex_b import encoder_test
from ctrun.runner.suites.evs.annex_b.excitations import measure_with_cache

SAMPLES = 8 * BATCH_SAMPLES // 6  # eight batches at 8 kHz


def noise(seed):
    return np.random.default_rng(seed).integers(-3000, 3000, SAMPLES).astype("<i2").tobytes()


@pytest.fixture
def measure(tmp_path, monkeypatch):
    """It checks the figures, and returns how many batches of the reference the model heard."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache, sides, hear = BoundedCache("excitations", 2**24), [], loudness._Ear.hear
    monkeypatch.setattr(loudness._Ear, "hear", lambda *x: (sides.append(x[-1]), hear(*x)))

    def measure(reference, test, rate=8000):
        (expected,) = encoder_test.measure(reference, [test], rate)
        sides.clear()
        assert np.array_equal(measure_with_cache(reference, test, rate, cache), expected)
        return sides.count(0)

    return measure


def test_each_batch_of_a_reference_is_heard_once(measure):
    reference = noise(0)
    differs_early = noise(1)[:200] + reference[200:]
    tests = differs_early, differs_early, noise(2), noise(3), differs_early
    assert [measure(reference, test) for test in tests] == [3, 0, 5, 0, 0]


def test_another_reference_or_rate_has_its_own_entry(measure):
    assert measure(noise(0), noise(1)) == measure(noise(2), noise(1)) == 8
    assert measure(noise(0), noise(1), rate=16000) == 4
