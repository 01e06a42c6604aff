"""One case of the package, and its files in memory."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ctrun.runner.files.archive import Member
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.package.timing import frame_size
from ctrun.targets.job import DiskBudget, Job, deadline_for

Form: TypeAlias = Literal["audio", "g192", "mime", "rtp", "text"]


def role_of(case_id: str) -> str:
    return "encoder" if case_id.startswith("enc/") else "decoder"


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    """In the job's folder."""
    path: str
    """In a folder of outputs: as the script names it."""
    form: Form
    reference: Member


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    test: str
    role: str
    rate: int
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
        """Of 20 ms of its audio."""
        return 2 * frame_size(self.rate)

    @property
    def deadline(self) -> float:
        return deadline_for(self.seconds)

    @property
    def source_form(self) -> Form | None:
        """None for an rtpdump file, whose frames ctrun does not read."""
        options = self.options()
        if self.role == "encoder":
            return "audio"
        if any(option.startswith("-voip_hf_only") for option in options):
            return None
        if "-mime" in options:
            return None if "-voip" in options else "mime"
        return "rtp" if "-voip" in options else "g192"

    def disk_budget(self, file_limit_mib: int | None) -> DiskBudget:
        inputs = (member.size for member in self.inputs.values())
        return DiskBudget.of(
            inputs, [output.reference.size for output in self.outputs], file_limit_mib
        )

    def options(self) -> set[str]:
        return {word.lower() for word in self.arguments if word.startswith("-")} - {"-q"}


class Vector:
    def __init__(self, case: Case, files: Mapping[Member, bytes]) -> None:
        self.case = case
        self.source = files[case.source]
        self.inputs = {name: files[member] for name, member in case.inputs.items()}
        self.references = {output.name: files[output.reference] for output in case.outputs}
        self.reference = self.references[case.outputs[0].name]
        self.reference_sha256 = sha256(self.reference)
        contents = [*self.inputs.values(), *list(self.references.values())[1:]]
        self.sha256 = fingerprint(
            [word.casefold() for word in case.arguments],
            self.reference_sha256,
            [*map(sha256, contents)],
        )

    def job(self, shared: Container[Member] = ()) -> Job:
        """`shared` has the files that other cases read too."""
        case = self.case
        sizes = {name: len(content) for name, content in self.references.items()}
        names = [name for name, member in case.inputs.items() if member in shared]
        return Job(
            case.role, case.arguments, self.inputs, sizes, case.deadline, self.references, names
        )
