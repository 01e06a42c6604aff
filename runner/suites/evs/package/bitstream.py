"""Finding the frames of an EVS bitstream: ITU-T G.192, G.192 in packets, or MIME storage."""

import struct
from typing import NamedTuple

from ctrun.runner.vectors.cases.case import Form
from ctrun.runner.vectors.cases.g192 import (
    G192_HEADER,
    G192_HEADER_BYTES,
    LOST_SYNC,
    CutShort,
    Malformed,
    g192_frame_size,
    split_frames,
)
from ctrun.targets.byte_order import swap_16

LONGEST_G192_FRAME_BYTES = G192_HEADER_BYTES + 2 * 2560  # at 128 kbit/s
MAX_SID_BITS = 48
TIMESTAMP_STEP = 20
"""The step between frames. EVS reads the timestamps of -VOIP packets in ms, not in samples."""
PACKET_HEADER_BYTES = 20  # size, arrival time and RTP header
_RTPDUMP_START = b"#!rtpplay"
_RTPDUMP_HEADER_BYTES = 16
MIME_HEADER = b"#!EVS_MC1.0\n\0\0\0\1"
AMR_WB_HEADER = b"#!AMR-WB\n"  # RFC 4867, which EVS reads but does not write
MIME_AMRWB_IO = 0x20
MIME_LOST = 14
# Bits of each frame type (TS 26.445 A.2.2.1.2). Types 14 and 15 are a lost frame and no data.
_PRIMARY_BITS = (56, 144, 160, 192, 264, 328, 488, 640, 960, 1280, 1920, 2560, 48, None, 0, 0)
_AMRWB_IO_BITS = (132, 177, 253, 285, 317, 365, 397, 461, 477, 40, None, None, None, None, 0, 0)
_EVS_FRAME_BITS = {*_PRIMARY_BITS, *_AMRWB_IO_BITS, 35}  # G.192 has 35 for an AMR-WB IO SID frame


def frame_ends(stream: bytes, form: Form) -> list[int]:
    """The offset after each frame."""
    if form == "mime":
        return split_frames(stream, _mime_frame_size, len(mime_header(stream)))
    return split_frames(stream, _packet_size if form == "rtp" else g192_frame_size)


class Frame(NamedTuple):
    bits: int
    lost: bool
    payload: int
    """The offset of its first bit."""


def frames_in(stream: bytes, form: Form) -> list[Frame]:
    starts = [len(mime_header(stream)) if form == "mime" else 0, *frame_ends(stream, form)][:-1]
    if form == "mime":
        types = (_mime_type(stream, at) for at in starts)
        return [
            Frame(bits or 0, number == MIME_LOST, at + 1)
            for at, (number, bits) in zip(starts, types, strict=True)
        ]
    headers = (start + PACKET_HEADER_BYTES * (form == "rtp") for start in starts)
    return [
        Frame(bits, sync == LOST_SYNC, at + G192_HEADER_BYTES)
        for at in headers
        for sync, bits in [G192_HEADER.unpack_from(stream, at)]
    ]


def mime_header(stream: bytes) -> bytes:
    for header in (MIME_HEADER, AMR_WB_HEADER):
        if stream.startswith(header):
            return header
    raise Malformed("it has no MIME header")


def starts_as_evs(stream: bytes, form: Form) -> bool:
    """Whether the stream starts with a valid EVS header or frame."""
    if form == "mime":
        return stream.startswith((MIME_HEADER, AMR_WB_HEADER))
    size = g192_frame_size(stream, PACKET_HEADER_BYTES * (form == "rtp"))
    return size is not None and (size - G192_HEADER_BYTES) // 2 in _EVS_FRAME_BITS


def _rtpdump_arrival_times(dump: bytes) -> list[int]:
    """Read an rtpdump file: a text line, a header, then packets with their length and time."""
    if not dump.startswith(_RTPDUMP_START):
        raise Malformed("it is not an rtpdump file")
    times: list[int] = []
    position = dump.find(b"\n") + 1 + _RTPDUMP_HEADER_BYTES
    while position < len(dump):
        size, time = struct.unpack(">H2xI", dump[position : position + 8].ljust(8, b"\xff"))
        if size < 8:
            raise Malformed(f"packet {len(times)} has no valid header")
        position += size
        if position > len(dump):
            raise CutShort(len(times))
        times.append(time)
    return times


def arrival_times(packets: bytes, form: Form | None) -> list[int]:
    """When each packet arrives, in ms. A `form` of None means an rtpdump file."""
    if form is None:
        return _rtpdump_arrival_times(packets)
    starts = [0, *frame_ends(packets, "rtp")][:-1]
    return [struct.unpack_from("<I", packets, start + 4)[0] for start in starts]


def as_packet(frame: bytes, index: int, sequence: int, arrival_ms: int) -> bytes:
    """Wrap the frame at `index` as a packet of a decoder's -VOIP input."""
    record = struct.pack("<IIh", 12 + len(frame) // 2, arrival_ms, 22)
    return record + struct.pack(">HII", sequence % 2**16, TIMESTAMP_STEP * index, 1) + frame


def swap_packets(packets: bytes) -> bytes:
    """Turn a decoder's -VOIP input into what EVS reads on a big-endian machine.

    The size and the arrival time have 32 bits. The sequence number, the timestamp and the source
    are big-endian on every machine. All else is 16-bit words. An rtpdump file stays as it is.
    """
    if packets.startswith(_RTPDUMP_START):
        return packets
    swapped, start = bytearray(swap_16(packets)), 0
    while start < len(packets):
        for field in (slice(start, start + 4), slice(start + 4, start + 8)):
            swapped[field] = packets[field][::-1]
        frame = start + PACKET_HEADER_BYTES
        swapped[start + 10 : frame] = packets[start + 10 : frame]
        bits = int.from_bytes(packets[frame + 2 : frame + G192_HEADER_BYTES], "little")
        start = frame + G192_HEADER_BYTES + 2 * bits
    return bytes(swapped)


def _packet_size(stream: bytes, position: int) -> int | None:
    if position + PACKET_HEADER_BYTES + G192_HEADER_BYTES > len(stream):
        return PACKET_HEADER_BYTES + G192_HEADER_BYTES  # cut off in its headers
    frame = g192_frame_size(stream, position + PACKET_HEADER_BYTES)
    return frame and PACKET_HEADER_BYTES + frame


def _mime_type(stream: bytes, position: int) -> tuple[int, int | None]:
    """Return a frame's type and its number of bits, which is None for an invalid type."""
    header = stream[position]
    if stream.startswith(AMR_WB_HEADER):
        header = MIME_AMRWB_IO | header >> 3 & 0x0F
    number = header & 0x0F
    return number, (_AMRWB_IO_BITS if header & MIME_AMRWB_IO else _PRIMARY_BITS)[number]


def _mime_frame_size(stream: bytes, position: int) -> int | None:
    _, bits = _mime_type(stream, position)
    return None if bits is None else 1 + (bits + 7) // 8
