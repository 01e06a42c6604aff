"""Records for Enhanced Audioconference Experience: talkers as plane waves, in a room."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import sph_harm_y

from ctrun.metrics.detection import unit_vector
from ctrun.metrics.transform import analyse, synthesise
from ctrun.runner.suites.cae.examples.draft import DraftRecord
from ctrun.runner.suites.cae.examples.speech import random_syllables
from ctrun.runner.suites.cae.stand_ins.eae import scene_of
from ctrun.runner.suites.cae.stand_ins.kit import Array, write_json, write_wav
from ctrun.runner.suites.cae.stand_ins.sphere import MICROPHONES, even_directions, plane_waves
from ctrun.runner.suites.cae.stand_ins.voice import RATE, speak

BLOCK_SIZE = 1024
ORDER = 3
_SAMPLES = 4 * RATE
_SILENT_START = 2 * BLOCK_SIZE
_REFLECTIONS = 12
_TAIL_DB = -22
_WHINE = 0.03
_WHINE_HZ = (450, 1230, 2770)


class _Room:
    def __init__(self, draft: DraftRecord) -> None:
        self._random, talkers = draft.random, 1 + draft.number % 3
        self.t60 = (0.3, 0.5, 0.8)[(draft.number + draft.number // 3) % 3]
        azimuths = (359 + np.cumsum([0, *self._random.randint(35, 120, talkers - 1)])) % 360
        self.angles = [(int(azimuth), self._random.randint(-20, 31)) for azimuth in azimuths]
        self.dry = np.zeros((talkers, _SAMPLES))
        for row in self.dry:
            speech = speak(random_syllables(self._random, 9))[: _SAMPLES - _SILENT_START]
            row[_SILENT_START : _SILENT_START + len(speech)] = speech

    @cached_property
    def audio(self) -> Array:
        size = _SAMPLES + RATE
        hertz, time = np.fft.rfftfreq(size, 1 / RATE), np.arange(RATE) / RATE
        sources = np.fft.rfft(self.dry, size)
        tails = self._random.normal(size=(_REFLECTIONS, RATE)) * 10 ** (-3 * time / self.t60)
        tails *= 10 ** (_TAIL_DB / 20) / np.linalg.norm(tails)
        arriving = np.concatenate([sources, np.fft.rfft(tails, size) * sources.sum(axis=0)])
        directions = np.array(
            [*(unit_vector(*each) for each in self.angles), *even_directions(_REFLECTIONS)]
        )
        recorded = np.einsum("fmd,df->mf", plane_waves(hertz, directions), arriving)
        audio = np.fft.irfft(recorded, size)[:, :_SAMPLES]
        audio[:, :_SILENT_START] = 0
        return audio.astype(np.float32).astype(float)

    def transform(self) -> Array:
        return analyse(self.audio, BLOCK_SIZE).astype("c8")

    def shd(self) -> Array:
        x, y, z = MICROPHONES.T
        polar, azimuth = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
        degrees = [(n, m) for n in range(ORDER + 1) for m in range(-n, n + 1)]
        harmonics = np.array([sph_harm_y(n, m, polar, azimuth) for n, m in degrees]).T
        return np.asarray(np.linalg.pinv(harmonics) @ self.transform(), "c8")

    def speech(self, whine: float = 0) -> Array:
        tones = np.sin(2 * np.pi * np.outer(_WHINE_HZ, np.arange(_SAMPLES) / RATE)).sum(axis=0)
        return analyse(self.dry + whine * tones, BLOCK_SIZE).astype("c8")


def eae_record(draft: DraftRecord) -> None:
    room = _Room(draft)
    draft.fields["t60"] = room.t60
    talkers = [
        {"SpeechID": draft.uuid(), "ChannelID": n, "AzimuthDirection": a, "ElevationDirection": e}
        for n, (a, e) in enumerate(room.angles, 1)
    ]
    scene = scene_of(talkers, len(room.speech()), 1000 * BLOCK_SIZE / 2 / RATE)
    writers: dict[str, Callable[[Path], object]] = {
        "transform.npy": lambda path: np.save(path, room.transform()),
        "shd.npy": lambda path: np.save(path, room.shd()),
        "speech.npy": lambda path: np.save(path, room.speech(_WHINE)),
        "denoised.npy": lambda path: np.save(path, room.speech()),
        "speech.wav": lambda path: write_wav(path, synthesise(room.speech()).T, RATE),
        "audio.wav": lambda path: write_wav(path, room.audio.T, RATE),
        "array_geometry.json": lambda path: write_json(path, _geometry()),
        "scene.json": lambda path: write_json(path, scene),
    }
    expected_as = {
        "speech.npy": "denoised.npy",
        "audio.wav": "speech.wav",
        "packed_scene.json": "scene.json",
    }
    for side, ports in draft.ports.items():
        for port, name in ports.items():
            writers[name if side == "inputs" else expected_as.get(name, name)](
                draft.path(side, port)
            )


def _geometry() -> dict[str, object]:
    microphones = [
        {"MicrophoneID": number, "xCoord": x, "yCoord": y, "zCoord": z, "directivity": 0}
        for number, (x, y, z) in enumerate(MICROPHONES.tolist(), 1)
    ]
    return {
        "ArrayType": 0,
        "ArrayScat": 1,
        "SamplingRate": 1,
        "SampleType": 3,
        "BlockSize": BLOCK_SIZE,
        "NumberOfMicrophones": len(microphones),
        "MicrophoneAttributes": microphones,
    }
