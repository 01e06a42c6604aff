"""Packing a G.192 stream into a sixteenth of its size, for the cache."""

import struct

import numpy as np

from ctrun.runner.vectors.cases.g192 import G192_HEADER_BYTES, g192_frames

_ZERO, _ONE = 0x007F, 0x0081


def pack(stream: bytes) -> bytes:
    frames = g192_frames(stream)
    headers = b"".join(frame[:G192_HEADER_BYTES] for frame in frames)
    words = np.frombuffer(b"".join(frame[G192_HEADER_BYTES:] for frame in frames), "<u2")
    return struct.pack("<I", len(headers)) + headers + np.packbits(words == _ONE).tobytes()


def unpack(packed: bytes) -> bytes:
    end = 4 + struct.unpack_from("<I", packed)[0]
    headers = np.frombuffer(packed[4:end], "<u2")
    sizes = headers[1::2].astype(int)
    bits = np.unpackbits(np.frombuffer(packed[end:], np.uint8), count=sizes.sum())
    words = np.array([_ZERO, _ONE], "<u2")[bits]
    return np.insert(words, np.repeat(np.cumsum(sizes) - sizes, 2), headers).tobytes()
