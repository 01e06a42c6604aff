"""One case of a vector suite, and its files in memory."""

import hashlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeAlias, TypeVar

from ctrun.runner.files.archive import Member, open_archive
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.files.links import NO_LINKS_OUT, AllowedLinks
from ctrun.runner.vectors.cases.g192 import g192_frame_size, holds_only_bits, split_frames
from ctrun.targets.byte_order import swap_16
from ctrun.targets.errors import SetupError
from ctrun.targets.job import DiskBudget, Job, Swap, deadline_for

Form: TypeAlias = str
"""What a file holds: "audio" (16-bit mono), "g192", "text", "binary", or a codec's own format."""


@dataclass(frozen=True, slots=True)
class Hashed(Member):
    """An expected file of which only the hash is known. Its size is a guess."""

    algorithm: str
    digits: str
    """In lower case. A list of hashes may lack the first one."""

    def matches(self, content: bytes) -> bool:
        digest = hashlib.new(self.algorithm, content, usedforsecurity=False)
        return digest.hexdigest().endswith(self.digits)


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    """In the job's folder."""
    path: str
    """In a folder of outputs."""
    form: Form
    reference: Member


@dataclass(frozen=True, slots=True)
class Case:
    """One call of a codec. A codec with formats of its own overrides the last five methods."""

    id: str
    role: str
    rate: int
    frame_seconds: float
    arguments: tuple[str, ...]
    inputs: Mapping[str, Member]
    """By name in the job's folder."""
    source: Member
    """The audio or bitstream that the codec reads."""
    outputs: tuple[Output, ...]
    """The audio or bitstream first."""

    @property
    def seconds(self) -> float:
        audio = self.source if self.role == "encoder" else self.outputs[0].reference
        return audio.size / 2 / self.rate

    @property
    def frame_bytes(self) -> int:
        """The size of one frame of its audio."""
        return 2 * round(self.rate * self.frame_seconds)

    @property
    def deadline(self) -> float:
        return deadline_for(self.seconds)

    def disk_budget(self, file_limit_mib: int | None) -> DiskBudget:
        inputs = (member.size for member in self.inputs.values())
        return DiskBudget.of(inputs, [out.reference.size for out in self.outputs], file_limit_mib)

    @property
    def audio_seconds(self) -> float | None:
        """The length of its audio, for the real-time factor. None if `seconds` is only a guess."""
        return self.seconds

    def mode(self, vector: "AnyVector") -> str:
        """Name the kind of work that it does. Cost is reported for each mode."""
        return f"{self.role}, {self.rate / 1000:g} kHz"

    def call(self) -> Sequence[object]:
        """All that decides the result, except the contents of the files."""
        outputs = [(output.name, output.form) for output in self.outputs]
        return [self.role, self.rate, self.arguments, list(self.inputs), outputs]

    def swaps(self) -> Mapping[str, Swap]:
        """How to swap its files for a big-endian program. A file with no known words is left."""
        words = [output.name for output in self.outputs if output.form in ("audio", "g192")]
        if self.role == "encoder":
            words += (name for name, member in self.inputs.items() if member == self.source)
        return dict.fromkeys(words, swap_16)

    def frame_ends(self, bitstream: bytes) -> list[int]:
        """The offset after each frame of its first output. Raises Malformed."""
        return split_frames(bitstream, g192_frame_size)

    def flaw_in(self, bitstream: bytes, reference: bytes) -> str | None:
        """Why a bitstream is not valid, although it has the right number of frames."""
        is_soft = self.outputs[0].form == "g192" and not holds_only_bits(bitstream)
        is_flaw = is_soft and holds_only_bits(reference)
        return "it holds words other than 0x007F and 0x0081" if is_flaw else None

    def cuts(self, vector: "AnyVector") -> "Cuts":
        """Say where `ctrun repro` may cut the input. By default it cuts nothing."""
        return Cuts("frame", [len(vector.source)], [])


@dataclass(frozen=True)
class Cuts:
    unit: str
    ends: Sequence[int]
    """The size of the input after each unit."""
    settled: Sequence[int]
    """For each, how many bytes of the expected output do not depend on the rest of the input."""


C = TypeVar("C", bound=Case)


class Vector(Generic[C]):
    def __init__(self, case: C, files: Mapping[Member, bytes]) -> None:
        self.case = case
        self.source = files[case.source] if case.inputs else b""
        self.inputs = {name: files[member] for name, member in case.inputs.items()}
        self.hashes = {o.name: o.reference for o in case.outputs if isinstance(o.reference, Hashed)}
        self.references = {
            o.name: files[o.reference] for o in case.outputs if o.name not in self.hashes
        }
        """The expected files, except those in `hashes`."""
        first, *extras = (self.references.get(output.name, b"") for output in case.outputs)
        self.reference = first
        """Empty if only its hash is known."""
        self.reference_sha256 = sha256(self.reference)
        contents = [*self.inputs.values(), *extras]
        self.sha256 = fingerprint(case.call(), self.reference_sha256, [*map(sha256, contents)])

    def is_exact(self, name: str, content: bytes | None) -> bool:
        """Whether an output is the expected one, byte for byte."""
        if name in self.hashes:
            return content is not None and self.hashes[name].matches(content)
        return content == self.references[name]

    def job(self, shared: Container[Member] = ()) -> Job:
        """Make the job. `shared` has the files that other cases read too."""
        case = self.case
        sizes = {name: len(content) for name, content in self.references.items()}
        sizes |= {name: hashed.size for name, hashed in self.hashes.items()}
        names = [name for name, member in case.inputs.items() if member in shared]
        call = case.role, case.arguments, self.inputs, sizes, case.deadline
        return Job(*call, self.references, names, swaps=case.swaps())


AnyVector: TypeAlias = Vector[Any]


class VectorSet(Generic[C]):
    """A folder or ZIP file of vectors, and the cases that use them."""

    def __init__(self, path: Path, advice: str, links: AllowedLinks = NO_LINKS_OUT) -> None:
        if not path.exists():
            raise SetupError(f"{path}: no such folder or ZIP file.\n{advice}")
        self.path = path
        self.cases: list[C] = []
        self._archive = open_archive(path, links)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def read(self, member: Member) -> bytes:
        return self._archive.read(member)

    def load(self, case: C) -> Vector[C]:
        members = {*case.inputs.values(), *(output.reference for output in case.outputs)}
        return Vector(case, {m: self.read(m) for m in members if not isinstance(m, Hashed)})
