"""The user's audio files, read when they are needed."""

import io
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import soundfile

from ctrun.metrics.arrays import Signal
from ctrun.runner.files.archive import Archive, Member
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.targets.errors import SetupError

_HEADERLESS_RATE = 48000  # of stv48c.INP, the only such file
_RATES = range(8000, 192001)


@dataclass(frozen=True)
class Excerpt:
    """The left channel of a file, or a range of its samples."""

    archive: Archive
    member: Member
    samples: tuple[int, int] | None = None

    @property
    def place(self) -> str:
        return self.archive.place(self.member.path)

    def read(self) -> tuple[Signal, int]:
        content = io.BytesIO(self.archive.read(self.member))
        layout = (_HEADERLESS_RATE, 1, "PCM_16", "LITTLE", "RAW") if self.samples else ()
        try:
            with soundfile.SoundFile(content, "r", *layout) as file:
                if re.search(r"(?m)^data : \d+ \(should be", file.extra_info):
                    raise SetupError(f"{self.place}: it is cut short.\nCopy it again.")
                signal, rate = file.read(always_2d=True)[:, 0], file.samplerate
        except soundfile.LibsndfileError as error:
            raise SetupError(f"{self.place}: it cannot be read: {error.error_string}") from None
        if rate not in _RATES:
            raise SetupError(f"{self.place}: {rate} Hz is not from 8 to 192 kHz.")
        start, stop = self.samples or (0, len(signal))
        if stop > len(signal):
            raise SetupError(f"{self.place}: it ends before sample {stop:,}.\nCopy it again.")
        return signal[start:stop].copy(), rate


@dataclass(frozen=True)
class Recording:
    name: str
    sha256: str
    seconds: float
    excerpt: Excerpt = field(compare=False)

    @classmethod
    def checked(cls, name: str, excerpt: Excerpt, longest_seconds: int) -> Self:
        signal, rate = excerpt.read()
        if not 1 <= len(signal) / rate <= longest_seconds:
            raise SetupError(f"{excerpt.place}: it must last 1 to {longest_seconds:,} seconds.")
        if not 0 < abs(signal).max() < 100:
            raise SetupError(f"{excerpt.place}: it is silent, or holds values that are not audio.")
        return cls(name, _hash(signal, rate), len(signal) / rate, excerpt)


@lru_cache(maxsize=8)
def samples_of(recording: Recording) -> tuple[Signal, int]:
    signal, rate = recording.excerpt.read()
    if _hash(signal, rate) != recording.sha256:
        raise SetupError(f"{recording.excerpt.place}: it changed during the run.")
    return signal, rate


def _hash(signal: Signal, rate: int) -> str:
    return fingerprint(rate, sha256(signal.tobytes()))
