"""ITU-T G.192 bitstreams. A frame is a sync word, a length, and one 16-bit word for each bit."""

import struct
from collections.abc import Callable
from itertools import pairwise

SYNC_WORDS = GOOD_SYNC, LOST_SYNC = 0x6B21, 0x6B20
G192_HEADER = struct.Struct("<HH")
G192_HEADER_BYTES = G192_HEADER.size
_ONES_TO_ZEROS = bytes.maketrans(b"\x81", b"\x7f")


class Malformed(ValueError):
    pass


class CutShort(Malformed):
    def __init__(self, whole_frames: int) -> None:
        super().__init__(f"frame {whole_frames} is cut short")
        self.whole_frames = whole_frames


def split_frames(
    stream: bytes, frame_size: Callable[[bytes, int], int | None], position: int = 0
) -> list[int]:
    """The offset after each frame. `frame_size` gives None where no frame starts."""
    ends: list[int] = []
    while position < len(stream):
        size = frame_size(stream, position)
        if size is None:
            raise Malformed(f"frame {len(ends)} has no valid header")
        position += size
        if position > len(stream):
            raise CutShort(len(ends))
        ends.append(position)
    return ends


def g192_frame_size(stream: bytes, position: int) -> int | None:
    try:
        sync, bits = G192_HEADER.unpack_from(stream, position)
    except struct.error:  # it ends in this header
        sync, bits = int.from_bytes(stream[position : position + 2], "little"), 0
    return G192_HEADER_BYTES + 2 * bits if sync in SYNC_WORDS else None


def g192_frames(stream: bytes) -> list[bytes]:
    return [
        stream[start:end] for start, end in pairwise([0, *split_frames(stream, g192_frame_size)])
    ]


def holds_only_bits(stream: bytes) -> bool:
    """Whether each payload word of a G.192 stream is 0x007F or 0x0081."""
    payload = b"".join(frame[G192_HEADER_BYTES:] for frame in g192_frames(stream))
    return payload.translate(_ONES_TO_ZEROS) == b"\x7f\0" * (len(payload) // 2)


def as_lost(frame: bytes) -> bytes:
    """Mark a frame as lost. Its bits are cleared, so that a decoder cannot use them."""
    return struct.pack("<H", LOST_SYNC) + frame[2:4] + bytes(len(frame) - G192_HEADER_BYTES)
