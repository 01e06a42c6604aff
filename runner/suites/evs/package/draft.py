"""A package that has scripts and inputs, but no expected files yet."""

import posixpath
from dataclasses import replace

from ctrun.runner.files.archive import MAX_FILE_BYTES, Member
from ctrun.runner.suites.evs.package.bitstream import (
    LONGEST_G192_FRAME_BYTES,
    arrival_times,
    frame_ends,
)
from ctrun.runner.suites.evs.package.calls import Call
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.case_builder import CaseBuilder
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS
from ctrun.runner.vectors.cases.case import Output
from ctrun.runner.vectors.cases.g192 import CutShort, Malformed
from ctrun.targets.errors import SetupError

_JITTER_BUFFER_FRAMES = 100
_TRACE_LINE_BYTES = 64


class _DraftBuilder(CaseBuilder):
    def _member(self, call: Call, word: str) -> Member:
        """Find a file. An expected file or a missing input gets the size 0."""
        path = self._inside(call, word)
        found = None if word in call.references.values() else self._find(path)
        return found or Member(posixpath.join(self._root, path), 0)


class DraftPackage(Package):
    _builder_class = _DraftBuilder

    def inputs(self) -> list[Member]:
        """The files that the cases read, and that none of them makes."""
        made = _expected_by(self.cases)
        inputs = {m: case for case in self.cases for m in case.inputs.values()}
        given = [member for member in inputs if key_of(member) not in made]
        for member in given:
            if not member.size:
                raise SetupError(
                    f"{self.path}: {inputs[member].id} reads {member.path}, which is missing or "
                    "empty, and no $DIFF_BIN line names it as the expected file of another case."
                )
        return given

    def stages(self) -> list[list[EvsCase]]:
        """Group the cases into stages, so that each stage needs only outputs of earlier ones."""
        stages, waiting = [], self.cases
        while waiting:
            unmade = _expected_by(waiting)
            ready = {c.id: c for c in waiting if unmade.isdisjoint(map(key_of, c.inputs.values()))}
            if not ready:
                raise SetupError(
                    f"{self.path}: the inputs of {waiting[0].id} can never be made, because "
                    "some cases need each other's output, or their own."
                )
            stages.append(list(ready.values()))
            waiting = [case for case in waiting if case.id not in ready]
        return stages


def key_of(member: Member) -> str:
    """A key for a file that ignores letter case, as the scripts do."""
    return member.path.casefold()


def with_sizes(case: EvsCase, inputs: dict[Member, bytes]) -> EvsCase:
    """Return the case with its inputs' real sizes, and upper limits for its outputs' sizes."""
    source = inputs[case.source]
    try:
        frames = _frames(case, source)
    except Malformed as problem:
        raise SetupError(f"{case.id}: its input {case.source.path}: {problem}.") from None
    frame_bytes = LONGEST_G192_FRAME_BYTES if case.role == "encoder" else case.frame_bytes

    def sized(output: Output) -> Output:
        size = frames * (_TRACE_LINE_BYTES if output.form == "text" else frame_bytes)
        return replace(output, reference=Member(output.reference.path, min(size, MAX_FILE_BYTES)))

    return replace(
        case,
        source=replace(case.source, size=len(source)),
        inputs={name: replace(m, size=len(inputs[m])) for name, m in case.inputs.items()},
        outputs=tuple(map(sized, case.outputs)),
    )


def _frames(case: EvsCase, source: bytes) -> int:
    form = case.source_form
    if form == "audio":
        return -(-len(source) // case.frame_bytes)
    if form in ("g192", "mime"):
        try:
            return len(frame_ends(source, form))
        except CutShort as cut:  # a decoder ignores that frame
            return cut.whole_frames
    last_ms = max(arrival_times(source, form), default=0)
    return round(last_ms / 1000 / FRAME_SECONDS) + _JITTER_BUFFER_FRAMES


def _expected_by(cases: list[EvsCase]) -> set[str]:
    return {key_of(output.reference) for case in cases for output in case.outputs}
