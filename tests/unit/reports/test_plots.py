"""What the charts and the clip of a case show."""

from types import SimpleNamespace

import numpy as np

from ctrun.runner.suites.evs.annex_b import decoder_test
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.vectors.diagnosis.plots import plot_data_of
from tests.unit.reports.records import exact

FRAMES = 4000
CASE = SimpleNamespace(rate=8000, frame_seconds=0.02)


def test_the_worst_frame_and_the_clip_are_where_the_test_failed():
    rms, snr, distortion = np.ones(FRAMES), np.full(FRAMES, 50.0), np.full(FRAMES, 9.0)
    snr[[3000, 3300]] = 20, 30  # these fail
    snr[[100, 3001]], rms[[100, 3001]] = 0, 0  # lower, and one of them shares a point with 3000
    snr[600], distortion[600] = 10, 1
    metrics = decoder_test.FrameMetrics(rms, snr, distortion, np.ones(FRAMES))
    finding = decoder_test.assess(metrics, np.full(FRAMES, 50.0), Readings())
    reference, output = np.zeros((2, 160 * FRAMES), "<i2")
    output[800] = 30000  # the largest difference is far from the failure
    signals, result = (reference.tobytes(), output.tobytes()), exact("a").replace(verdict="fail")

    plot = plot_data_of(CASE, result, signals, finding.curve, {})
    curve, frames = plot.curve, np.array(plot.curve.frames)
    assert (frames[curve.worst], frames[curve.failing].tolist()) == (3000, [3000, 3300])
    passed_at = {name: frames[points].tolist() for name, points in curve.passed_at.items()}
    assert passed_at == {"RMS": [100], "spectral distortion": [600]}
    assert plot.clip.start < 3000 * 0.02 < plot.clip.start + 0.9
