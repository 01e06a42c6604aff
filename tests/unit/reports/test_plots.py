"""What the charts and the clip of a case show."""

import numpy as np

from tests.unit.reports.records import failing_decoder


def test_the_worst_frame_and_the_clip_are_where_the_test_failed():
    _, plot = failing_decoder()
    curve, frames = plot.curve, np.array(plot.curve.frames)
    assert (frames[curve.worst], frames[curve.failing].tolist()) == (3000, [3000, 3300])
    passed_at = {name: frames[points].tolist() for name, points in curve.passed_at.items()}
    assert passed_at == {"RMS": [100], "spectral distortion": [600]}
    assert plot.clip.start < 3000 * 0.02 < plot.clip.start + 0.9
