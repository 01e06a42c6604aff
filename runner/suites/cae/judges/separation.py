"""Speech Detection and Separation (5.5.4), and Noise Cancellation (5.5.5)."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ctrun.metrics.arrays import Signal
from ctrun.metrics.bss_eval import bss_eval
from ctrun.metrics.detection import angle_between, unit_vector
from ctrun.metrics.transform import synthesise
from ctrun.runner.suites.cae.formats.arrays import read_transform
from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.suites.cae.formats.documents import read_document
from ctrun.runner.suites.cae.formats.schemas import MAX_OBJECTS, SCENE
from ctrun.runner.suites.cae.judges.eae import NEEDS, USUAL_RECORDS, check_block_size
from ctrun.runner.suites.cae.judges.plausibility import warn_of_level
from ctrun.runner.suites.cae.judges.speech_quality import mos_lqo, raw_pesq
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun
from ctrun.runner.suites.cae.spec.aims import AIMS

_ANGLE_DEGREES = 5
_ABSENT_DEGREES = 360
_T60_SECONDS = 0.5
# Each pair has the limit for a dry room, then the limit for a reverberant room.
_MIN_DB = {"SIR": (15, 10), "SDR": (6, 3), "SAR": (6, 3)}
_MIN_PESQ = (3.0, 2.0)

Directions = Sequence[dict[int, Signal]]
"""For each block, the direction of each channel. Channels count from 0."""


def _is_reverberant(run: RecordRun) -> bool:
    t60, is_lenient = run.record.t60 or 0, run.readings.eae.t60_boundary == "lenient"
    return t60 >= _T60_SECONDS if is_lenient else t60 > _T60_SECONDS


def _signals(port: str, run: RecordRun, checklist: Checklist) -> tuple[Signal, Signal]:
    with checklist.check("format", needed=True):
        wanted, found = read_transform(run.expected[port]), read_transform(run.outputs[port])
        require(found.shape[2] == wanted.shape[2], "its block size differs", run.outputs[port])
    for axis, what in enumerate(("blocks", "objects")):
        with checklist.check(what, needed=True):
            cause = f"{found.shape[axis]} {what}, not {wanted.shape[axis]}"
            require(found.shape[axis] == wanted.shape[axis], cause, run.outputs[port])
    return synthesise(wanted), synthesise(found)


def _directions(path: Path, objects: int, checklist: Checklist) -> Directions:
    blocks = [
        {
            s.ChannelID - 1: unit_vector(s.AzimuthDirection, s.ElevationDirection)
            for s in b.SpeechList
        }
        for b in read_document(SCENE, path, checklist)
    ]
    highest = max((channel for block in blocks for channel in block), default=0)
    require(highest < objects, f"it has channel {highest + 1}, of {objects} objects", path)
    return blocks


def _judge_separation(run: RecordRun, checklist: Checklist) -> None:
    sources, estimates = _signals("speech", run, checklist)
    with checklist.check("objects", needed=True):
        wanted, found = (
            _directions(s["scene"], len(sources), checklist) for s in (run.expected, run.outputs)
        )
    with checklist.check("blocks", needed=True):
        require(len(found) == len(wanted), f"the scene has {len(found)} blocks, not {len(wanted)}")
    angles = np.zeros((len(wanted), len(sources), len(sources)))
    with checklist.check("objects", needed=True):
        for index, (expected, actual) in enumerate(zip(wanted, found, strict=True)):
            require(
                len(actual) == len(expected), f"{len(actual)} in block {index}, not {len(expected)}"
            )
            for channel, direction in expected.items():
                angles[index, channel] = _ABSENT_DEGREES
                for other, estimate in actual.items():
                    angles[index, channel, other] = angle_between(direction, estimate)
    _, matches = linear_sum_assignment(angles.sum(axis=0))
    for channel, match in enumerate(matches):
        worst = min(angles[:, channel, match].max(), 180)
        name = f"the angle error of object {channel + 1}"
        checklist.measure("angle", name, worst, "<", _ANGLE_DEGREES, "°")
    with checklist.check("SDR", needed=True):
        require(estimates.any(axis=1).all(), "an object is silent", run.outputs["speech"])
    with checklist.check("SDR"):
        for source, estimate in zip(sources, estimates[matches], strict=True):
            warn_of_level(source, estimate, run.outputs["speech"], checklist)
    work = partial(bss_eval, sources, estimates[matches])
    for number, ratios in enumerate(run.compute.anywhere(work), 1):
        for name, limits in _MIN_DB.items():
            value, limit = getattr(ratios, name.lower()), limits[_is_reverberant(run)]
            checklist.measure(name, f"the {name} of object {number}", value, ">=", limit, "dB")


def _judge_cancellation(run: RecordRun, checklist: Checklist) -> None:
    rate, limit = run.dataset.sampling_rate, _MIN_PESQ[_is_reverberant(run)]
    assert rate
    pairs = zip(*_signals("denoised", run, checklist), strict=True)
    for number, (clean, denoised) in enumerate(pairs, 1):
        with checklist.check("PESQ"):
            raw = raw_pesq((clean, rate), (denoised, rate), run)
            checklist.scores[f"MOS-LQO:object {number}"] = mos_lqo(raw)
            checklist.measure("PESQ", f"the PESQ of object {number}", raw, ">", limit)
            warn_of_level(clean, denoised, run.outputs["denoised"], checklist)


def _check_record(port: str, run: RecordRun, checklist: Checklist) -> None:
    check_block_size(run, checklist)
    speech = read_transform(path := run.expected[port])
    require(speech.shape[1] <= MAX_OBJECTS, f"it has over {MAX_OBJECTS} objects", path)
    require(np.asarray(speech.any(axis=(0, 2))).all(), "an object is silent", path)
    if scene := run.expected.get("scene"):
        require(any(_directions(scene, speech.shape[1], checklist)), "it has no object", scene)


def _test(name: str, judge: Callable[[RecordRun, Checklist], None], readings: str) -> AimTest:
    aim = AIMS[f"eae.{name}"]
    return AimTest(
        aim,
        judge,
        aim.outputs,
        f"eae.transform eae.shd eae.t60_boundary eae.metric_domain min_records {readings}",
        needs=[*NEEDS, "dataset.order", "record.t60"],
        check_record=partial(_check_record, next(iter(aim.outputs))),
        usual_records=USUAL_RECORDS,
        checks_plausibility=True,
    )


TESTS = [
    _test("speech-detection-and-separation", _judge_separation, "eae.angles eae.pairing"),
    _test(
        "noise-cancellation",
        _judge_cancellation,
        "eae.denoiser_gets_shd pesq.scale pesq.max_seconds",
    ),
]
