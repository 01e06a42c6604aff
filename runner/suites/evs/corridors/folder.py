"""The corridor folder: a manifest, and each vector's limits frame by frame."""

import math
import os
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import ValidationError

from ctrun.runner.files.hashes import sha256
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.manifest import CorridorCase, CorridorManifest
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.text import notify
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import MIB

_MANIFEST = "manifest.json"
_LIMITS = "limits"
_MAX_FILE_BYTES = 64 * MIB
UNPROVEN = (
    "the corridor was built from implementation.source, and nothing shows that this is the "
    "reference code. Set evs.reference_source, and make the corridor again"
)


class Corridor:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        content = self._read(_MANIFEST)
        try:
            self.manifest = CorridorManifest.model_validate_json(
                content.removeprefix(b"\xef\xbb\xbf")
            )
        except ValidationError as invalid:
            error = invalid.errors()[0]
            if error["loc"] == ("format",) and error["type"] == "literal_error":
                raise SetupError(f"{folder}: a later ctrun wrote it.\nUpgrade ctrun.") from None
            problem = " ".join([*map(str, error["loc"]), error["msg"]])
            raise self.damaged(_MANIFEST, problem) from None
        self.sha256 = sha256(self.manifest.as_json())

    def limits(self, vector: EvsVector, readings: Readings) -> list[float] | str:
        """Return each frame's lowest SNR or highest MLD, or why the corridor has none."""
        case = self.manifest.cases.get(vector.case.id)
        if self.manifest.reference_code == "unproven":  # a bug in the source would be in the limits
            return f"not bit-exact, and {UNPROVEN}"
        if case is None:
            return "not bit-exact, and the corridor does not cover this case"
        if case.vector_sha256 != vector.sha256:
            return "not bit-exact, and the corridor was made from other vectors"
        if vector.case.role == "decoder" and self.manifest.snr_epsilon != readings.snr_epsilon:
            return "not bit-exact, and the corridor was made with another snr_epsilon"
        return self.limits_of(vector.case.id)

    def has_scores(self, case_id: str) -> bool:
        return case_id in self.manifest.cases and bool(self.manifest.cases[case_id].scores)

    def limits_of(self, case_id: str) -> list[float]:
        content = self.stored_limits(case_id)
        limits = list(struct.unpack(f"<{len(content) // 8}d", content))
        if not math.isfinite(sum(limits)):
            name = limits_file(self.manifest.cases[case_id])
            raise self.damaged(name, "it has no limit for some frames")
        return limits

    def stored_limits(self, case_id: str) -> bytes:
        case = self.manifest.cases[case_id]
        return self._read_verified(limits_file(case), case.limits_sha256, 8)

    def check_files(self, case_ids: Iterable[str]) -> None:
        """Raise SetupError if the limits of any of these cases are damaged."""
        for case_id in self.manifest.cases.keys() & case_ids:
            self.limits_of(case_id)

    def setters_of(self, case_id: str) -> list[list[str]]:
        """For each frame, the names of the builds that set its limit."""
        case, builds = self.manifest.cases[case_id], self.manifest.builds
        if not (case.setters_sha256 and builds):
            return [[] for _ in self.limits_of(case_id)]
        width = -(-len(builds) // 8)
        content = self._read_verified(setters_file(case), case.setters_sha256, width)
        masks = (
            int.from_bytes(mask, "little") for (mask,) in struct.iter_unpack(f"{width}s", content)
        )
        return [[b.name for bit, b in enumerate(builds) if mask >> bit & 1] for mask in masks]

    def damaged(self, name: str, problem: str) -> SetupError:
        return SetupError(
            f"{self.folder / name}: {problem}.\nMake the corridor with `ctrun corridor`."
        )

    def _read_verified(self, name: str, expected: str, frame_bytes: int) -> bytes:
        content = self._read(name)
        if sha256(content) != expected or len(content) % frame_bytes:
            raise self.damaged(name, "it does not match the manifest's hash")
        return content

    def _read(self, name: str) -> bytes:
        try:
            if (self.folder / name).is_fifo():
                raise self.damaged(name, "not a regular file")
            with (self.folder / name).open("rb") as file:
                content = file.read(min(os.fstat(file.fileno()).st_size, _MAX_FILE_BYTES + 1))
        except OSError as error:
            raise self.damaged(name, str(error.strerror)) from None
        if len(content) > _MAX_FILE_BYTES:
            raise self.damaged(name, f"it is over {_MAX_FILE_BYTES // MIB} MiB")
        return content


def limits_file(case: CorridorCase) -> str:
    return f"{_LIMITS}/{case.limits_sha256}.f64"


def setters_file(case: CorridorCase) -> str:
    return f"{_LIMITS}/{case.setters_sha256}.rows"


def corridor_to_replace(folder: Path) -> CorridorManifest | None:
    """Return the manifest of the corridor in `folder`, if any. Other content is an error."""
    try:
        contents = {path.name for path in folder.iterdir()} if folder.exists() else set()
        return Corridor(folder).manifest if contents - {_LIMITS} else None
    except (OSError, SetupError):
        raise SetupError(
            f"{folder}: this is not a corridor that ctrun can replace.\n"
            "Pass --write with a new or empty folder."
        ) from None


def write_corridor(
    folder: Path, old: CorridorManifest | None, new: CorridorManifest, files: Mapping[str, bytes]
) -> None:
    """Replace `old` with `new`. The manifest is written last, so an interruption keeps `old`."""
    if old and (dropped := {*old.source_names()} - {*new.source_names()}):
        notify(f"The corridor that this replaces also had: {', '.join(sorted(dropped))}.")
    for name, content in files.items():
        write_whole(folder / name, content)
    write_whole(folder / _MANIFEST, new.as_json(indent=1))
    for path in folder.glob(f"{_LIMITS}/{'[0-9a-f]' * 64}.*"):
        if f"{_LIMITS}/{path.name}" not in files:
            path.unlink()
