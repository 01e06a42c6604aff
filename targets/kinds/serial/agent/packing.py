"""Packing G.192 for the line. G.192 stores each bit in 16 bits, and the packed form in one."""

import re
import struct

_LITERAL, _GOOD_FRAME, _BAD_FRAME, _BITS = range(4)
_TOKEN = struct.Struct("<H")
_MAX_COUNT = 0x3FFF
_ZERO, _ONE = b"\x7f\0", b"\x81\0"
_SYNC = {b"\x21\x6b": _GOOD_FRAME, b"\x20\x6b": _BAD_FRAME}
_RUN = re.compile(
    rb"(?:([\x20\x21]\x6b)(..)|(?=(?:[\x7f\x81]\0){8}))((?:[\x7f\x81]\0){0,%d})" % _MAX_COUNT,
    re.DOTALL,
)
_TO_DIGITS = bytes.maketrans(b"\x7f\x81", b"01")


def pack(content: bytes | bytearray, start: int, budget: int) -> bytes:
    """Pack as much of the content from `start` as fits in `budget` bytes."""
    packed, position = bytearray(), start
    while (left := budget - len(packed) - _TOKEN.size) > 0 and position < len(content):
        run = _RUN.search(content, position, position + 16 * left + 4)
        if run and run.start() == position and (token := _bits_token(run, left)):
            packed += token[0]
            position += token[1]
            continue
        end = len(content) if not run else run.start() if run.start() > position else run.start(3)
        literal = content[position : min(end, position + left, position + _MAX_COUNT)]
        packed += _TOKEN.pack(len(literal)) + literal
        position += len(literal)
    return bytes(packed)


def _bits_token(run: re.Match[bytes], budget: int) -> tuple[bytes, int] | None:
    """Return the token, and how many bytes it stands for."""
    words = run[3][: 16 * budget]
    kind, header = _BITS, 0
    if run[1]:
        (length,) = _TOKEN.unpack(run[2])
        if 2 * length > len(words):
            return None
        kind, header, words = _SYNC[bytes(run[1])], 4, words[: 2 * length]
    count = len(words) // 2
    bits = int(words[::2].translate(_TO_DIGITS)[::-1] or b"0", 2).to_bytes(-(-count // 8), "little")
    return _TOKEN.pack(kind << 14 | count) + bits, header + len(words)


def unpack(packed: bytes) -> bytes:
    """Unpack what an agent packed, which has no frame tokens. A hash must confirm the result."""
    parts, position = [], 0
    while position + _TOKEN.size <= len(packed):
        kind, count = divmod(_TOKEN.unpack_from(packed, position)[0], _MAX_COUNT + 1)
        start = position + _TOKEN.size
        position = start + (count if kind == _LITERAL else -(-count // 8))
        body = packed[start:position]
        if kind != _LITERAL:
            digits = f"{int.from_bytes(body, 'little'):0{count}b}"[::-1][
                : min(count, 8 * len(body))
            ]
            body = digits.encode().replace(b"0", _ZERO).replace(b"1", _ONE)
        parts.append(body)
    return b"".join(parts)


def packs_well(content: bytes) -> bool:
    return 2 * (content.count(_ZERO) + content.count(_ONE)) > len(content) * 0.7
