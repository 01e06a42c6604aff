"""What can be said of an output without any metric: that it is whole, and where it differs."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise, zip_longest

from ctrun.runner.results.record import Difference
from ctrun.runner.suites.evs.package.bitstream import (
    CutShort,
    Malformed,
    frame_ends,
    holds_only_bits,
    mime_header,
    rtpdump_arrival_times,
)
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS, frame_size
from ctrun.runner.text import count
from ctrun.runner.vectors.case import Vector
from ctrun.targets.errors import SetupError


def absent_output(vector: Vector, outputs: Mapping[str, bytes]) -> str | None:
    for output in vector.case.outputs:
        if not outputs.get(output.name):
            return f"{output.path} is {'empty' if output.name in outputs else 'missing'}"
    return None


def differing_text(vector: Vector, outputs: Mapping[str, bytes]) -> str | None:
    """A trace must equal the reference's, white space aside."""
    for output in vector.case.outputs[1:]:
        lines = zip_longest(_tokens(vector.references[output.name]), _tokens(outputs[output.name]))
        for number, (expected, actual) in enumerate(lines, 1):
            if expected != actual:
                return f"the trace {output.path} differs from the reference at line {number}"
    return None


def misshapen_output(vector: Vector, output: bytes) -> str | None:
    """Why the audio or bitstream cannot be set against the reference frame by frame."""
    form = vector.case.outputs[0].form
    if form == "audio":
        return _misshapen_audio(vector, output)
    expected = reference_frame_ends(vector)
    try:
        actual = frame_ends(output, form)
    except Malformed as problem:
        return f"not a valid bitstream: {problem}"
    if len(actual) != len(expected):
        return wrong_length(len(actual), len(expected), "frame")
    if form == "mime" and mime_header(output) != mime_header(vector.reference):
        return "not a valid bitstream: it has another MIME header than the reference"
    is_soft = form == "g192" and not holds_only_bits(output)
    if is_soft and holds_only_bits(vector.reference):
        return "not a valid bitstream: it holds words other than 0x007F and 0x0081"
    return None


def reference_frame_ends(vector: Vector) -> list[int]:
    output = vector.case.outputs[0]
    try:
        return frame_ends(vector.reference, output.form)
    except Malformed as problem:
        raise damaged(output.reference.path, str(problem)) from None


def check_source(vector: Vector, ended_badly: bool) -> None:
    """After a failure: a damaged input stops the run, since no decoder is to blame for it."""
    source_frame_ends(vector)
    if vector.case.source_form is None and ended_badly:  # a decoder that decoded it could read it
        try:
            rtpdump_arrival_times(vector.source)
        except Malformed as problem:
            raise damaged(vector.case.source.path, str(problem)) from None


def source_frame_ends(vector: Vector) -> list[int]:
    """Of a decoder's input."""
    form = vector.case.source_form
    try:
        return frame_ends(vector.source, form) if form in ("g192", "mime", "rtp") else []
    except CutShort:  # the package's check has found that the reference stops there too
        return []
    except Malformed as problem:
        raise damaged(vector.case.source.path, str(problem)) from None


def resized_frames(vector: Vector, bitstream: bytes) -> int:
    """How many frames differ in size from the reference's, as when an encoder ignores DTX."""
    streams = reference_frame_ends(vector), frame_ends(bitstream, vector.case.outputs[0].form)
    expected, actual = ([end - start for start, end in pairwise([0, *ends])] for ends in streams)
    return sum(a != b for a, b in zip(expected, actual, strict=True))


def first_difference(vector: Vector, output: bytes) -> Difference | None:
    if output == vector.reference:
        return None
    offset = first_differing_byte(vector.reference, output)
    if vector.case.outputs[0].form == "audio":
        return audio_difference(offset // 2, vector.case.rate)
    frame = bisect_right(reference_frame_ends(vector), offset)
    return Difference(frame=frame, seconds=round(frame * FRAME_SECONDS, 2))


def audio_difference(sample: int, rate: int) -> Difference:
    frame = sample // frame_size(rate)
    return Difference(frame=frame, seconds=round(frame * FRAME_SECONDS, 2), sample=sample)


def first_differing_byte(a: bytes, b: bytes) -> int:
    """The shorter one's length if it is the start of the other."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high) // 2 + 1
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


def _misshapen_audio(vector: Vector, output: bytes) -> str | None:
    if len(output) == len(vector.reference):
        return None
    if len(output) % 2:
        return wrong_length(len(output), len(vector.reference), "byte")
    return wrong_length(len(output) // 2, len(vector.reference) // 2, "sample")


def wrong_length(actual: int, expected: int, unit: str) -> str:
    return (
        f"too {'short' if actual < expected else 'long'}: {count(actual, unit)}, not {expected:,}"
    )


def damaged(path: str, problem: str) -> SetupError:
    return SetupError(f"the package's {path} is damaged: {problem}.\nDownload the package again.")


def _tokens(text: bytes) -> list[list[bytes]]:
    return [tokens for line in text.splitlines() if (tokens := re.findall(rb"\w+|\S", line))]
