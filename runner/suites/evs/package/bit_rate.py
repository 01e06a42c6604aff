"""The bit rate of a whole bitstream, which names a case's mode."""

from contextlib import suppress

from ctrun.runner.suites.evs.package.bitstream import MAX_SID_BITS, PACKET_HEADER_BYTES, frames_in
from ctrun.runner.vectors.cases.case import Form
from ctrun.runner.vectors.cases.g192 import (
    G192_HEADER,
    G192_HEADER_BYTES,
    LOST_SYNC,
    SYNC_WORDS,
    Malformed,
)

_LOWEST_VARIABLE_BITS, _VARIABLE_BITS = 56, {56, 144, 160}


def bit_rate_text(stream: bytes, form: Form | None) -> str | None:
    """Name the rate of the speech frames. None if there is none, or if the format is unknown."""
    sizes = speech_bits(frame_types(stream, form))
    if _LOWEST_VARIABLE_BITS in sizes and sizes <= _VARIABLE_BITS:
        return "5.9 kbit/s"
    if len(sizes) > 1:
        return "rate switching"
    return f"{sizes.pop() / 20:g} kbit/s" if sizes else None


def speech_bits(types: set[tuple[int, bool]]) -> set[int]:
    return {bits for bits, lost in types if bits > MAX_SID_BITS and not lost}


def frame_types(stream: bytes, form: Form | None) -> set[tuple[int, bool]]:
    """Each kind of frame that a stream has: its number of bits, and whether it is lost."""
    if form in ("g192", "rtp"):
        # This runs for every case, and `frames_in` would add some percent to a fast decoder's run.
        skipped = PACKET_HEADER_BYTES * (form == "rtp")
        position, last, headers = skipped, len(stream) - G192_HEADER_BYTES, set()
        while position <= last:
            headers.add(header := G192_HEADER.unpack_from(stream, position))
            position += G192_HEADER_BYTES + 2 * header[1] + skipped
        return {(bits, sync == LOST_SYNC) for sync, bits in headers if sync in SYNC_WORDS}
    with suppress(Malformed):
        return {(frame.bits, frame.lost) for frame in frames_in(stream, form)} if form else set()
    return set()
