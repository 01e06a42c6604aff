"""A small stand-in for the twin's outputs, which for a whole package would fill gigabytes.

For each output it holds a SHA-256, which decides whether another output is the same. Then comes a
CRC of each frame or line, which only says where the first difference is.
"""

from hashlib import sha256
from itertools import pairwise
from zlib import crc32

from ctrun.runner.vectors.cases.case import Case, Output
from ctrun.runner.vectors.cases.comparison import first_differing_byte, text_tokens
from ctrun.runner.vectors.cases.g192 import Malformed
from ctrun.runner.vectors.twin.codec import Files

_HASH_BYTES, _CRC_BYTES = 32, 4


def digest_of(case: Case, outputs: Files, delay: int) -> Files:
    """The digests are in the order of the case's outputs, and named by their position."""
    digests = {}
    for position, output in enumerate(case.outputs):
        pieces = _pieces(case, output, outputs[output.name], delay)
        crcs = b"".join(crc32(piece).to_bytes(_CRC_BYTES) for piece in pieces)
        digests[str(position)] = sha256(b"".join(pieces)).digest() + crcs
    return digests


def first_differing_piece(a: Files, b: Files) -> tuple[int, int] | None:
    """The position of the first output that differs, and of the first such piece in it."""
    for position in range(len(a)):
        ours, theirs = a[str(position)], b[str(position)]
        if ours[:_HASH_BYTES] != theirs[:_HASH_BYTES]:
            offset = first_differing_byte(ours[_HASH_BYTES:], theirs[_HASH_BYTES:])
            return position, offset // _CRC_BYTES
    return None


def frames_of_piece(output: Output, piece: int) -> tuple[int, int]:
    """The frame of the output that holds a piece, and the frame of the bitstream behind it."""
    return (piece // 2, (piece + 1) // 2) if output.form == "audio" else (piece, piece)


def _pieces(case: Case, output: Output, content: bytes, delay: int) -> list[bytes]:
    if output is not case.outputs[0]:
        is_text = output.form == "text"
        return [b" ".join(line) + b"\n" for line in text_tokens(content)] if is_text else [content]
    if output.form == "audio":
        # Two pieces for each frame, since the bitstream's next frame starts `delay` before its end.
        frames = range(case.frame_bytes, len(content) + case.frame_bytes, case.frame_bytes)
        ends = [edge for end in frames for edge in (end - 2 * delay, end)]
    elif output.form == "binary":
        ends = []
    else:
        try:
            ends = case.frame_ends(content)
        except Malformed:
            ends = []
    return [content[start:end] for start, end in pairwise([0, *ends, len(content)])]
