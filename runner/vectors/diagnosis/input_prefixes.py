"""A case's input cut short, and how much of the expected output each cut must reproduce."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.vectors.cases.case import AnyVector
from ctrun.runner.vectors.cases.comparison import differing_extra
from ctrun.targets.job import Job, Outcome


class InputPrefixes:
    """The prefixes of a case's input. Each is named by its length, in frames or packets."""

    def __init__(self, vector: AnyVector) -> None:
        cuts, last = vector.case.cuts(vector), len(vector.reference)
        self.vector, self.unit, self.whole = vector, cuts.unit, len(cuts.ends)
        self._ends = cuts.ends
        settled = [*cuts.settled, *[last] * self.whole][: self.whole - 1]
        self._settled = [*(min(each, last) for each in settled), last]

    def job(self, length: int) -> Job:
        whole, source = self.vector.job(), self.vector.case.source
        cut = {
            n: self.vector.source[: self._ends[length - 1]]
            for n, m in self.vector.case.inputs.items()
            if m == source
        }
        return replace(whole, inputs={**whole.inputs, **cut}, expected={})

    def expected(self, length: int) -> bytes:
        """The part of the expected output that does not depend on the rest of the input."""
        return self.vector.reference[: self._settled[length - 1]]

    def reaching(self, offset: int) -> int:
        """The shortest prefix whose expected output has the byte at `offset`."""
        return min(bisect_left(self._settled, offset + 1) + 1, self.whole)

    def differs(self, length: int, outcome: Outcome) -> bool:
        check_started(outcome)
        outputs = self.vector.case.outputs
        output = outcome.outputs.get(outputs[0].name, b"")
        if exit_problem(outcome.exit_status):
            return True
        if length < self.whole:
            return not output.startswith(self.expected(length))
        lacks_one = len(outcome.outputs) < len(outputs)
        return (
            lacks_one
            or not self.vector.is_exact(outputs[0].name, output)
            or bool(differing_extra(self.vector, outcome.outputs))
        )

    def shortest(self, least: int, differs: Callable[[int], bool]) -> int | None:
        """The shortest prefix that differs, which is most often `least`.

        None if not even the whole input differs.
        """
        if differs(least):
            return least
        if not differs(self.whole):
            return None
        return bisect_left(range(self.whole), True, least + 1, key=differs)
