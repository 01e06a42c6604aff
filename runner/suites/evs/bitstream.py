"""Where the frames are in an EVS bitstream: ITU-T G.192, in packets or not, or MIME storage."""

import struct

from ctrun.runner.suites.evs.case import Form

_SYNC_WORDS = (0x6B21, 0x6B20)  # a good frame, a lost one
_PACKET_HEADER_BYTES = 20  # size, arrival time and RTP header
_MIME_HEADER = b"#!EVS_MC1.0\n\0\0\0\1"
_MIME_AMRWB_IO = 0x20
# Bits of each frame type (TS 26.445 A.2.2.1.2). Types 14 and 15 are a lost frame and no data.
_PRIMARY_BITS = (56, 144, 160, 192, 264, 328, 488, 640, 960, 1280, 1920, 2560, 48, None, 0, 0)
_AMRWB_IO_BITS = (132, 177, 253, 285, 317, 365, 397, 461, 477, 40, None, None, None, None, 0, 0)


class Malformed(ValueError):
    pass


def frame_ends(stream: bytes, form: Form) -> list[int]:
    """The offset after each frame."""
    ends: list[int] = []
    position, frame_size = 0, _packet_size if form == "rtp" else _g192_frame_size
    if form == "mime":
        if not stream.startswith(_MIME_HEADER):
            raise Malformed("it has no MIME header")
        position, frame_size = len(_MIME_HEADER), _mime_frame_size
    while position < len(stream):
        size = frame_size(stream, position)
        if size is None:
            raise Malformed(f"frame {len(ends)} has no valid header")
        position += size
        if position > len(stream):
            raise Malformed(f"frame {len(ends)} is cut short")
        ends.append(position)
    return ends


def holds_only_bits(stream: bytes, ends: list[int]) -> bool:
    """Whether each payload word of a G.192 stream is 0x007F or 0x0081."""
    payload = b"".join(
        stream[start + 4 : end] for start, end in zip([0, *ends], ends, strict=False)
    )
    return not payload[::2].translate(None, b"\x7f\x81") and not any(payload[1::2])


def _g192_frame_size(stream: bytes, position: int) -> int | None:
    sync, bits = struct.unpack("<HH", stream[position : position + 4].ljust(4, b"\0"))
    return 4 + 2 * bits if sync in _SYNC_WORDS else None


def _packet_size(stream: bytes, position: int) -> int | None:
    frame = _g192_frame_size(stream, position + _PACKET_HEADER_BYTES)
    return frame and _PACKET_HEADER_BYTES + frame


def _mime_frame_size(stream: bytes, position: int) -> int | None:
    header = stream[position]
    bits = (_AMRWB_IO_BITS if header & _MIME_AMRWB_IO else _PRIMARY_BITS)[header & 0x0F]
    return None if bits is None else 1 + (bits + 7) // 8
