"""Where the samples of a WAV or raw file are, and what they are. It does not load NumPy."""

import struct
from dataclasses import dataclass

from ctrun.runner.suites.file.cases.tables import MAX_CHANNELS, MAX_RATE, Audio, SampleType
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.g192 import Malformed

HEADER_BYTES = 2**16
"""A WAV file's samples must start within this many bytes."""
SAMPLE_BYTES: dict[SampleType, int] = {"int16": 2, "int24": 3, "int32": 4, "float32": 4}
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_TYPES: dict[tuple[int, int], SampleType] = {
    (_PCM, 16): "int16",
    (_PCM, 24): "int24",
    (_PCM, 32): "int32",
    (_FLOAT, 32): "float32",
}
_CHUNK, _FORMAT = struct.Struct("<4sI"), struct.Struct("<HHIIHH")
_MAX_CHUNKS = 1000


@dataclass(frozen=True, slots=True)
class Samples:
    rate: int
    channels: int
    sample_type: SampleType
    start: int
    """The size of the WAV header. It is 0 in a raw file."""
    size: int

    @property
    def block(self) -> int:
        """The size of one sample of all channels."""
        return self.channels * SAMPLE_BYTES[self.sample_type]

    @property
    def length(self) -> int:
        return self.size // self.block

    def of(self, content: bytes) -> bytes:
        return content[self.start : self.start + self.size]

    def __str__(self) -> str:
        return f"{count(self.channels, 'channel')} of {self.sample_type} at {self.rate} Hz"


def is_wav(content: bytes) -> bool:
    return content[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and content[8:12] == b"WAVE"


def described_samples(head: bytes, size: int, audio: Audio) -> Samples:
    """Find the samples of a file of the vectors, from its start and size. Raises Malformed."""
    if is_wav(head):
        samples = wav_samples(head, size)
        for key in ("rate", "channels", "sample_type"):
            if (given := getattr(audio, key)) not in (None, getattr(samples, key)):
                raise Malformed(f"it has {samples}, but audio.{key} is {given}")
    elif audio.rate is None:
        raise Malformed("it has no WAV header, and audio.rate is missing")
    else:
        samples = Samples(audio.rate, audio.channels or 1, audio.sample_type or "int16", 0, size)
    if samples.size % samples.block or not samples.size:
        raise Malformed(f"its {samples.size:,} bytes are not a whole number of samples ({samples})")
    if samples.rate * audio.frame_ms < 1000:
        raise Malformed("audio.frame_ms is shorter than one of its samples")
    return samples


def wav_samples(head: bytes, size: int) -> Samples:
    """Read a WAV header, and check it against the file's size. Raises Malformed."""
    if not (is_wav(head) and head.startswith(b"RIFF")):
        raise Malformed("it does not start with a RIFF WAVE header")
    position, described = 12, None
    while position + _CHUNK.size <= min(len(head), HEADER_BYTES):
        name, length = _CHUNK.unpack_from(head, position)
        position += _CHUNK.size
        if name == b"fmt ":
            if described:
                raise Malformed("it has two format chunks")
            described = _format(head[position : position + length])
        elif name == b"data" and described:
            if position + length > size:
                held = size - position
                raise Malformed(f"its header promises {length:,} bytes of samples, not {held:,}")
            return Samples(*described, position, length)
        position += length + length % 2
    raise Malformed(f"it has no format and samples in its first {HEADER_BYTES // 1024} KiB")


def whole_wav(content: bytes, reference: bytes) -> Samples:
    """Read a WAV file, in which each byte must be accounted for. Raises Malformed."""
    samples = wav_samples(content, len(content))
    position = end = samples.start + samples.size
    # Some reference programs write a wrong size here, and a port of them does so too.
    is_as_expected = (content[:8], len(content)) == (reference[:8], len(reference))
    if not (is_as_expected or end <= _CHUNK.unpack_from(content)[1] + _CHUNK.size <= len(content)):
        raise Malformed("the size in its RIFF header is wrong")
    for _ in range(_MAX_CHUNKS):
        position += position % 2
        if position + _CHUNK.size > len(content):
            break
        name, length = _CHUNK.unpack_from(content, position)
        if name in (b"data", b"fmt ") or not name.replace(b" ", b"").isalnum():
            break
        position += _CHUNK.size + length
    if not len(content) <= position <= len(content) + len(content) % 2:
        raise Malformed(f"{count(len(content) - end, 'byte')} follow the samples that it declares")
    if samples.size % samples.block:
        raise Malformed("it ends in the middle of a sample")
    return samples


def _format(chunk: bytes) -> tuple[int, int, SampleType]:
    if len(chunk) < _FORMAT.size:
        raise Malformed("its format chunk is cut short")
    tag, channels, rate, byte_rate, block, bits = _FORMAT.unpack_from(chunk)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(chunk[24:28], "little")
    if not (sample_type := _TYPES.get((tag, bits))):
        raise Malformed(f"its samples are not {', '.join(SAMPLE_BYTES)}")
    if not (1 <= channels <= MAX_CHANNELS and 1000 <= rate <= MAX_RATE):
        raise Malformed(f"it has {count(channels, 'channel')} at {rate} Hz")
    if block != channels * bits // 8 or byte_rate != rate * block:
        raise Malformed("the sizes in its format chunk do not agree")
    return rate, channels, sample_type
