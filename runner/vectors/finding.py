"""What a test says of one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from ctrun.runner.results.record import CaseVerdict, Figure, Step
from ctrun.runner.suites.evs.package.timing import frame_count
from ctrun.runner.vectors.case import Case

if TYPE_CHECKING:  # a bit-exact run never loads NumPy
    from ctrun.metrics.arrays import PerFrame

STEP_NAMES = ("RMS", "SNR", "spectral distortion")


@dataclass(frozen=True)
class MetricCurve:
    """A metric over time: SNR for a decoder, MLD for an encoder."""

    values: "PerFrame"
    corridor: "PerFrame | None"
    outside: Sequence[int]
    """The frames that failed."""


@dataclass(frozen=True)
class Finding:
    verdict: CaseVerdict
    reason: str | None = None
    figures: list[Figure] | None = None
    steps: list[Step] | None = None
    ended_badly: bool = False
    """Whether the program crashed, hung or left an output out."""
    curve: MetricCurve | None = None
    decoded: tuple[bytes, bytes] | None = None
    """What the reference decoder made of the reference's bitstream, and of an encoder's."""

    @classmethod
    def bit_exact(cls, case: Case) -> Self:
        """In Table B.2, all frames of a bit-exact decoder file pass at the first step."""
        if case.role == "encoder":
            return cls("bit-exact")
        frames = frame_count(case.outputs[0].reference.size // 2, case.rate)
        return cls("bit-exact", steps=[Step(name=STEP_NAMES[0], tested=frames, passing=frames)])
