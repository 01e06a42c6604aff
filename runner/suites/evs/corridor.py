"""The corridor folder: a manifest, and each vector's limits frame by frame."""

import os
import struct
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from ctrun.runner.record import Entry, TestResult
from ctrun.runner.suites.evs.case import Vector, sha256
from ctrun.runner.suites.evs.settings import Readings
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MANIFEST = "manifest.json"
LIMITS = "limits"
_MAX_FILE_BYTES = 64 * MIB

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Build(Entry):
    name: str
    source: str
    bit_exact_cases: int = 0
    limits_set: int = 0
    """The frames in which this build alone sets the limit."""
    left_out: list[TestResult] = Field(default_factory=list)
    """Its results against the corridor of the other builds."""

    @property
    def outlier(self) -> bool:
        return any(test.verdict == "fail" for test in self.left_out)


class CorridorCase(Entry):
    vector_sha256: Sha256
    limits_sha256: Sha256
    """Also the name of the file that holds them."""
    decoded_sha256: Sha256 | None = None
    """Of what the reference decoder made of an encoder case's reference."""


class Manifest(Entry):
    format: Literal[1]
    kind: Literal["evs-corridor"]
    ctrun: str
    snr_epsilon: float
    builds: Annotated[list[Build], Field(min_length=1)]
    cases: dict[str, CorridorCase]


class Corridor:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        content = self._read(MANIFEST)
        try:
            self.manifest = Manifest.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            if error["loc"] == ("format",) and error["type"] == "literal_error":
                raise SetupError(f"{folder}: a later ctrun wrote it.\nUpgrade ctrun.") from None
            problem = " ".join([*map(str, error["loc"]), error["msg"]])
            raise self._damaged(MANIFEST, problem) from None
        self.sha256 = sha256(self.manifest.as_json())

    def limits(self, vector: Vector, readings: Readings) -> list[float] | str:
        """The lowest SNR or highest MLD in each frame, or why this corridor cannot say."""
        case = self.manifest.cases.get(vector.case.id)
        if case is None:
            return "not bit-exact, and the corridor does not cover this case"
        if case.vector_sha256 != vector.sha256:
            return "not bit-exact, and the corridor was made from other vectors"
        if vector.case.role == "decoder" and self.manifest.snr_epsilon != readings.snr_epsilon:
            return "not bit-exact, and the corridor was made with another snr_epsilon"
        name = limits_file(case.limits_sha256)
        content = self._read(name)
        if sha256(content) != case.limits_sha256 or len(content) % 8:
            raise self._damaged(name, "it does not match the manifest's hash")
        return [value for (value,) in struct.iter_unpack("<d", content)]

    def _read(self, name: str) -> bytes:
        try:
            if (self.folder / name).is_fifo():
                raise self._damaged(name, "not a regular file")
            with (self.folder / name).open("rb") as file:
                content = file.read(min(os.fstat(file.fileno()).st_size, _MAX_FILE_BYTES + 1))
        except OSError as error:
            raise self._damaged(name, str(error.strerror)) from None
        if len(content) > _MAX_FILE_BYTES:
            raise self._damaged(name, f"it is over {_MAX_FILE_BYTES // MIB} MiB")
        return content

    def _damaged(self, name: str, problem: str) -> SetupError:
        return SetupError(
            f"{self.folder / name}: {problem}.\nMake the corridor with `ctrun corridor`."
        )


def limits_file(limits_sha256: str) -> str:
    return f"{LIMITS}/{limits_sha256}.f64"
