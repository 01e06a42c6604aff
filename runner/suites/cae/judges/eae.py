"""The four tests of Enhanced Audioconference Experience that compare block by block (5.5)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.transform import block_errors
from ctrun.runner.suites.cae.formats.arrays import read_transform
from ctrun.runner.suites.cae.formats.checklist import Checklist, bounded, require
from ctrun.runner.suites.cae.formats.documents import read_json
from ctrun.runner.suites.cae.formats.wav import Wav
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun
from ctrun.runner.suites.cae.spec.aims import AIMS

NEEDS = ("dataset.sampling_rate", "dataset.block_size")
USUAL_RECORDS = range(50, 2**31)
_RMSE_FACTOR = 0.001


def check_block_size(run: RecordRun, _: Checklist) -> None:
    for path in (*run.inputs.values(), *run.expected.values()):
        if path.suffix.lower() == ".npy":
            size = 2 * (read_transform(path).shape[2] - 1)
            require(size == run.dataset.block_size, f"its block size is {size}", path)


def _judge_transform(port: str, run: RecordRun, checklist: Checklist) -> None:
    with checklist.check("format", needed=True):
        wanted, found = read_transform(run.expected[port]), read_transform(run.outputs[port])
        cause = f"its shape is {found.shape}, not {wanted.shape}"
        require(found.shape == wanted.shape, cause, run.outputs[port])
    _judge_blocks([(wanted, found)], run, checklist)


def _judge_audio(port: str, run: RecordRun, checklist: Checklist) -> None:
    size = run.dataset.block_size
    assert size
    with checklist.check("format", needed=True):
        wanted, found = Wav(run.expected[port]), Wav(run.outputs[port])
        for what in ("rate", "channels", "frames", "sample_type"):
            expected, actual = getattr(wanted, what), getattr(found, what)
            require(
                expected == actual,
                f"{what.replace('_', ' ')}: {actual}, not {expected}",
                found.path,
            )
        signals, whole = (wanted.read(), found.read()), wanted.frames // size * size
    blocks = [s[:whole].reshape(-1, size, wanted.channels).transpose(0, 2, 1) for s in signals]
    last = [signal[whole:].T[None] for signal in signals]
    _judge_blocks([(a, b) for a, b in (blocks, last) if a.size], run, checklist)


def _judge_blocks(
    parts: list[tuple[NDArray[Any], NDArray[Any]]], run: RecordRun, checklist: Checklist
) -> None:
    """Check the RMSE of each block. A part is two arrays of (blocks, channels, values)."""
    rmse, amplitude = map(np.concatenate, zip(*(block_errors(*p) for p in parts), strict=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(rmse <= run.readings.eae.zero_block, 0, rmse / amplitude)
    block, channel = np.unravel_index(ratios.argmax(), ratios.shape)
    over = int(np.sum(ratios >= _RMSE_FACTOR))
    with checklist.check("RMSE"):
        require(
            not over,
            f"{over:,} of {ratios.size:,} blocks are over. It is {bounded(ratios.max()):.2g} of A "
            f"in block {block}, channel {channel + 1}. "
            f"The transform is taken to be: {run.readings.eae.transform}",
        )
    checklist.measure(
        "RMSE", "the largest RMSE / A", 100 * ratios.max(), "<", 100 * _RMSE_FACTOR, "%"
    )


def _judge_package(run: RecordRun, checklist: Checklist) -> None:
    with checklist.check("scene"):
        wanted, found = run.expected["packed_scene"], run.outputs["packed_scene"]
        require(read_json(wanted) == read_json(found), "its content differs", found)
    _judge_audio("audio", run, checklist)


def _test(name: str, judge: Callable[[RecordRun, Checklist], None], *more: str) -> AimTest:
    aim = AIMS[f"eae.{name}"]
    return AimTest(
        aim,
        judge,
        aim.outputs,
        " ".join(["eae.transform eae.block eae.zero_block eae.format min_records", *more]),
        needs=[*NEEDS, *["dataset.order"] * bool(more)],
        check_record=check_block_size,
        usual_records=USUAL_RECORDS,
    )


TESTS = [
    _test("analysis-transform", partial(_judge_transform, "transform")),
    _test("sound-field-description", partial(_judge_transform, "shd"), "eae.shd"),
    _test("synthesis-transform", partial(_judge_audio, "speech")),
    _test("packager", _judge_package),
]
