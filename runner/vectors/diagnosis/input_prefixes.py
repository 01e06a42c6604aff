"""The starts of a case's input, and how much of the reference each one must reproduce."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.suites.evs.package.bitstream import arrival_times
from ctrun.runner.suites.evs.package.timing import DECODER_DELAY, FRAME_SECONDS
from ctrun.runner.vectors.case import Vector
from ctrun.runner.vectors.comparison import differing_text, reference_frame_ends, source_frame_ends
from ctrun.targets.job import Job, Outcome

_JBM_MARGIN_FRAMES = 10


class InputPrefixes:
    """A start is a number of frames, or of packets."""

    def __init__(self, vector: Vector) -> None:
        self.vector, case, size = vector, vector.case, len(vector.source)
        if case.role == "encoder":
            self._ends = [*range(case.frame_bytes, size, case.frame_bytes), size]
            # Its look-ahead reaches into the next frame.
            settled = [0, *reference_frame_ends(vector)]
        elif case.source_form == "rtp":
            self._ends, times = source_frame_ends(vector), arrival_times(vector.source)
            played = (int((time - times[0]) / 1000 / FRAME_SECONDS) for time in times[1:])
            settled = [max(frames - _JBM_MARGIN_FRAMES, 0) * case.frame_bytes for frames in played]
        else:
            self._ends = source_frame_ends(vector) or [size]
            # It pads the end with as many zeros as it dropped at the start.
            padding = 0 if "-no_delay_cmp" in case.options() else 2 * DECODER_DELAY[case.rate]
            settled = [n * case.frame_bytes - padding for n in range(1, len(self._ends))]
        self.whole, last = len(self._ends), len(vector.reference)
        self._settled = [
            min(each, last) for each in [*settled, *[last] * self.whole][: self.whole - 1]
        ]
        self._settled.append(last)

    def job(self, start: int) -> Job:
        whole, source = self.vector.job(), self.vector.case.source
        cut = {
            n: self.vector.source[: self._ends[start - 1]]
            for n, m in self.vector.case.inputs.items()
            if m == source
        }
        return replace(whole, inputs={**whole.inputs, **cut}, expected={})

    def expected(self, start: int) -> bytes:
        """What the reference makes of it, as far as the rest of the input has no say in that."""
        return self.vector.reference[: self._settled[start - 1]]

    def reaching(self, offset: int) -> int:
        """The shortest whose expected output has the byte at `offset`."""
        return min(bisect_left(self._settled, offset + 1) + 1, self.whole)

    def differs(self, start: int, outcome: Outcome) -> bool:
        check_started(outcome)
        output = outcome.outputs.get(self.vector.case.outputs[0].name, b"")
        if exit_problem(outcome.exit_status):
            return True
        if start < self.whole:
            return not output.startswith(self.expected(start))
        lacks_one = len(outcome.outputs) < len(self.vector.references)
        return (
            lacks_one
            or output != self.vector.reference
            or bool(differing_text(self.vector, outcome.outputs))
        )

    def shortest(self, least: int, differs: Callable[[int], bool]) -> int | None:
        """It is most often `least`. None if not even the whole input differs."""
        if differs(least):
            return least
        if not differs(self.whole):
            return None
        return bisect_left(range(self.whole), True, least + 1, key=differs)
