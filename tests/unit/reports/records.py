"""Records of runs, made without running anything."""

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
