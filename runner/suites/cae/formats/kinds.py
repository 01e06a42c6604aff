"""The formats that a port can carry, each with the check that a file is well formed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ctrun.runner.suites.cae.formats import schemas
from ctrun.runner.suites.cae.formats.arrays import check_features, read_transform
from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.suites.cae.formats.documents import read_document
from ctrun.runner.suites.cae.formats.files import files_in, size_of
from ctrun.runner.suites.cae.formats.pictures import Video, read_jpeg
from ctrun.runner.suites.cae.formats.wav import Wav, read_rf64

_Read = Callable[[Path, Checklist], object]


@dataclass(frozen=True)
class PortFormat:
    check: str
    """The name of the check."""
    suffix: str
    read: _Read
    is_folder: bool = False
    needs_video_extra: bool = False

    def inspect(self, path: Path, checklist: Checklist) -> None:
        """Check a port's files. A folder may be missing, because an empty one is not fetched."""
        require(not (self.is_folder and path.is_file()), "it should be a folder", path)
        for file in files_in(path) if self.is_folder else [path]:
            self.read(file, checklist)


def _document(check: str, schema: TypeAdapter[Any]) -> PortFormat:
    return PortFormat(check, ".json", partial(read_document, schema))


def _file_or_folder(path: Path, _: Checklist) -> None:
    require(files_in(path), "it is missing", path)
    if path.is_file():
        size_of(path)


WAV = PortFormat("format", ".wav", lambda path, _: Wav(path))
WAVS = PortFormat("format", "", WAV.read, is_folder=True)
RF64S = PortFormat("RF64", "", read_rf64, is_folder=True)
JPEGS = PortFormat("JPEG", "", lambda path, _: read_jpeg(path), True, needs_video_extra=True)
VIDEO = PortFormat("format", ".mp4", Video, needs_video_extra=True)
TRANSFORM = PortFormat("format", ".npy", lambda path, _: read_transform(path))
OPAQUE_FEATURES = PortFormat("format", ".npy", check_features)
MODEL = PortFormat("format", "", _file_or_folder)
PACKAGE = PortFormat("format", "", lambda *_: None, is_folder=True)  # the judge checks each part
IRREGULARITY_FILE = _document("Irregularity File", schemas.IRREGULARITY_FILE)
EDITING_LIST = _document("Editing List", schemas.EDITING_LIST)
DAMAGED_LIST = _document("format", schemas.DAMAGED_LIST)
FEATURES1 = _document("format", schemas.FEATURES1)
EMOTION_LIST = _document("format", schemas.EMOTION_LIST)
TEXT_LIST = _document("format", schemas.TEXT_LIST)
ARRAY_GEOMETRY = _document("format", schemas.ARRAY_GEOMETRY)
SCENE = _document("format", schemas.SCENE)
