"""Reading 16-bit mono audio from a WAV or a headerless file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import soundfile

from ctrun.metrics.arrays import Pcm
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MAX_AUDIO_BYTES = 2048 * MIB


@dataclass(frozen=True)
class AudioFile:
    """Its samples stay on the disk, and are read in slices."""

    path: Path
    rate: int
    length: int
    _file: soundfile.SoundFile

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> Pcm:
        wanted = range(len(self))[part]
        try:
            self._file.seek(wanted.start)
            samples: Pcm = self._file.read(len(wanted), "int16")
        except soundfile.LibsndfileError as error:
            raise SetupError(f"{self.path}: it cannot be read: {error.error_string}") from None
        if len(samples) < len(wanted):
            raise SetupError(f"{self.path}: it ends before sample {wanted.stop:,}, too early.")
        return samples


@contextmanager
def open_audio(path: Path, rate: int | None) -> Iterator[AudioFile]:
    try:
        if path.exists() and not (path.is_file() and path.stat().st_size <= MAX_AUDIO_BYTES):
            raise SetupError(f"{path}: not a file of at most {MAX_AUDIO_BYTES // MIB} MiB.")
        with path.open("rb") as file:
            is_wav = file.read(4) in (b"RIFF", b"RF64") or path.suffix.lower() == ".wav"
        audio = _open_wav(path) if is_wav else _open_headerless(path, rate)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.") from None
    with audio:
        # Converting here could hide the very difference that the user is after.
        if (audio.channels, audio.subtype) != (1, "PCM_16"):
            layout = f"{audio.channels}-channel {audio.subtype}"
            raise SetupError(f"{path}: it is {layout}.\nConvert it to 16-bit mono.")
        if is_wav and rate not in (None, audio.samplerate):
            raise SetupError(f"{path}: it is at {audio.samplerate} Hz, but --rate says {rate}.")
        yield AudioFile(path, audio.samplerate if rate is None else rate, len(audio), audio)


def _open_wav(path: Path) -> soundfile.SoundFile:
    try:
        # From a name that ends in .raw, soundfile would conclude that there is no header.
        return soundfile.SoundFile(os.open(path, os.O_RDONLY))
    except soundfile.LibsndfileError as error:
        raise SetupError(f"{path}: not a WAV file that can be read: {error.error_string}") from None


def _open_headerless(path: Path, rate: int | None) -> soundfile.SoundFile:
    if rate is None:
        raise SetupError(f"{path}: it has no WAV header.\nGive its sampling rate with --rate.")
    if path.stat().st_size % 2:
        raise SetupError(f"{path}: its size is odd, so it is cut short or not 16-bit audio.")
    layout = {"format": "RAW", "subtype": "PCM_16", "endian": "LITTLE", "channels": 1}
    return soundfile.SoundFile(os.open(path, os.O_RDONLY), samplerate=1, **layout)
