"""Records of runs, made without running anything."""

from types import SimpleNamespace

import numpy as np

from ctrun.runner.results.record import (
    CaseResult,
    Difference,
    Figure,
    ProgramRecord,
    RunRecord,
    TargetResult,
    worst,
)
from ctrun.runner.results.wording import test_of as result_of
from ctrun.runner.suites.evs.annex_b import decoder_test
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.vectors.diagnosis.plots import plot_data_of

DECODER = ProgramRecord(path="bin/dec", sha256="d0" * 32, machine="x86_64", compilers=["GCC 12.2"])


def exact(name):
    return CaseResult(id=f"dec/{name}", verdict="bit-exact", vector_sha256="0")


def measured(name, frames):
    """A case that passes with at most 10 frames outside the corridor."""
    figure = Figure.of("frames outside the corridor", frames, "<=", 10)
    return exact(name).replace(
        verdict="pass" if figure.holds else "fail",
        reason=f"{frames} frames outside the corridor",
        figures=[figure],
        first_difference=Difference(frame=3, seconds=0.06),
    )


def target_of(*cases, name="local", **fields):
    test = result_of("Decoder test", cases)
    usual = {
        "verdict": test.verdict,
        "conformant": False,
        "statement": f"{test.summary}.",
        "identity": {"machine": "x86_64", "system": "Linux"},
        "settings": {"kind": "local"},
        "programs": {"decoder": DECODER},
        "tests": [test],
    }
    return TargetResult(name=name, cases=list(cases), **usual | fields)


def record_of(*targets, **fields):
    usual = {
        "suite": "evs",
        "standard": "3GPP TS 26.444",
        "verdict": worst(target.verdict for target in targets),
        "interrupted": False,
        "ctrun": "1.0",
        "started": "2025-03-01T10:00:00+00:00",
        "seconds": 1,
        "implementation": {"name": "my codec", "arithmetic": "float"},
        "selection": {"tests": [], "globs": []},
        "readings": {"rms_bits": 15},
        "sources": {"package": {"path": "testvec", "cases": len(targets[0].cases)}},
        "notes": [],
    }
    return RunRecord(targets=list(targets), **usual | fields)


def failing_decoder():
    """The finding and the plot data of a long case that has a frame of each kind."""
    frames, case = 4000, SimpleNamespace(rate=8000, frame_seconds=0.02)
    rms, snr, distortion = np.ones(frames), np.full(frames, 50.0), np.full(frames, 9.0)
    snr[[3000, 3300]] = 20, 30  # these fail
    snr[[100, 3001]], rms[[100, 3001]] = 0, 0  # lower, and one of them shares a point with 3000
    snr[600], distortion[600] = 10, 1
    metrics = decoder_test.FrameMetrics(rms, snr, distortion, np.ones(frames))
    finding = decoder_test.assess(metrics, np.full(frames, 50.0), Readings())
    reference, output = np.zeros((2, 160 * frames), "<i2")
    output[800] = 30000  # the largest difference is far from the failure
    signals, result = (reference.tobytes(), output.tobytes()), exact("a").replace(verdict="fail")
    return finding, plot_data_of(case, result, signals, finding.curve, {})
