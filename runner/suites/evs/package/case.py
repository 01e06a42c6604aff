"""One case of the EVS package, and what its options say about its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ctrun.runner.suites.evs.package.bit_rate import bit_rate_text
from ctrun.runner.suites.evs.package.bitstream import arrival_times, frame_ends, mime_header
from ctrun.runner.suites.evs.package.swaps import swaps_of
from ctrun.runner.suites.evs.package.timing import DECODER_DELAY, FRAME_SECONDS
from ctrun.runner.vectors.cases.case import Case, Cuts, Form, Vector
from ctrun.runner.vectors.cases.comparison import damaged, reference_frame_ends
from ctrun.runner.vectors.cases.g192 import CutShort, Malformed
from ctrun.targets.job import Swap

_JBM_MARGIN_FRAMES = 10

EvsVector: TypeAlias = Vector["EvsCase"]


def role_of(case_id: str) -> str:
    return "encoder" if case_id.startswith("enc/") else "decoder"


@dataclass(frozen=True, slots=True)
class EvsCase(Case):
    test: str

    @property
    def source_form(self) -> Form | None:
        """The input's format. It is None for an rtpdump file, whose frames ctrun does not read."""
        options = self.options()
        if self.role == "encoder":
            return "audio"
        if any(option.startswith("-voip_hf_only") for option in options):
            return None
        if "-mime" in options:
            return None if "-voip" in options else "mime"
        return "rtp" if "-voip" in options else "g192"

    @property
    def bitstream_form(self) -> Form | None:
        return self.source_form if self.role == "decoder" else self.outputs[0].form

    @property
    def delay(self) -> int:
        """The samples that a decoder drops at the start, and adds as zeros at the end."""
        return 0 if "-no_delay_cmp" in self.options() else DECODER_DELAY[self.rate]

    def options(self) -> set[str]:
        return {word.lower() for word in self.arguments if word.startswith("-")} - {"-q"}

    def mode(self, vector: EvsVector) -> str:
        coded = vector.source if self.role == "decoder" else vector.reference
        work = "JBM decoder" if self.source_form in ("rtp", None) else self.role
        rate = bit_rate_text(coded, self.bitstream_form)
        return ", ".join(filter(None, [work, rate, f"{self.rate // 1000} kHz"]))

    def call(self) -> Sequence[object]:
        """The arguments in lower case, since EVS ignores letter case. They name every file."""
        return [word.casefold() for word in self.arguments]

    def swaps(self) -> Mapping[str, Swap]:
        return swaps_of(self.role, self.arguments)

    def frame_ends(self, bitstream: bytes) -> list[int]:
        return frame_ends(bitstream, self.outputs[0].form)

    def flaw_in(self, bitstream: bytes, reference: bytes) -> str | None:
        if self.outputs[0].form == "mime" and mime_header(bitstream) != mime_header(reference):
            return "its MIME header differs from the reference's"
        return Case.flaw_in(self, bitstream, reference)

    def cuts(self, vector: EvsVector) -> Cuts:
        size, frame = len(vector.source), self.frame_bytes
        if self.role == "encoder":  # its look-ahead reaches into the next frame
            return Cuts(
                "frame", [*range(frame, size, frame), size], [0, *reference_frame_ends(vector)]
            )
        ends = source_frame_ends(vector) or [size]
        if self.source_form != "rtp":
            return Cuts("frame", ends, [n * frame - 2 * self.delay for n in range(1, len(ends))])
        times = arrival_times(vector.source, "rtp")
        played = (int((time - times[0]) / 1000 / FRAME_SECONDS) for time in times[1:])
        return Cuts("packet", ends, [max(n - _JBM_MARGIN_FRAMES, 0) * frame for n in played])


def check_source(vector: EvsVector, ended_badly: bool) -> None:
    """Raise SetupError if a failed case has a damaged input, which is not the IUT's fault."""
    source_frame_ends(vector)
    if vector.case.source_form is None and ended_badly:  # a normal exit shows that it was readable
        try:
            arrival_times(vector.source, None)
        except Malformed as problem:
            raise damaged(vector.case.source.path, str(problem)) from None


def source_frame_ends(vector: EvsVector) -> list[int]:
    """The offset after each frame of a decoder's input."""
    form = vector.case.source_form
    try:
        return frame_ends(vector.source, form) if form in ("g192", "mime", "rtp") else []
    except CutShort:  # `check_cases` has shown that the expected output ends there too
        return []
    except Malformed as problem:
        raise damaged(vector.case.source.path, str(problem)) from None
