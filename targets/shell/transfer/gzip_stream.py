"""Reading what a board compressed."""

import zlib

_GZIP = 31


def gunzip(packed: bytes | None, limit: int) -> bytes:
    """At most `limit` bytes, and none of a damaged stream. The caller checks a digest."""
    try:
        return zlib.decompressobj(_GZIP).decompress(packed or b"", limit) if limit else b""
    except zlib.error:
        return b""
