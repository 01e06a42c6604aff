"""The Packager of Audio Recording Preservation (5.3.6). Parts are compared by their content."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.metrics.detection import psnr
from ctrun.runner.suites.cae.formats import kinds
from ctrun.runner.suites.cae.formats.checklist import CheckFailed, Checklist, require
from ctrun.runner.suites.cae.formats.files import files_in
from ctrun.runner.suites.cae.formats.image_sets import image_hashes
from ctrun.runner.suites.cae.formats.pictures import Video
from ctrun.runner.suites.cae.formats.wav import Wav, read_rf64
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun
from ctrun.runner.suites.cae.spec.aims import AIMS

_Compare = Callable[[Path, Path, RecordRun, Checklist], None]


def _same_audio(wanted: Path, found: Path, _: RecordRun, checklist: Checklist) -> None:
    a, b = Wav(wanted), read_rf64(found, checklist)
    alike = (a.rate, a.channels, a.frames) == (b.rate, b.channels, b.frames)
    require(alike, "its rate, channels or length differ", found)
    require(all(map(np.array_equal, a.blocks(), b.blocks())), "its samples differ", found)


def _same_audio_files(wanted: Path, found: Path, run: RecordRun, checklist: Checklist) -> None:
    expected, actual = (
        {file.relative_to(top): file for file in files_in(top)} for top in (wanted, found)
    )
    for name in sorted(expected.keys() ^ actual.keys()):
        raise CheckFailed(found, f"{name} is {'missing' if name in expected else 'too many'}")
    for name, file in expected.items():
        _same_audio(file, actual[name], run, checklist)


def _same_document(
    kind: kinds.PortFormat, wanted: Path, found: Path, _: RecordRun, checklist: Checklist
) -> None:
    a, b = kind.read(wanted, checklist), kind.read(found, checklist)
    require(a == b, "its content differs", found)


def _same_images(wanted: Path, found: Path, *_: object) -> None:
    a, b = image_hashes(wanted), image_hashes(found)
    for name in sorted(name for name in a.keys() | b.keys() if a.get(name) != b.get(name)):
        state = "is missing" if name not in b else "differs" if name in a else "is too many"
        raise CheckFailed(found, f"{name} {state}")


def _same_video(wanted: Path, found: Path, run: RecordRun, checklist: Checklist) -> None:
    a, b = Video(wanted, checklist), Video(found, checklist)
    require(a.size == b.size and abs(a.fps / b.fps - 1) < 0.001, "its size or rate differs", found)
    for index, (expected, actual) in enumerate(zip_longest(a.frames(), b.frames())):
        require(expected is not None and actual is not None, "its number of frames differs", found)
        decibels = psnr(expected, actual)
        cause = f"frame {index} differs: PSNR {decibels:.1f} dB"
        require(decibels >= run.readings.arp.package_equal, cause, found)
    lag = b.sound_lag - a.sound_lag
    require(abs(lag) < 0.5 / a.fps, f"its sound is {lag:+.3f} s out of step", found)
    expected, samples = _digest(a.sound(), None)
    require(_digest(b.sound(), samples)[0] == expected, "its sound is not the tape's", found)


def _digest(blocks: Iterable[tuple[int, Signal]], limit: int | None) -> tuple[object, int]:
    """Hash the sound. Stop after `limit` samples: a small file can hold a day of silence."""
    digest, layouts, samples = hashlib.sha256(), set(), 0
    for rate, block in blocks:
        digest.update(block.tobytes())
        layouts.add((rate, block.shape[1]))
        samples += block.size
        if limit is not None and samples > limit:
            break
    return (digest.digest(), layouts), samples


_same_editing_list = partial(_same_document, kinds.EDITING_LIST)
_same_irregularities = partial(_same_document, kinds.IRREGULARITY_FILE)
_IMAGES = "IrregularityImages"
_VIDEO = "PreservationAudioVisualFile"
# The package, the part, its possible file names, and the function that compares it.
_PARTS: list[tuple[str, str, list[str], _Compare]] = [
    ("access_copy", "Restored Audio Files", ["RestoredAudioFiles"], _same_audio_files),
    ("access_copy", "Editing List", ["EditingList.json"], _same_editing_list),
    ("access_copy", "Irregularity File", ["IrregularityFile.json"], _same_irregularities),
    ("access_copy", "Irregularity Images", [f"{_IMAGES}.zip"], _same_images),
    ("preservation_master", "Audio File", ["PreservationAudioFile.wav"], _same_audio),
    ("preservation_master", "Audio-Visual File", [f"{_VIDEO}.mp4", f"{_VIDEO}.mov"], _same_video),
    ("preservation_master", "Irregularity File", ["IrregularityFile.json"], _same_irregularities),
    ("preservation_master", "Irregularity Images", [f"{_IMAGES}.zip", _IMAGES], _same_images),
]


def _judge(run: RecordRun, checklist: Checklist) -> None:
    for package, part, names, compare in _PARTS:
        with checklist.check(f"{package.replace('_', ' ').title()}: {part}"):
            wanted, found = (_find(top[package], names) for top in (run.expected, run.outputs))
            require(found.suffix != ".zip" or not found.is_dir(), "not a ZIP file", found)
            if found.suffix == ".mov":
                checklist.tolerate(found, ".mov for .mp4")
            compare(wanted, found, run, checklist)


def _check_record(run: RecordRun, _: Checklist) -> None:
    for package, _part, names, _compare in _PARTS[1:]:  # restored files are optional
        require((path := _find(run.expected[package], names)).exists(), "it is missing", path)


def _find(package: Path, names: list[str]) -> Path:
    return next((package / name for name in names if (package / name).exists()), package / names[0])


TESTS = [
    AimTest(
        AIMS["arp.packager"],
        _judge,
        {"access_copy": kinds.PACKAGE, "preservation_master": kinds.PACKAGE},
        "arp.package_equal arp.container",
        check_record=_check_record,
    )
]
