"""repro.json: what `ctrun replay` needs to know of a repro folder's case."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ctrun.runner.files.user_files import read_bytes
from ctrun.runner.results.record import Entry
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MANIFEST = "repro.json"
EXPECTED = "expected"
ACTUAL = "actual"
WHOLE = "whole"
"""With --failure, this subfolder has the same files for the input that is not cut."""


class Manifest(Entry):
    format: Literal[1] = 1
    suite: str
    suite_file: str | None = None
    case: str
    vectors: str
    vector_sha256: str
    corridor: str | None = None
    target: str
    role: str
    arguments: list[str]
    inputs: list[str]
    outputs: dict[str, int]
    """Each name, with the size that is expected for the whole input."""
    deadline: float
    has_whole: bool
    """Whether the subfolder for the whole input exists."""
    byte_order: Literal["big"] | None = None
    """Set if the folder's files are big-endian, as the program reads and writes them."""


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        manifest = Manifest.model_validate_json(read_bytes(path, MIB))
    except ValidationError as invalid:
        first = invalid.errors(include_input=False)[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
        raise SetupError(f"{path}: {problem}.\nWrite the folder again with ctrun repro.") from None
    for name in (*manifest.inputs, *manifest.outputs):
        if "/" in name:  # the folder may come from someone else
            raise SetupError(f"{path}: {name} is not the name of a file in that folder.")
    return manifest
