"""What can be said of an output without any metric: that it is whole, and where it differs."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise, zip_longest

from ctrun.runner.results.record import Difference
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.case import AnyVector, C, Hashed, Vector
from ctrun.runner.vectors.cases.g192 import Malformed
from ctrun.targets.errors import SetupError


def absent_output(vector: AnyVector, outputs: Mapping[str, bytes]) -> str | None:
    for output in vector.case.outputs:
        if not outputs.get(output.name):
            return f"{output.path} is {'empty' if output.name in outputs else 'missing'}"
    return None


def differing_extra(vector: AnyVector, outputs: Mapping[str, bytes]) -> str | None:
    """How an output other than the first differs. In a text file, white space does not count."""
    for output in vector.case.outputs[1:]:
        if output.name in vector.hashes:
            if not vector.is_exact(output.name, outputs[output.name]):
                return differing_hash(output.name, vector.hashes[output.name])
            continue
        expected, actual = vector.references[output.name], outputs[output.name]
        if output.form == "text":
            for number, (a, b) in enumerate(
                zip_longest(text_tokens(expected), text_tokens(actual)), 1
            ):
                if a != b:
                    return f"the trace {output.path} differs from the reference at line {number}"
        elif actual != expected:
            return differing_bytes(output.name, expected, actual)
    return None


def differing_bytes(name: str, expected: bytes, actual: bytes) -> str:
    return f"{name} differs from the reference at byte {first_differing_byte(expected, actual):,}"


def differing_hash(name: str, expected: Hashed) -> str:
    return f"{name} does not have the expected {expected.algorithm.upper()} hash"


def misshapen_output(vector: AnyVector, output: bytes) -> str | None:
    """Why the audio or bitstream cannot be compared with the reference frame by frame."""
    form, sizes = vector.case.outputs[0].form, (len(output), len(vector.reference))
    if form in ("audio", "binary"):
        if form == "audio" and sizes[0] % 2 == 0:
            return wrong_length(sizes[0] // 2, sizes[1] // 2, "sample")
        return wrong_length(*sizes, "byte")
    expected = reference_frame_ends(vector)
    try:
        actual = vector.case.frame_ends(output)
    except Malformed as problem:
        return f"not a valid bitstream: {problem}"
    if len(actual) != len(expected):
        return wrong_length(len(actual), len(expected), "frame")
    flaw = vector.case.flaw_in(output, vector.reference)
    return flaw and f"not a valid bitstream: {flaw}"


def reference_frame_ends(vector: Vector[C]) -> list[int]:
    try:
        return vector.case.frame_ends(vector.reference)
    except Malformed as problem:
        raise damaged(vector.case.outputs[0].reference.path, str(problem)) from None


def resized_frames(vector: AnyVector, bitstream: bytes) -> int:
    """How many frames differ in size from the reference's, as when an encoder ignores DTX."""
    streams = reference_frame_ends(vector), vector.case.frame_ends(bitstream)
    expected, actual = ([end - start for start, end in pairwise([0, *ends])] for ends in streams)
    return sum(a != b for a, b in zip(expected, actual, strict=True))


def first_difference(vector: AnyVector, output: bytes) -> Difference | None:
    """Locate the first difference. None if there is none, or if the format has no known frames."""
    case = vector.case
    if output == vector.reference or case.outputs[0].form == "binary":
        return None
    offset = first_differing_byte(vector.reference, output)
    if case.outputs[0].form == "audio":
        return audio_difference(offset // 2, case.rate, case.frame_seconds)
    frame = bisect_right(reference_frame_ends(vector), offset)
    return Difference(frame=frame, seconds=round(frame * case.frame_seconds, 2))


def audio_difference(sample: int, rate: int, frame_seconds: float) -> Difference:
    frame = sample // round(rate * frame_seconds)
    return Difference(frame=frame, seconds=round(frame * frame_seconds, 2), sample=sample)


def first_differing_byte(a: bytes, b: bytes) -> int:
    """Find the first byte that differs. If one is the start of the other, the shorter length."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high) // 2 + 1
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


def wrong_length(actual: int, expected: int, unit: str) -> str | None:
    if actual == expected:
        return None
    return (
        f"too {'short' if actual < expected else 'long'}: {count(actual, unit)}, not {expected:,}"
    )


def damaged(path: str, problem: str) -> SetupError:
    return SetupError(f"the package's {path} is damaged: {problem}.\nDownload the package again.")


def text_tokens(text: bytes) -> list[list[bytes]]:
    return [tokens for line in text.splitlines() if (tokens := re.findall(rb"\w+|\S", line))]
