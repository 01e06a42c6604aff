"""The Tape Irregularity Classifier (5.3.4)."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.suites.cae.formats.documents import time_label
from ctrun.runner.suites.cae.formats.files import locate
from ctrun.runner.suites.cae.formats.pictures import read_jpeg
from ctrun.runner.suites.cae.formats.schemas import LABELS, RESTORABLE, Irregularity
from ctrun.runner.suites.cae.judges.irregularities import (
    MEASURES,
    attached,
    mean_of,
    measure_mean,
    read_file,
    read_outputs,
    recall_and_precision,
    tolerance_ms,
)
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun, Scores
from ctrun.runner.suites.cae.spec.aims import AIMS, IRREGULARITY_OUTPUTS
from ctrun.runner.suites.cae.spec.readings import Readings

_PORTS = {"out1": " on Out1", "out2": ""}


def _judge(run: RecordRun, checklist: Checklist) -> None:
    assert run.dataset.fps
    tolerance = tolerance_ms(run.dataset.fps, run.readings)
    with checklist.check("Irregularity File"):
        from_audio, from_video = (
            read_file(run.inputs[f"{source}_irregularities"], checklist).Irregularities
            for source in ("audio", "video")
        )
        wanted = {port: read_file(run.expected[port], checklist).Irregularities for port in _PORTS}
    out1, out2 = (
        file.Irregularities for file in read_outputs(run, [*from_audio, *from_video], checklist)
    )
    with checklist.check("Out1"):
        for entry in out1:
            found = f"{entry.IrregularityType or 'no type'} at {time_label(entry.TimeLabel)}"
            require(entry.IrregularityType in RESTORABLE, f"it has {found}")
    with checklist.check("images"):
        with_image = [entry for entry in from_video if entry.ImageURI]
        for entry in out2:
            near = [
                each for each in with_image if abs(each.TimeLabel - entry.TimeLabel) < tolerance
            ]
            if near or entry.ImageURI:
                _check_image(entry, near, run, checklist)
    for port, entries in (("out1", out1), ("out2", out2)):
        for label in LABELS:
            true, given = (
                [e for e in each if e.IrregularityType == label] for each in (wanted[port], entries)
            )
            for name, value in recall_and_precision(true, given, tolerance).items():
                checklist.scores[f"{name}{_PORTS[port]}:{label}"] = value


def _check_image(
    entry: Irregularity, near: Sequence[Irregularity], run: RecordRun, checklist: Checklist
) -> None:
    path = attached(entry, "ImageURI", run.outputs["out2"])
    if not path.exists() and entry.ImageURI in (each.ImageURI for each in near):
        path = run.outputs["kept_images"] / path.name  # the AIM kept the input's URI
    with checklist.check("JPEG", needed=True):
        image = read_jpeg(path)
    given = (locate(each.ImageURI or "", run.inputs["video_irregularities"]) for each in near)
    is_equal = any(np.array_equal(image, read_jpeg(original)) for original in given)
    require(is_equal, f"it is not the input's image at {time_label(entry.TimeLabel)}", path)


def _check_record(run: RecordRun, checklist: Checklist) -> None:
    for entry in read_file(path := run.expected["out1"], checklist).Irregularities:
        require(entry.IrregularityType in RESTORABLE, "it may hold only ssv, esv and sb", path)
    path = run.inputs["video_irregularities"]
    for entry in read_file(path, checklist).Irregularities:
        if entry.ImageURI:
            is_given = (image := locate(entry.ImageURI, path)).is_relative_to(run.inputs["images"])
            require(is_given and image.is_file(), f"{entry.ImageURI} is not among the images", path)


def _means(scores: Scores, readings: Readings, checklist: Checklist) -> None:
    """Check the mean recall and precision. Out1 counts too, so that an empty one fails."""
    in_use = any(_PORTS["out1"] in name for each in scores for name in each)
    for port in dict.fromkeys([readings.arp.classifier_port, *["out1"] * in_use]):
        for measure in MEASURES:
            name = f"{measure}{_PORTS[port]}"
            means = (mean_of(f"{name}:{label}", scores) for label in LABELS)
            defined = [mean for mean in means if mean is not None]
            measure_mean(measure, f"mean {name}", fmean(defined) if defined else None, checklist)


TESTS = [
    AimTest(
        AIMS["arp.tape-irregularity-classifier"],
        _judge,
        IRREGULARITY_OUTPUTS,
        "arp.tolerance_ms arp.zero_division arp.classifier_port",
        needs=["dataset.fps"],
        check_record=_check_record,
        summarise=_means,
    )
]
