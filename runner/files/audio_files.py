"""Reading 16-bit mono audio from a WAV or a headerless file."""

from pathlib import Path

import numpy as np
import soundfile

from ctrun.metrics.arrays import Pcm
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MAX_AUDIO_BYTES = 2048 * MIB


def read_audio(path: Path, rate: int | None) -> tuple[Pcm, int]:
    try:
        if path.exists() and not (path.is_file() and path.stat().st_size <= MAX_AUDIO_BYTES):
            raise SetupError(f"{path}: not a file of at most {MAX_AUDIO_BYTES // MIB} MiB.")
        with path.open("rb") as file:
            is_wav = file.read(4) in (b"RIFF", b"RF64") or path.suffix.lower() == ".wav"
        return _read_wav(path, rate) if is_wav else _read_headerless(path, rate)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.") from None


def _read_wav(path: Path, rate: int | None) -> tuple[Pcm, int]:
    try:
        with soundfile.SoundFile(path) as wav:
            # Converting here could hide the very difference that the user is after.
            if (wav.channels, wav.subtype) != (1, "PCM_16"):
                layout = f"{wav.channels}-channel {wav.subtype}"
                raise SetupError(f"{path}: it is {layout}.\nConvert it to 16-bit mono.")
            if rate not in (None, wav.samplerate):
                raise SetupError(f"{path}: it is at {wav.samplerate} Hz, but --rate says {rate}.")
            return wav.read(dtype="int16"), wav.samplerate
    except soundfile.LibsndfileError as error:
        raise SetupError(f"{path}: not a WAV file that can be read: {error.error_string}") from None


def _read_headerless(path: Path, rate: int | None) -> tuple[Pcm, int]:
    if rate is None:
        raise SetupError(f"{path}: it has no WAV header.\nGive its sampling rate with --rate.")
    if path.stat().st_size % 2:
        raise SetupError(f"{path}: its size is odd, so it is cut short or not 16-bit audio.")
    return np.fromfile(path, "<i2"), rate
