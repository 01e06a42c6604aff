"""Detecting that the IUT is one of the corridor's builds, and so cannot fail against it."""

from collections.abc import Collection, Sequence

from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.corridors.manifest import Build, CorridorManifest
from ctrun.runner.suites.evs.package.case import role_of

_TESTS = {"decoder": "Decoder test", "encoder": "Encoder test"}
_VERBS = {"pass": "passes", "fail": "fails"}


def same_builds(
    manifest: CorridorManifest, results: Sequence[CaseResult], programs: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the builds whose outputs all equal the IUT's, and sentences for the verdict.

    `programs` has the hashes of the IUT's programs.
    """
    known = [
        result
        for result in results
        if result.output_sha256 and (case := manifest.cases.get(result.id))
        if case.vector_sha256 == result.vector_sha256
    ]
    sentences = []
    for role, test in _TESTS.items():
        of_role = [result for result in known if role_of(result.id) == role]
        if builds := _equal_builds(manifest, of_role, programs):
            names = ", ".join(build.name for build in builds)
            sentences.append(
                f"The {role}'s outputs equal those of {names} in the corridor, so they are inside "
                f"it by construction. {_left_out(builds, test)}"
            )
    return [build.name for build in _equal_builds(manifest, known, programs)], sentences


def _equal_builds(
    manifest: CorridorManifest, results: Sequence[CaseResult], programs: Collection[str]
) -> list[Build]:
    """Find the builds with the IUT's outputs. The list is empty if the IUT is bit-exact."""
    if not any(result.first_difference for result in results):
        return []

    def equals(index: int, build: Build, result: CaseResult) -> bool:
        if outputs := manifest.cases[result.id].outputs_sha256:
            return outputs[index : index + 1] == [result.output_sha256]
        # An older corridor has no hashes of outputs, so compare the programs.
        made = build.provenance
        return bool(made and made.programs.get(role_of(result.id)) in programs)

    return [
        build
        for index, build in enumerate(manifest.builds)
        if all(equals(index, build, result) for result in results)
    ]


def _left_out(builds: Sequence[Build], test_name: str) -> str:
    if len(builds) > 1:
        return "Each of those builds covers the others, so leave-one-out shows nothing."
    test = next((test for test in builds[0].left_out if test.name == test_name), None)
    if test is None:
        return "The corridor has no other build to compare it with."
    verb = _VERBS.get(test.verdict, "cannot be judged")
    return f"Left out of the corridor, {builds[0].name} {verb} ({test.summary})."
