"""What a target is asked to do, and how it ended."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Self, TypeAlias

from ctrun.targets.call import Call, Effects

MIB = 2**20
_DEADLINE_BASE = 30
_DEADLINE_PER_AUDIO_SECOND = 20

Swap: TypeAlias = Callable[[bytes], bytes]
"""Turns a little-endian file into a big-endian one. For an output, it must also turn it back."""


def deadline_for(audio_seconds: float) -> float:
    return _DEADLINE_BASE + _DEADLINE_PER_AUDIO_SECOND * audio_seconds


@dataclass(frozen=True)
class DiskBudget:
    """The disk space of one job, in bytes."""

    needed: int
    """The space that a correct program needs."""
    file_limit: int
    """The size at which any file that it writes is cut off."""
    worst: int
    """The space that is used if every output grows to the limit."""

    @classmethod
    def of(cls, inputs: Iterable[int], outputs: Sequence[int], file_limit_mib: int | None) -> Self:
        sent = sum(inputs)
        limit = max(2 * max(outputs, default=0) + MIB, (file_limit_mib or 0) * MIB)
        return cls(sent + sum(outputs), limit, sent + len(outputs) * limit)

    @classmethod
    def fitting_all(cls, budgets: Sequence[Self]) -> Self:
        return cls(
            max(budget.needed for budget in budgets),
            max(budget.file_limit for budget in budgets),
            max(budget.worst for budget in budgets),
        )


@dataclass(frozen=True)
class OutputDir:
    """A folder of the job whose files are all fetched, whatever their names."""

    folder: str
    destination: Path
    """The folder on the host. It is emptied first."""
    expected_bytes: int
    spare_bytes: int
    """The folder may hold twice the expected size, plus this."""


@dataclass(frozen=True)
class Job:
    """One command, run in an empty folder of its own."""

    program: str
    """The role of one of the target's programs, such as "decoder"."""
    arguments: Sequence[str]
    inputs: Mapping[str, bytes]
    """The input files by name. Names of inputs and outputs have no folder part."""
    outputs: Mapping[str, int]
    """The files to bring back, each with the size that it is expected to have."""
    deadline: float
    """The time limit in seconds. The target's `timeout` replaces it."""
    expected: Mapping[str, bytes] = field(default_factory=dict)
    """The likely content of the outputs. It saves transfers, and never leaves the host."""
    shared: Collection[str] = ()
    """The names of the inputs that other jobs use too."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """More inputs, by their path in the job's folder. They are never held in memory whole."""
    folders: Sequence[str] = ()
    """Folders that are made before the program starts."""
    output_dir: OutputDir | None = None
    swaps: Mapping[str, Swap] = field(default_factory=dict)
    """For `byte_order = "big"`: how to swap these inputs and outputs. The rest stay as they are."""
    call: Call | None = None
    """For `ctrun exec`. It takes the place of all inputs and outputs above."""

    def disk_budget(self, file_limit_mib: int | None) -> DiskBudget:
        if call := self.call:
            sent = len(call.stdin) + sum(map(len, call.files.values()))
            return DiskBudget(sent, call.limit, sent + call.limit)
        inputs = [*map(len, self.inputs.values()), *(f.stat().st_size for f in self.files.values())]
        if not (output_dir := self.output_dir):
            return DiskBudget.of(inputs, list(self.outputs.values()), file_limit_mib)
        limit = max(
            file_limit_mib or 0, (2 * output_dir.expected_bytes + output_dir.spare_bytes) // MIB
        )
        return DiskBudget.of(inputs, [*self.outputs.values(), output_dir.expected_bytes], limit)


@dataclass(frozen=True)
class Cost:
    """What a program used on the target. A figure that the target cannot give is None."""

    cpu_seconds: float | None = None
    peak_kib: int | None = None
    cycles: int | None = None
    stack_bytes: int | None = None
    emulation: str | None = None
    """What the figures were taken under, if not on the real processor."""


@dataclass(frozen=True)
class ExitStatus:
    code: int | None
    """The exit status, or 128 + N for signal N. None if the deadline stopped the program."""
    seconds: float
    log: bytes
    """The end of what the program printed."""
    limit_hit: str | None = None
    """Which limit of the sandbox or the output folder the program reached, in words."""
    cost: Cost | None = None

    def __str__(self) -> str:
        how = "stopped at its deadline" if self.code is None else f"ended with status {self.code}"
        return f"{how} after {self.seconds:.3f} s{f': {self.limit_hit}' if self.limit_hit else ''}"


@dataclass(frozen=True)
class Outcome:
    exit_status: ExitStatus
    outputs: Mapping[str, bytes]
    """The job's outputs that exist as regular files."""
    lab_faults: Sequence[str] = ()
    """The lab faults in earlier attempts at this job."""
    board: str | None = None
    """Which of a pool's boards ran it."""
    output_dir_bytes: int = 0
    """What the program left in the output folder, even if that was not fetched."""
    effects: Effects | None = None
    """What the job's `call` did."""

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each output."""
        return {name: sha256(content).hexdigest() for name, content in self.outputs.items()}

    @property
    def has_output(self) -> bool:
        return any(self.outputs.values()) or self.output_dir_bytes > 0
