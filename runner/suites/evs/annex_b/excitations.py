"""The ear model's work on a reference signal, kept on disk for the next build."""

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.metrics.loudness import EXCITATION_SHAPE, mlds
from ctrun.runner.files.disk_cache import BoundedCache
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.annex_b.decoder_test import as_pcm
from ctrun.runner.suites.evs.annex_b.judged_outputs import judging_code
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS

_STORED = np.dtype([("batch", "<u4"), ("excitation", "<f4", EXCITATION_SHAPE)])


def measure_with_cache(reference: bytes, test: bytes, rate: int, cache: BoundedCache) -> PerFrame:
    """Compute the MLD of a test signal. The figures are the same with an empty cache."""
    key = fingerprint(judging_code(), sha256(reference), rate)
    stored = np.frombuffer(cache.get(key) or b"", _STORED)
    excitations = dict(zip(stored["batch"].tolist(), stored["excitation"], strict=True))
    (mld,) = mlds(as_pcm(reference), [as_pcm(test)], rate, FRAME_SECONDS, excitations)
    if len(excitations) > len(stored):
        cache.put(key, np.array(list(excitations.items()), _STORED).tobytes())
    return mld
