"""How a corridor's builds spread in each case, and which cases of a build lie outside that."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ctrun.runner.suites.evs.corridors.manifest import CorridorCase, CorridorManifest
from ctrun.runner.suites.evs.package.case import role_of

MIN_BUILDS = 5
"""Builds with the same outputs count as one."""
_MIN_ENCODERS_THAT_DIFFER = 3
# Among thousands of cases, rounding now and then changes a decision that has a lasting effect.
_CASES_FOR_ONE_EXCEPTION = 200


@dataclass(frozen=True)
class _Mean:
    title: str
    unit: str
    factor: float
    floor: float
    """It is added to both sides of the ratio, so that a ratio of tiny values does not count."""


_MEANS = {
    "mean_mld": _Mean("mean MLD", "sone", 1.4, 0.1),
    # In a correct decoder, rounding can change a decision, and raise this mean by half.
    "mean_high_error": _Mean("mean error above 2 kHz", "dB", 2, 0.1),
    "mean_error": _Mean("mean error", "dB", 1.4, 0.5),
}


def is_too_many(outside: int, compared: int) -> bool:
    return outside > compared // _CASES_FOR_ONE_EXCEPTION


def can_compare(case: CorridorCase, builds: Collection[int]) -> bool:
    """An encoder is exact until rounding changes a decision. Most builds may have had no change."""
    mlds = (case.scores or {}).get("mean_mld")
    return not mlds or sum(mlds[build] > 0 for build in builds) >= _MIN_ENCODERS_THAT_DIFFER


def excess(case: CorridorCase, builds: Collection[int], scores: Mapping[str, float]) -> str | None:
    """Say how `scores` lie outside the spread of these builds, if they do."""
    for name, mean in _MEANS.items():
        if name in scores and (values := (case.scores or {}).get(name)):
            highest = max(values[build] for build in builds)
            if scores[name] + mean.floor > mean.factor * (highest + mean.floor):
                return (
                    f"the {mean.title} is {scores[name]:.2f} {mean.unit}, "
                    f"and the builds reach {highest:.2f}"
                )
    return None


class Spread:
    """The scores of the encoders or the decoders. A build is its position in the manifest."""

    def __init__(self, manifest: CorridorManifest, role: str) -> None:
        self.cases = {
            case_id: case
            for case_id, case in manifest.cases.items()
            if case.scores and role_of(case_id) == role
        }
        outputs = zip(*(case.outputs_sha256 or () for case in self.cases.values()), strict=True)
        first_with: dict[Sequence[str], int] = {}
        for build, hashes in enumerate(outputs):
            first_with.setdefault(hashes, build)
        self._distinct = list(first_with.values())

    @cached_property
    def unusual_builds(self) -> dict[int, int]:
        """The builds that are unusual among the others, each with its number of such cases."""
        found = {}
        for build in self._distinct if len(self._distinct) >= MIN_BUILDS else ():
            others = [other for other in self._distinct if other != build]
            cases = [case for case in self.cases.values() if can_compare(case, others)]
            outside = sum(bool(excess(case, others, case.scores_of(build))) for case in cases)
            if is_too_many(outside, len(cases)):
                found[build] = outside
        return found

    @cached_property
    def builds(self) -> list[int]:
        """The builds that show how compilers differ. The list is empty if there are too few."""
        usual = [build for build in self._distinct if build not in self.unusual_builds]
        return usual if len(usual) >= MIN_BUILDS else []
