"""The encoder test of one file (TS 26.444 B.2)."""

from collections.abc import Iterable

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.metrics.loudness import mlds
from ctrun.runner.results.record import Figure
from ctrun.runner.suites.evs.annex_b.decoder_test import as_pcm
from ctrun.runner.suites.evs.config.settings import MLD_HEADROOM_SONE
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS
from ctrun.runner.vectors.cases.finding import Finding, MetricCurve


def measure(reference: bytes, tests: Iterable[bytes], rate: int) -> list[PerFrame]:
    """Compute the MLD of each test signal against the reference."""
    return mlds(as_pcm(reference), list(map(as_pcm, tests)), rate, FRAME_SECONDS)


def assess(mld: PerFrame, corridor: PerFrame) -> Finding:
    """Judge one file. `corridor` has the reference builds' highest MLD in each frame."""
    excess = mld - corridor
    worst = int(np.lexsort((mld, excess))[-1])
    figure = Figure.of("MLD above the corridor", excess[worst], "<=", MLD_HEADROOM_SONE, "sone")
    reason = (
        f"MLD {mld[worst]:.3f} sone at frame {worst} "
        f"(limit {corridor[worst] + MLD_HEADROOM_SONE:.3f})"
    )
    outside = np.flatnonzero(excess > MLD_HEADROOM_SONE).tolist()
    curve = MetricCurve("MLD", "sone", MLD_HEADROOM_SONE, mld, corridor, outside)
    if figure.holds:
        return Finding("pass", reason, [figure], curve=curve)
    over = f"{len(outside):,} of {len(mld):,} frames are over"
    return Finding("fail", f"{reason}; {over}", [figure], curve=curve)
