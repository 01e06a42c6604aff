"""Code that the tests of the two analysers and the classifier share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from ctrun.metrics.detection import matches
from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.suites.cae.formats.documents import read_document, time_label
from ctrun.runner.suites.cae.formats.files import locate
from ctrun.runner.suites.cae.formats.schemas import (
    IRREGULARITY_FILE,
    Irregularity,
    IrregularityFile,
)
from ctrun.runner.suites.cae.spec.aim_test import RecordRun
from ctrun.runner.suites.cae.spec.readings import Readings

MEASURES = ("recall", "precision")
_MIN_MEAN = 0.9
_TOLERANCE_FRAMES = 3


def read_file(path: Path, checklist: Checklist) -> IrregularityFile:
    return read_document(IRREGULARITY_FILE, path, checklist)


def tolerance_ms(fps: float, readings: Readings) -> float:
    given = readings.arp.tolerance_ms
    return _TOLERANCE_FRAMES * math.ceil(1000 / fps) if isinstance(given, str) else given


def read_outputs(
    run: RecordRun, given: Iterable[Irregularity], checklist: Checklist
) -> tuple[IrregularityFile, IrregularityFile]:
    """Read Out1 and Out2, and check their URIs. URIs copied from `given` are not checked."""
    inherited = {uri for entry in given for uri in (entry.AudioFileURI, entry.ImageURI)}
    with checklist.check("Irregularity File", needed=True):
        out1, out2 = files = [read_file(run.outputs[port], checklist) for port in ("out1", "out2")]
        for port, file in zip(("out1", "out2"), files, strict=True):
            for entry in file.Irregularities:
                for uri in {entry.AudioFileURI, entry.ImageURI} - inherited:
                    locate(uri or "", run.outputs[port])
    return out1, out2


def attached(entry: Irregularity, field: str, document: Path) -> Path:
    """Return the path of the clip or image that an entry must name."""
    uri = getattr(entry, field)
    require(uri, f"the entry at {time_label(entry.TimeLabel)} has no {field}", document)
    return locate(uri, document)


def recall_and_precision(
    wanted: Sequence[Irregularity], found: Sequence[Irregularity], tolerance: float
) -> dict[str, float]:
    """Return the recall and the precision. A ratio of 0/0 is left out."""
    hits = matches((e.TimeLabel for e in wanted), (e.TimeLabel for e in found), tolerance)
    totals = zip(MEASURES, (len(wanted), len(found)), strict=True)
    return {name: hits / total for name, total in totals if total}


def mean_of(name: str, scores: Iterable[Mapping[str, float]]) -> float | None:
    values = [each[name] for each in scores if name in each]
    return fmean(values) if values else None


def measure_mean(check: str, name: str, mean: float | None, checklist: Checklist) -> None:
    with checklist.check(check):
        require(mean is not None, f"the {name} is 0/0")
        checklist.measure(check, name, mean or 0, ">", _MIN_MEAN)
