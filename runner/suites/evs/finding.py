"""What a test says of one file."""

from dataclasses import dataclass
from typing import Self

from ctrun.metrics.timing import frame_count
from ctrun.runner.record import CaseVerdict, Figure, Step
from ctrun.runner.suites.evs.case import Case

STEP_NAMES = ("RMS", "SNR", "spectral distortion")


@dataclass(frozen=True)
class Finding:
    verdict: CaseVerdict
    reason: str | None = None
    figures: list[Figure] | None = None
    steps: list[Step] | None = None

    @classmethod
    def bit_exact(cls, case: Case) -> Self:
        """In Table B.2, all frames of a bit-exact decoder file pass at the first step."""
        if case.role == "encoder":
            return cls("bit-exact")
        frames = frame_count(case.outputs[0].reference.size // 2, case.rate)
        return cls("bit-exact", steps=[Step(name=STEP_NAMES[0], tested=frames, passing=frames)])
