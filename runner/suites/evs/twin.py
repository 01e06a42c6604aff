"""What `--twin` and `--extra` need to know about EVS."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ctrun.runner.execution.provision import SourceTree
from ctrun.runner.results.globs import Narrowing
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.diagnosis.stream import Stream, readable_frames
from ctrun.runner.suites.evs.diagnosis.traits import traits_of
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.selection import TEST_ROLE, Selection
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS
from ctrun.runner.vectors.twin.codec import Extra, FailureSize, TwinCodec

MOST_EXTRA_CASES = 5000
ROUNDING_MOST_SONE = {"encoder": 30, "decoder": 10}
"""Rounding tips an encoder's decisions. A correct one has reached 16 sone, and a broken one 60."""
ROUNDING_MOST_FAILING_SHARE = 0.1


@dataclass(frozen=True)
class EvsTwinCodec(TwinCodec[EvsCase]):
    vectors: Package

    def delay(self, case: EvsCase) -> int:
        return case.delay

    def context(self, vector: EvsVector, output: bytes, frame: int) -> str | None:
        form = vector.case.bitstream_form
        if form == "rtp":  # the output of a jitter buffer is not aligned with its packets
            return None
        coded = vector.source if vector.case.role == "decoder" else output
        return Stream(readable_frames(coded, form)).context(frame)

    def traits(self, case: EvsCase) -> set[str]:
        return traits_of(case, self.vectors, True)

    def failure_size(self, vector: EvsVector, output: bytes, result: CaseResult) -> FailureSize:
        figure = next((figure for figure in result.figures or [] if not figure.holds), None)
        if figure is None:  # no metric failed it, so nothing says how large the difference is
            return "unknown"
        most_sone = ROUNDING_MOST_SONE[vector.case.role]
        if vector.case.role == "encoder":
            return "gross" if figure.value > most_sone else "rounding"
        from ctrun.runner.suites.evs.annex_b import encoder_test  # it loads NumPy

        (mld,) = encoder_test.measure(vector.reference, [output], vector.case.rate)
        if mld.max() > most_sone:
            return "gross"
        frames = vector.case.seconds / FRAME_SECONDS
        return "rounding" if figure.value <= ROUNDING_MOST_FAILING_SHARE * frames else "unknown"


def extra_cases(number: int, selection: Selection, roles: Collection[str]) -> Sequence[Extra]:
    """The first extra cases of the selected tests. A run without them never loads NumPy."""
    if not number:
        return []
    from ctrun.runner.suites.evs.extra.recipe import first_recipes

    tests = [test for test in selection.tests or TEST_ROLE if TEST_ROLE.get(test) in roles]
    recipes = first_recipes(number, tests)
    # A pattern for the vectors leaves the extra cases as they are.
    globs = [glob for glob in selection.globs if glob.casefold().startswith("extra/")]
    skip = [glob for glob in selection.skip if glob.casefold().startswith("extra/")]
    narrowing = Narrowing(tuple(globs), skip=tuple(skip))
    return [recipe for recipe in recipes if narrowing.covers(recipe.id)]


def with_encoder(tree: SourceTree) -> SourceTree:
    """Add the reference encoder beside the decoder, since it makes the extra bitstreams."""
    if "encoder" in tree.programs:
        return tree
    decoder = tree.programs["decoder"]
    name = decoder.name.replace("_dec", "_cod") if "_dec" in decoder.name else "EVS_cod"
    return replace(tree, programs=tree.programs | {"encoder": decoder.with_name(name)})
