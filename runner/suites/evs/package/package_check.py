"""Finding damaged files in the package before the first case, so that they fail no IUT."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.files.archive import Member
from ctrun.runner.suites.evs.package.bitstream import arrival_times, frame_ends, starts_as_evs
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS
from ctrun.runner.vectors.cases.case import Form
from ctrun.runner.vectors.cases.comparison import damaged
from ctrun.runner.vectors.cases.g192 import CutShort, Malformed

# How far a jitter buffer's output may end before and after the last packet's arrival.
_JBM_EARLY_SECONDS = 0.4
_JBM_LATE_SECONDS = 5


def check_cases(package: Package, cases: Sequence[EvsCase], threads: int) -> set[str]:
    """Read every file of the cases, and raise SetupError for one that is damaged.

    Returns the cases whose bitstream ctrun cannot read. An IUT may still be bit-exact on them.
    """
    unreadable = set()
    # Many cases share a file, and each is read once.
    length_of = cache(lambda member, form: _stream_length(package.read(member), form))
    read_once = cache(lambda member: len(package.read(member)))

    def check(case: EvsCase) -> None:
        result = case.outputs[0].reference
        coded, audio = (result, case.source) if case.role == "encoder" else (case.source, result)
        for member in {*case.inputs.values(), *(out.reference for out in case.outputs)} - {coded}:
            read_once(member)
        stream = length_of(coded, case.bitstream_form)
        if stream is None:
            unreadable.add(case.id)
        elif not _fits(case, stream, audio):
            if stream.cut:
                raise damaged(coded.path, stream.cut)
            seconds = stream.arrivals[1] if stream.arrivals else stream.frames * FRAME_SECONDS
            lengths = f"the first lasts {seconds:.2f} s, and the second {case.seconds:.2f} s"
            raise damaged(f"{coded.path} or {audio.path}", lengths)

    for_each_case("checking the package", check, cases, threads)
    return unreadable


@dataclass(frozen=True)
class _Stream:
    frames: int
    """The number of complete frames or packets."""
    cut: str | None = None
    """A message that says where the stream is cut short, if it is."""
    arrivals: tuple[float, float] | None = None
    """When its first and last packet arrive, in seconds."""


def _stream_length(content: bytes, form: Form | None) -> _Stream | None:
    """Measure a bitstream. Returns None if ctrun cannot read it."""
    try:
        if form and not starts_as_evs(content, form):
            return None
        if form in ("g192", "mime"):
            return _Stream(len(frame_ends(content, form)))
        times = arrival_times(content, form)
    except CutShort as cut:
        return _Stream(cut.whole_frames, str(cut))
    except Malformed:
        return None
    return _Stream(len(times), None, (min(times) / 1000, max(times) / 1000)) if times else None


def _fits(case: EvsCase, stream: _Stream, audio: Member) -> bool:
    if case.role == "encoder":
        # EVS drops its look-ahead, just under half a frame, and pads the last frame.
        sizes = audio.size - case.frame_bytes // 2, audio.size
        fewest, most = (-(-size // case.frame_bytes) for size in sizes)
        return not stream.cut and fewest <= stream.frames <= most
    if case.source_form in ("g192", "mime"):  # a decoder ignores a last frame that is cut short
        return stream.frames * case.frame_bytes == audio.size
    if stream.arrivals is None:
        return False
    # EVS plays until the last packet has come, and its jitter buffer is empty.
    first, last = stream.arrivals
    return last - first - _JBM_EARLY_SECONDS <= case.seconds <= last + _JBM_LATE_SECONDS
