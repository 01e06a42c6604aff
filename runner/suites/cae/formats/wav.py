"""Reading WAV, RF64 and BW64 files, one block at a time."""

import io
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from ctrun.metrics.arrays import Signal
from ctrun.runner.suites.cae.formats.checklist import CheckFailed, Checklist, require
from ctrun.runner.suites.cae.formats.files import size_of

MAX_CHANNELS = 64
MAX_SAMPLES = 2**25
"""The limit for one read: 35 minutes of speech at 16 kHz."""
_BLOCK_SAMPLES = 2**20
_IN_DS64 = 0xFFFFFFFF
_MAX_CHUNKS = 1000
_LOUDEST = 1e12


class Wav:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.container = _check_chunks(path)
        with self._open() as file:
            self.rate: int = file.samplerate
            self.channels: int = file.channels
            self.frames: int = file.frames
            self.sample_type: str = file.subtype
        require(self.frames, "it holds no samples", path)
        require(self.channels <= MAX_CHANNELS, f"it has over {MAX_CHANNELS} channels", path)
        require(100 <= self.rate <= 2**23, f"its sampling rate is {self.rate} Hz", path)

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    @property
    def block_frames(self) -> int:
        return _BLOCK_SAMPLES // self.channels

    def blocks(self, start: int = 0, stop: int | None = None, size: int = 0) -> Iterator[Signal]:
        """Yield blocks of (samples, channels)."""
        size, stop = size or self.block_frames, self.frames if stop is None else stop
        with self._open() as file:
            file.seek(start)
            for at in range(start, stop, size):
                block = file.read(min(size, stop - at), always_2d=True)
                require(len(block) == min(size, stop - at), "it is cut short", self.path)
                if not self.sample_type.startswith("PCM"):
                    require(np.abs(block).max() < _LOUDEST, "it holds NaN or infinity", self.path)
                yield block

    def read(self, start: int = 0, stop: int | None = None) -> Signal:
        samples = ((self.frames if stop is None else stop) - start) * self.channels
        require(samples <= MAX_SAMPLES, f"it has over {MAX_SAMPLES:,} samples", self.path)
        return np.concatenate([np.zeros((0, self.channels)), *self.blocks(start, stop)])

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with ExitStack() as stack:
                renamed = self.container == "BW64"
                source = stack.enter_context(_AsRf64(self.path)) if renamed else bytes(self.path)
                yield stack.enter_context(soundfile.SoundFile(source))
        except soundfile.LibsndfileError as error:
            raise CheckFailed(
                self.path, f"it cannot be read: {error.error_string.rstrip('.')}"
            ) from None


def read_mono(path: Path) -> tuple[Signal, int]:
    """Return the mean of a file's channels, and its sampling rate."""
    wav = Wav(path)
    return wav.read().mean(axis=1), wav.rate


def read_rf64(path: Path, checklist: Checklist) -> Wav:
    wav = Wav(path)
    if wav.container == "RIFF":
        checklist.tolerate(path, "plain RIFF for RF64")
    return wav


class _AsRf64(io.FileIO):
    """Shows a BW64 file as RF64, the older name that libsndfile knows."""

    def readinto(self, buffer: Any, /) -> int:
        start, count = self.tell(), super().readinto(buffer) or 0
        name = b"RF64"[start : start + count]
        memoryview(buffer)[: len(name)] = name
        return count


def _check_chunks(path: Path) -> str:
    """Refuse a truncated file, which libsndfile would accept. Return the container's name."""
    length = size_of(path)
    with path.open("rb") as file:
        head = file.read(36).ljust(36, b"\0")
        container = head[:4].decode("latin-1")
        is_wav = container in ("RIFF", "RF64", "BW64") and head[8:12] == b"WAVE"
        require(is_wav, "not a WAV, RF64 or BW64 file", path)
        long_data = None
        if container != "RIFF":
            require(head[12:16] == b"ds64", "its first chunk is not ds64", path)
            whole, long_data = struct.unpack_from("<QQ", head, 20)
            cause = f"it is cut short, at {length:,} of {whole + 8:,} bytes"
            require(whole + 8 <= length, cause, path)
        position = 12
        for _ in range(_MAX_CHUNKS):
            file.seek(position)
            name, size = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
            if name == b"data":
                size = long_data if long_data is not None and size == _IN_DS64 else size
                require(position + 8 + size <= length, "it is cut short, inside its samples", path)
                return container
            position += 8 + size + size % 2
    raise CheckFailed(path, "it has no data chunk")
