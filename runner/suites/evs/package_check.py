"""Finding a damaged file of the package before the first case, so that no IUT is blamed for it."""

from collections.abc import Sequence
from functools import cache

from ctrun.runner.archive import Member
from ctrun.runner.batch import for_each_case
from ctrun.runner.suites.evs.bitstream import (
    CutShort,
    Malformed,
    frame_ends,
    rtpdump_arrival_times,
    starts_as_evs,
)
from ctrun.runner.suites.evs.case import Case, Form
from ctrun.runner.suites.evs.comparison import damaged
from ctrun.runner.suites.evs.package import Package
from ctrun.runner.text import count


def check_cases(package: Package, cases: Sequence[Case], threads: int) -> set[str]:
    """Read every file of the cases, and raise SetupError for one that is damaged.

    Returns the cases whose bitstream ctrun cannot read. An IUT may still be bit-exact on them.
    """
    check = _Check(package)
    for_each_case("checking the package", check.check, cases, threads)
    return check.unreadable


class _Check:
    def __init__(self, package: Package) -> None:
        self.unreadable: set[str] = set()
        self._package = package
        # Many cases share a file, and each is read once.
        self._frames = cache(self._count_frames)
        self._read = cache(lambda member: len(package.read(member)))

    def check(self, case: Case) -> None:
        result = case.outputs[0].reference
        encodes = case.role == "encoder"
        stream, audio = (result, case.source) if encodes else (case.source, result)
        form = case.outputs[0].form if encodes else case.source_form
        for member in {*case.inputs.values(), *(out.reference for out in case.outputs)} - {stream}:
            self._read(member)
        frames, cut = self._frames(stream, form)
        if frames is None:
            self.unreadable.add(case.id)
            return
        if encodes:
            # EVS drops its look-ahead, just under half a frame, and pads the last frame.
            sizes = audio.size - case.frame_bytes // 2, audio.size
            fewest, most = (-(-size // case.frame_bytes) for size in sizes)
            fits = not cut and fewest <= frames <= most
        elif form in ("g192", "mime"):  # a decoder ignores a last frame that is cut short
            fits = frames * case.frame_bytes == audio.size
        else:  # a jitter buffer stretches its output
            fits = not cut
        if not fits and cut:
            raise damaged(stream.path, cut)
        if not fits:
            lengths = f"{count(frames, 'frame')}, and the second {audio.size / case.frame_bytes:g}"
            raise damaged(f"{stream.path} or {audio.path}", f"the first has {lengths}")

    def _count_frames(self, member: Member, form: Form | None) -> tuple[int | None, str | None]:
        """Its whole frames, or None if it cannot be read. Also where it is cut short, if it is."""
        stream = self._package.read(member)
        try:
            if form is None:
                return len(rtpdump_arrival_times(stream)), None
            if not starts_as_evs(stream, form):
                return None, None
            return len(frame_ends(stream, form)), None
        except CutShort as cut:
            return cut.whole_frames, str(cut)
        except Malformed:
            return None, None
