"""What a test says of one file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ctrun.runner.results.record import CaseVerdict, Figure, Step

if TYPE_CHECKING:  # a bit-exact run never loads NumPy
    from ctrun.metrics.arrays import PerFrame


@dataclass(frozen=True)
class MetricCurve:
    """A metric's value in each frame."""

    name: str
    unit: str
    headroom: float
    """From the corridor to the limit. It is negative where low values are bad."""
    values: "PerFrame"
    corridor: "PerFrame | None" = None
    outside: Sequence[int] = ()
    """The frames that failed."""
    other_steps: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For each other step of the test, the frames that passed there."""


@dataclass(frozen=True)
class Finding:
    verdict: CaseVerdict
    reason: str | None = None
    figures: list[Figure] | None = None
    steps: list[Step] | None = None
    scores: dict[str, float] | None = None
    """Measured values that have no limit."""
    ended_badly: bool = False
    """Whether the program crashed, hung or left an output out."""
    curve: MetricCurve | None = None
    decoded: tuple[bytes, bytes] | None = None
    """For an encoder: the decoded reference bitstream, and the decoded output."""

    def worth_stating(self, causes: Sequence[str]) -> list[str] | None:
        """Filter the diagnosed causes. After a crash, a short output needs no explanation."""
        return [
            c for c in causes if not (self.ended_badly and c.startswith("a short tail"))
        ] or None
