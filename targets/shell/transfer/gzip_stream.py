"""Reading what a board compressed."""

import zlib

_GZIP = 31


def gunzip(packed: bytes | None, limit: int) -> bytes:
    """Unpack up to `limit` bytes. A damaged stream gives none, which fails the caller's hash."""
    try:
        return zlib.decompressobj(_GZIP).decompress(packed or b"", limit) if limit else b""
    except zlib.error:
        return b""
