"""Frames on the line: a header, a payload and their CRC-32, escaped, between two flags."""

import struct
import zlib
from dataclasses import dataclass

_FLAG, _ESCAPE = b"\x7e", b"\x7d"
_ESCAPED_FLAG, _ESCAPED_ESCAPE = b"\x7d\x5e", b"\x7d\x5d"
_HEADER = struct.Struct("<cIHB")
_CRC = struct.Struct("<I")
_LONGEST = 2**16


@dataclass(frozen=True)
class WireFrame:
    kind: bytes
    run: int
    sequence: int = 0
    poll: int = 0
    payload: bytes = b""

    def encode(self) -> bytes:
        body = _HEADER.pack(self.kind, self.run, self.sequence, self.poll) + self.payload
        body += _CRC.pack(zlib.crc32(body))
        return _FLAG + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_FLAG, _ESCAPED_FLAG) + _FLAG


class FrameReader:
    def __init__(self) -> None:
        self._unfinished = b""

    @property
    def inside_a_frame(self) -> bool:
        return 0 < len(self._unfinished) < _LONGEST // 2

    def feed(self, received: bytes) -> list[WireFrame | None]:
        """Return the frames that these bytes complete, with None for each damaged one."""
        *stretches, self._unfinished = (self._unfinished[-_LONGEST:] + received).split(_FLAG)
        return [_decode(stretch) for stretch in stretches if stretch]


def _decode(stretch: bytes) -> WireFrame | None:
    body = stretch.replace(_ESCAPED_FLAG, _FLAG).replace(_ESCAPED_ESCAPE, _ESCAPE)
    content, crc = body[: -_CRC.size], body[-_CRC.size :]
    if len(content) < _HEADER.size or _CRC.pack(zlib.crc32(content)) != crc:
        return None
    kind, run, sequence, poll = _HEADER.unpack_from(content)
    return WireFrame(kind, run, sequence, poll, content[_HEADER.size :])
