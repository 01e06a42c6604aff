"""What a suite tells the twin's comparison about its codec."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeAlias

from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.results.record import CaseResult
from ctrun.runner.vectors.cases.case import AnyVector, C, Vector, VectorSet
from ctrun.runner.vectors.cases.g192 import Malformed
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.errors import SetupError
from ctrun.targets.job import DiskBudget, Job, Outcome

Files: TypeAlias = Mapping[str, bytes]
RunTwin: TypeAlias = Callable[[Job], Files]
"""It gives the outputs of one of the twin's jobs, or raises TwinFailed."""
FailureSize: TypeAlias = Literal["rounding", "gross", "unknown"]


class TwinFailed(Exception):
    """The twin crashed, hung or wrote no valid output. That says nothing about the IUT."""


class Extra(Protocol):
    """A generated case. Its id decides its input, and the twin makes its expected files."""

    id: str
    role: str
    seconds: float
    arguments: Sequence[str]

    def traits(self) -> set[str]: ...

    def disk_budget(self, file_limit_mib: int | None) -> DiskBudget:
        """Enough room for each of its jobs."""

    def encoding(self) -> Job:
        """The job of an encoder case. For a decoder case, the job that makes its bitstream."""

    def vector(self, run: RunTwin) -> AnyVector:
        """Make the case. Raises Malformed for a bitstream that the twin wrote."""


@dataclass(frozen=True)
class TwinCodec(Generic[C]):
    """A suite overrides the methods for which it knows more."""

    vectors: VectorSet[C]
    exact_judge: Judge[C]
    """It passes only bit-exact outputs, and judges the extra cases."""
    bisect_options: Sequence[str] = ()
    """What `ctrun bisect` needs to find the suite."""

    def delay(self, case: C) -> int:
        """The samples that a decoder drops at the start."""
        return 0

    def context(self, vector: Vector[C], output: bytes, frame: int) -> str | None:
        """What the stream does at a frame of the bitstream. The frame's kind ends at a comma."""
        return None

    def traits(self, case: C) -> set[str]:
        return set()

    def failure_size(self, vector: Vector[C], output: bytes, result: CaseResult) -> FailureSize:
        """Whether rounding can explain a failure that the twin shares."""
        return "unknown"


def twin_outputs(job: Job, outcome: Outcome) -> Files:
    """Raises TwinFailed unless the job ended well."""
    check_started(outcome)
    if problem := exit_problem(outcome.exit_status):
        raise TwinFailed(f"the twin's {job.program} {problem}")
    if not all(outcome.outputs.get(name) for name in job.outputs):
        raise TwinFailed(f"the twin's {job.program} left an output empty")
    return outcome.outputs


def vector_of(extra: Extra, run: RunTwin) -> AnyVector:
    try:
        return extra.vector(run)
    except Malformed as problem:
        raise TwinFailed(f"the twin's bitstream is not valid: {problem}") from None


def uncached_vector(extra: Extra, run: Callable[[Job], Outcome]) -> AnyVector:
    """Make an extra case for a command that needs only this one."""
    try:
        return vector_of(extra, lambda job: twin_outputs(job, run(job)))
    except TwinFailed as failure:
        raise SetupError(f"{extra.id}: there is no expected output, since {failure}.") from None
