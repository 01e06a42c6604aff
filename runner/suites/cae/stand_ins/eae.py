"""Examples, not real AIMs: Enhanced Audioconference Experience for plane waves on one array."""

import uuid
from pathlib import Path
from typing import Any

import numpy as np

from ctrun.runner.suites.cae.stand_ins import kit
from ctrun.runner.suites.cae.stand_ins.kit import Array
from ctrun.runner.suites.cae.stand_ins.sphere import (
    MICROPHONES,
    even_directions,
    harmonics_fit,
    plane_waves,
)

_DIRECTIONS = 6000
_MAX_TALKERS = 4
_UNEXPLAINED = 0.04  # this share of the energy counts as reverberation


def _window(size: int) -> Array:
    return np.sin(np.pi * np.arange(size) / size)


def analysis_transform(audio: Path, transform: Path, convention: Path) -> None:
    size, signal = kit.read_json(convention)["BlockSize"], kit.read_wav(audio)[0]
    hop, window = size // 2, _window(size)
    padded = np.pad(signal, [(hop, size), (0, 0)]).T
    starts = range(0, len(signal) + hop, hop)
    blocks = [padded[:, at : at + size] * window for at in starts]
    np.save(transform, np.fft.rfft(blocks).astype("c8"))


def sound_field_description(
    transform: Path, array_geometry: Path, shd: Path, convention: Path
) -> None:
    microphones = kit.read_json(array_geometry)["MicrophoneAttributes"]
    positions = np.array([[each[f"{axis}Coord"] for axis in "xyz"] for each in microphones])
    fit = harmonics_fit(positions, kit.read_json(convention)["Order"])
    np.save(shd, (fit @ np.load(transform)).astype("c8"))


def speech_detection_and_separation(shd: Path, speech: Path, scene: Path, convention: Path) -> None:
    settings, field = kit.read_json(convention), np.load(shd).transpose(2, 1, 0)
    hertz = np.fft.rfftfreq(settings["BlockSize"], 1 / settings["SamplingRate"])
    fit = harmonics_fit(MICROPHONES, settings["Order"])
    directions = _find_talkers(field, hertz, fit)
    unmixing = np.linalg.pinv(fit @ plane_waves(hertz, directions), 1e-3)
    np.save(speech, (unmixing @ field).transpose(2, 1, 0).astype("c8"))
    talkers = [
        {
            "SpeechID": str(uuid.uuid4()),
            "ChannelID": channel,
            "AzimuthDirection": float(np.degrees(np.arctan2(y, x)) % 360),
            "ElevationDirection": float(np.degrees(np.arcsin(z))),
        }
        for channel, (x, y, z) in enumerate(directions, 1)
    ]
    hop_ms = 1000 * settings["Hop"] / settings["SamplingRate"]
    kit.write_json(scene, scene_of(talkers, field.shape[2], hop_ms))


def scene_of(talkers: list[dict[str, Any]], blocks: int, hop_ms: float) -> list[dict[str, Any]]:
    return [
        {
            "BlockIndex": index,
            "BlockStart": round(index * hop_ms),
            "BlockEnd": round((index + 2) * hop_ms),
            "SpeechCount": len(talkers),
            "SpeechList": talkers,
        }
        for index in range(blocks)
    ]


def _find_talkers(field: Array, hertz: Array, fit: Array) -> Array:
    """Add the plane wave that explains most of the remaining energy, until little remains."""
    bins = np.flatnonzero((hertz > 1500) & (hertz < 3200))[::5]
    covariance = field[bins] @ field[bins].conj().transpose(0, 2, 1)
    covariance /= np.trace(covariance, axis1=1, axis2=2)[:, None, None]
    grid = even_directions(_DIRECTIONS)
    waves = fit @ plane_waves(hertz[bins], grid)

    def best_besides(others: list[int]) -> tuple[int, float]:
        known = waves[:, :, others]
        aside = np.eye(len(fit)) - (known @ np.linalg.pinv(known) if others else 0)
        rest, left = aside @ waves, aside @ covariance @ aside
        power = np.sum(rest.conj() * (left @ rest), axis=1).real
        explained = np.mean(power / (np.sum(np.abs(rest) ** 2, axis=1) + 1e-3), axis=0)
        total = np.trace(left, axis1=1, axis2=2).real.mean()
        return int(explained.argmax()), float(total - explained.max())

    found: list[int] = []
    unexplained = 1.0
    while unexplained > _UNEXPLAINED and len(found) < _MAX_TALKERS:
        found.append(best_besides(found)[0])
        for _ in range(2 * len(found) - 1):
            better, unexplained = best_besides(found[1:])
            found = [*found[1:], better]
    return grid[found]


def noise_cancellation(shd: Path, speech: Path, scene: Path, denoised: Path) -> None:
    """Subtract steady noise. This needs neither the sound field nor the scene."""
    noisy = np.load(speech)
    power = np.abs(noisy) ** 2
    noise = np.quantile(power, 0.3, axis=0)
    np.save(denoised, (noisy * np.maximum(1 - 4 * noise / (power + 1e-20), 0)).astype("c8"))


def synthesis_transform(denoised: Path, speech: Path, convention: Path) -> None:
    settings, blocks = kit.read_json(convention), np.fft.irfft(np.load(denoised))
    size, hop = settings["BlockSize"], settings["Hop"]
    signal = np.zeros((blocks.shape[1], (len(blocks) + 1) * hop))
    for index, block in enumerate(blocks):
        signal[:, index * hop : index * hop + size] += block * _window(size)
    kit.write_wav(speech, signal[:, hop:-hop].T, settings["SamplingRate"])


def packager(
    speech: Path, array_geometry: Path, scene: Path, audio: Path, packed_scene: Path
) -> None:
    kit.write_wav(audio, *kit.read_wav(speech))
    kit.write_json(packed_scene, kit.read_json(scene))


if __name__ == "__main__":
    kit.serve(globals())
