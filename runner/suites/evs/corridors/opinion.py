"""The second opinion: whether an IUT differs from the vectors as the corridor's builds do.

It is no part of the verdict. docs/guide/second-opinion.md has the rules and their measured record.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.corridors.manifest import CorridorCase, CorridorManifest
from ctrun.runner.suites.evs.corridors.spread import Spread, can_compare, excess, is_too_many
from ctrun.runner.suites.evs.package.case import role_of
from ctrun.runner.text import count
from ctrun.runner.vectors.diagnosis.shared_traits import shared_traits

_OTHER_ROLE = {"encoder": "decoder", "decoder": "encoder"}
_MIN_EQUAL_SHARE = 0.25  # encoders from unlike compilers are equal in a few cases, by chance
_PEAK = "peak_high_error"
_PEAK_MARGIN_DB = 15
_MOST_CASES = 8
_VECTORS = None
"""In place of a build: the program that made the vectors."""


@dataclass
class Opinion:
    unusual: list[str] = field(default_factory=list)
    usual: list[str] = field(default_factory=list)


class SecondOpinion:
    def __init__(self, manifest: CorridorManifest, traits: Callable[[str], set[str]]) -> None:
        self._manifest = manifest
        self._traits = traits
        self._spreads = {role: Spread(manifest, role) for role in _OTHER_ROLE}

    def of(self, results: Sequence[CaseResult]) -> Opinion:
        """Give the opinion on each program that is not bit-exact, if the corridor can."""
        opinion = Opinion()
        if self._manifest.reference_code == "unproven":
            return opinion
        known = {result.id: result for result in results if self._is_known(result)}
        for role, spread in self._spreads.items():
            own = [result for result in known.values() if result.id in spread.cases]
            if not (any(result.scores for result in own) and spread.builds):
                continue
            alike = self._alike(role, known)
            compared = [result for result in own if self._can_compare(result, spread, alike)]
            outside = {r.id: why for r in compared if (why := self._why(r, spread, alike))}
            builds = f"the corridor's {len(spread.builds)} builds"
            if is_too_many(len(outside), len(compared)):
                opinion.unusual += self._unusual(role, builds, outside, compared)
            elif any(result.scores for result in compared):
                ran = sum(role_of(result.id) == role for result in results)
                opinion.usual.append(_usual(role, builds, len(outside), len(compared), ran))
        if opinion.unusual:
            opinion.unusual.append(
                "This does not change the verdict. `ctrun evs --twin` tells rounding from a bug."
            )
        return opinion

    def _is_known(self, result: CaseResult) -> bool:
        """Whether the corridor has this vector, and the result says how the IUT did on it."""
        case = self._manifest.cases.get(result.id)
        is_judged = bool(result.scores) or result.verdict in ("bit-exact", "fail")
        return is_judged and case is not None and case.vector_sha256 == result.vector_sha256

    def _alike(self, role: str, known: Mapping[str, CaseResult]) -> list[int | None]:
        """Find the builds that round as the IUT does.

        Their other program equals the IUT's in every case, and this program does in many cases.
        """
        spread, other = self._spreads[role], self._spreads[_OTHER_ROLE[role]]
        if not (other.builds and other.cases.keys() <= known.keys()):
            return []

        def equal_share(build: int | None, cases: Mapping[str, CorridorCase]) -> float:
            equal = [_equals(known[c], case, build) for c, case in cases.items() if c in known]
            return sum(equal) / len(equal)

        return [
            build
            for build in (*spread.builds, _VECTORS)
            if equal_share(build, other.cases) == 1
            and equal_share(build, spread.cases) >= _MIN_EQUAL_SHARE
        ]

    def _can_compare(self, result: CaseResult, spread: Spread, alike: Sequence[int | None]) -> bool:
        needs_spread = result.scores and not alike
        return not needs_spread or can_compare(spread.cases[result.id], spread.builds)

    def _why(self, result: CaseResult, spread: Spread, alike: Sequence[int | None]) -> str | None:
        """Say why a case is unusual, if it is."""
        case, scores = spread.cases[result.id], result.scores or {}
        if result.verdict == "fail" and all(figure.holds for figure in result.figures or []):
            return result.reason  # not a matter of degree, such as a crash or another JBM trace
        if any(_equals(result, case, build) for build in (*spread.builds, _VECTORS)):
            return None
        if can_compare(case, spread.builds) and (why := excess(case, spread.builds, scores)):
            return why
        if not alike:
            return None
        name = "the vectors" if alike[0] is _VECTORS else self._manifest.builds[alike[0]].name
        if role_of(result.id) == "encoder":
            return f"it differs from {name}, although the decoder's outputs are all the same"
        # Decoders with the same arithmetic still differ a little, as 3GPP's and GCC's do.
        peak = max(0 if b is _VECTORS else case.scores_of(b).get(_PEAK, 0) for b in alike)
        if scores.get(_PEAK, 0) <= peak + _PEAK_MARGIN_DB:
            return None
        return (
            f"the peak error above 2 kHz is {scores[_PEAK]:.0f} dB, against {peak:.0f} for {name}, "
            "although the encoder's outputs are all the same"
        )

    def _unusual(
        self, role: str, builds: str, outside: Mapping[str, str], compared: Sequence[CaseResult]
    ) -> Iterator[str]:
        share = f"{len(outside):,} of {count(len(compared), 'case')}"
        yield (
            f"Second opinion: the {role} is unusual. In {share}, {builds} do not explain how it "
            "differs from the vectors."
        )
        others = [result.id for result in compared if result.id not in outside]
        if shared := shared_traits(list(outside), others, self._traits):
            yield f"All of these cases have {shared[0]}."
        yield from (f"{case}: {why}." for case, why in list(outside.items())[:_MOST_CASES])
        if len(outside) > _MOST_CASES:
            yield f"... and {len(outside) - _MOST_CASES:,} more."


def _equals(result: CaseResult, case: CorridorCase, build: int | None) -> bool:
    if build is _VECTORS:
        return result.verdict == "bit-exact"
    return (case.outputs_sha256 or [])[build] == result.output_sha256


def _usual(role: str, builds: str, outside: int, compared: int, ran: int) -> str:
    which = "that could be compared" if compared < ran else "of this run"
    cases = f"the {count(compared, 'case')} {which}"
    exceptions = f", except for {outside:,}, which chance can explain" if outside else ""
    return (
        f"Second opinion: the {role} differs from the vectors as compilers do. It is close to "
        f"{builds} in {cases}{exceptions}. This does not rule out a small bug."
    )
