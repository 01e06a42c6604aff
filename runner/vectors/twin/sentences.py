"""What the comparison with a twin shows, in plain sentences."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.results.record import CaseResult, ExtraResult
from ctrun.runner.text import count
from ctrun.runner.vectors.diagnosis.shared_traits import shared_traits
from ctrun.runner.vectors.twin.build import Pair
from ctrun.runner.vectors.twin.codec import FailureSize

_REFERENCE = "the reference code under this compiler"
_MOST_REASONS = 3
_SAME_TREE = (
    "The reference source is the IUT's own folder, so the IUT was compared with itself. "
    "That shows nothing about the port."
)


@dataclass(frozen=True)
class Compared:
    result: CaseResult | ExtraResult
    role: str
    traits: Callable[[], set[str]]


@dataclass(frozen=True)
class Findings:
    pair: Pair
    cases: Sequence[Compared]
    extras: Sequence[Compared]
    listed: int
    """How many cases the package has for this IUT."""
    sizes: Mapping[str, FailureSize]
    """For each failure that the twin shares."""
    config: Path
    bisect_options: Sequence[str] = ()

    def sentences(self) -> list[str]:
        lines = [*self._vector_lines(), *self._extra_lines(), *self._shared_traits()]
        lines = lines or ["No selected case can be compared with it."]
        lines += [_SAME_TREE] * self.pair.same_tree
        return [*lines, *self.pair.unlike_builds(), *self._next_steps()]

    def _vector_lines(self) -> Iterator[str]:
        same, differing = _with(self.cases, "same"), _with(self.cases, "differs")
        cause = self._cause()
        if differing:
            share = f"{len(differing):,} of {count(len(same) + len(differing), 'case')}"
            yield f"The IUT differs from {_REFERENCE} in {share}{_common_place(differing)}."
            yield from self._exact_but_different(differing)
            if cause:
                yield f"It is identical in the other {count(len(same), 'case')}: {cause}."
        elif same:
            noun = "case" if len(self.cases) == self.listed else "selected case"
            scope = _scope(len(same), len(self.cases), noun)
            yield f"The IUT is identical to {_REFERENCE} in {scope}{cause and ': '}{cause}."
        if (same or differing) and (left_out := self.listed - len(self.cases)):
            yield f"This run left out {left_out:,} of the package's {count(self.listed, 'case')}."
        yield from _not_compared(self.cases, "case")

    def _extra_lines(self) -> Iterator[str]:
        same, differing = _with(self.extras, "same"), _with(self.extras, "differs")
        other = "the twin" if any(c.result.twin for c in self.cases) else _REFERENCE
        if differing:
            share = f"{len(differing):,} of {count(len(same) + len(differing), 'extra case')}"
            yield f"The IUT differs from {other} in {share}{_common_place(differing)}."
        elif same:
            scope = _scope(len(same), len(self.extras), "extra case")
            yield f"The IUT is identical to {other} in {scope}."
        yield from _not_compared(self.extras, "extra case")

    def _shared(self, *verdicts: str) -> list[CaseResult]:
        """The cases with one of these verdicts, in which the twin has the same outputs."""
        results = (each.result for each in _with(self.cases, "same"))
        return [r for r in results if isinstance(r, CaseResult) and r.verdict in verdicts]

    def _cause(self) -> str:
        """Say where the failures come from that the twin shares. It may be empty."""
        failures = self._shared("fail")
        if self.pair.same_tree:
            return ""
        if not failures:
            inexact = len(self._shared("pass", "incomplete"))
            cases = f"{count(inexact, 'case')} {'is' if inexact == 1 else 'are'} not bit-exact"
            return f"the port is not the reason why {cases}" if inexact else ""
        one = len(failures) == 1
        come = "the failure comes" if one else f"the {len(failures):,} failures come"
        sizes = Counter(self.sizes.get(result.id) for result in failures)
        if sizes["rounding"] == len(failures):
            return f"{come} from rounding"
        cause = f"{come} not from the port, but from the compiler, its flags or the code's version"
        if not (gross := sizes["gross"]):
            return cause
        which = "It" if one else f"Of these, {gross:,}"
        return f"{cause}. {which} {'is' if gross == 1 else 'are'} too large for rounding"

    def _exact_but_different(self, differing: Sequence[Compared]) -> Iterator[str]:
        results = (each.result for each in differing)
        if exact := sum(isinstance(r, CaseResult) and r.verdict == "bit-exact" for r in results):
            yield f"In {exact:,} of these, it is the IUT that is bit-exact with the vector."

    def _shared_traits(self) -> Iterator[str]:
        for noun, cases in (("cases", self.cases), ("extra cases", self.extras)):
            for role in sorted({each.role for each in cases}):
                of_role = [each for each in cases if each.role == role]
                same, differing = _with(of_role, "same"), _with(of_role, "differs")
                if len(differing) > 1 and not same:
                    yield f"All {len(differing):,} of the {role}'s {noun} differ."
                elif len(differing) > 1:
                    traits = {each.result.id: each.traits() for each in (*differing, *same)}
                    ids = [each.result.id for each in differing], [each.result.id for each in same]
                    if found := shared_traits(*ids, traits.__getitem__):
                        names, alike = found
                        yield (
                            f"The {role}'s {len(differing):,} differing {noun} all have {names} "
                            f"({len(differing):,} of the {alike:,} such cases)."
                        )

    def _next_steps(self) -> Iterator[str]:
        if self.pair.same_tree:
            return
        if differing := _with([*self.cases, *self.extras], "differs"):
            first = min((each.result for each in differing), key=_quickest_to_bisect)
            yield f"To find the code that differs, {self._bisect(first.id)}"
        if failures := [r for r in self._shared("fail") if self.sizes.get(r.id) != "rounding"]:
            worst = max(failures, key=lambda result: self.sizes.get(result.id) == "gross")
            command = self._bisect(worst.id, "--good", "ROW", "--failure")
            yield f"To find the code that fails, choose a ROW that passes, and {command}"

    def _bisect(self, *arguments: str) -> str:
        config = [] if self.config == Path("ctrun.toml") else ["--config", str(self.config)]
        target = [] if self.pair.name == "local" else ["--target", self.pair.name]
        first = "" if self.pair.iut.build else "let ctrun build the IUT from its source, and "
        words = ["ctrun", *config, *target, "bisect", *arguments, *self.bisect_options]
        return f"{first}run: {shlex.join(words)}"


def _with(cases: Sequence[Compared], twin: str | None) -> list[Compared]:
    return [each for each in cases if each.result.twin == twin]


def _scope(same: int, total: int, noun: str) -> str:
    if same < total:
        return f"the {count(same, noun)} that could be compared"
    return f"all {count(same, noun)}" if same > 1 else f"the only {noun}"


def _common_place(differing: Sequence[Compared]) -> str:
    """Name the kind of frame, or the event before it, that every first difference has."""
    places = (each.result.twin_difference for each in differing)
    contexts = [place.context.split(", ") if place and place.context else [] for place in places]
    shared = [part for part in contexts[0] if all(part in other for other in contexts)]
    if not shared:
        return ""
    where = ", ".join(shared)
    lead = "first" if len(differing) == 1 else "all first"
    return f", {lead} {'' if re.match(r'at |[0-9]+ frames', where) else 'at '}{where}"


def _not_compared(cases: Sequence[Compared], noun: str) -> Iterator[str]:
    by_reason: dict[str, list[CaseResult | ExtraResult]] = {}
    for each in _with(cases, None):
        reason = (each.result.twin_reason or "").partition("\n")[0].rstrip(".")
        by_reason.setdefault(reason, []).append(each.result)
    groups = sorted(by_reason.items(), key=lambda group: -len(group[1]))
    for reason, results in groups[:_MOST_REASONS]:
        which = results[0].id if len(results) == 1 else count(len(results), noun)
        yield f"{which} could not be compared: {reason}."
    if others := sum(len(results) for _, results in groups[_MOST_REASONS:]):
        yield f"{count(others, f'more {noun}')} could not be compared, for other reasons."


def _quickest_to_bisect(result: CaseResult | ExtraResult) -> tuple[bool, float]:
    """Prefer a case that the IUT gets wrong, and then one that differs early."""
    is_exact = isinstance(result, CaseResult) and result.verdict == "bit-exact"
    return is_exact, result.twin_difference.frame if result.twin_difference else float("inf")
