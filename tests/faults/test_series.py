"""A short form of the benchmark of faults: no wrong verdict, and no lost result."""

from contextlib import ExitStack

import pytest

from tests.faults.links import LINKS
from tests.faults.series import Series

_MIN_FAULTS = 5


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("local", "hidden_status"),
        ("ssh", "changed_launcher"),
        ("command", "crlf"),
        ("pool", "bad_board"),
        ("agent", "plain"),
    ],
)
def test_seeded_faults(name, opening, tmp_path):
    with ExitStack() as stack:
        link = LINKS[name](tmp_path, stack)
        # Timing decides how many cases an opening leaves, and so how many faults can strike.
        for seed, start in enumerate([opening, "plain", "plain", "plain"]):
            series = Series(link, tmp_path / "project", seed, cases=20, pauses=False)
            getattr(series, start)()
            series.finish(runs_with_faults=1)
            assert series.wrongs == []
            assert series.tally["results"] >= 20
            if link.counts.total() >= _MIN_FAULTS:
                break
    assert link.counts.total() >= _MIN_FAULTS
