"""Examples, not real AIMs: the analysers, classifier and packager of a toy tape."""

import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from ctrun.runner.suites.cae.stand_ins import film, kit
from ctrun.runner.suites.cae.stand_ins.kit import Array
from ctrun.runner.suites.cae.stand_ins.tape import (
    AUDIO_LABELS,
    BLIP_MS,
    CLIP_MS,
    FPS,
    STRIP,
    VIDEO_LABELS,
)

_STEP_MS = 10
_LOUD_BLIP = 0.05
Entry = dict[str, Any]


def _entry(milliseconds: int, source: str) -> Entry:
    label = kit.to_label(milliseconds)
    return {"IrregularityID": str(uuid.uuid4()), "TimeLabel": label, "Source": source}


def _onsets(present: Array) -> list[int]:
    return [int(index) for index in np.flatnonzero(np.diff(present.astype(int), prepend=0) > 0)]


def _blips(sound: Array, rate: int) -> Array:
    """Return the amplitude of each label's tone, in steps of time."""
    step = rate * _STEP_MS // 1000
    steps = sound[: len(sound) // step * step, 0].reshape(-1, step)
    tones = np.exp(2j * np.pi * np.outer(np.arange(step) / rate, list(AUDIO_LABELS.values())))
    return np.asarray(np.abs(steps @ tones) * 2 / step)


def _squares(frame: Array) -> Array:
    """Return the brightness of each square in the top strip."""
    return np.asarray(frame[:STRIP].reshape(STRIP, len(VIDEO_LABELS), -1).mean(axis=(0, 2)))


def audio_analyser(
    audio: Path, video: Path, irregularities: Path, out1: Path, out2: Path, clips: Path
) -> None:
    (tape, rate), camera = kit.read_wav(audio), film.read_sound(video)
    size = 1 << (len(tape) + len(camera)).bit_length()
    correlation = np.fft.irfft(np.fft.rfft(tape[:, 0], size) * np.fft.rfft(camera, size).conj())
    offset = round(((int(correlation.argmax()) + size // 2) % size - size // 2) * 1000 / rate)
    own = [
        _entry(_STEP_MS * at, "a") for at in _onsets(_blips(tape, rate).max(axis=1) > _LOUD_BLIP)
    ]
    kit.write_json(out1, {"Offset": offset, "Irregularities": own})
    both = [*own, *kit.read_json(irregularities)["Irregularities"]]
    for number, entry in enumerate(both):
        start = kit.from_label(entry["TimeLabel"]) * rate // 1000
        kit.write_wav(
            clips / f"{number}.wav", tape[start : start + CLIP_MS * rate // 1000], rate, 24
        )
        entry["AudioFileURI"] = f"{clips.name}/{number}.wav"
    kit.write_json(out2, {"Offset": offset, "Irregularities": both})


def video_analyser(video: Path, irregularities: Path, out1: Path, out2: Path, images: Path) -> None:
    frames, given = film.read_frames(video), kit.read_json(irregularities)
    offset, marked = given["Offset"], np.array([_squares(frame).max() > 128 for frame in frames])
    own = [_entry(index * 1000 // FPS + offset, "v") for index in _onsets(marked)]
    kit.write_json(out1, {"Offset": offset, "Irregularities": own})
    both = [*own, *given["Irregularities"]]
    for number, entry in enumerate(both):
        index = round((kit.from_label(entry["TimeLabel"]) - offset) * FPS / 1000)
        film.write_image(images / f"{number}.jpg", frames[index])
        entry["ImageURI"] = f"{images.name}/{number}.jpg"
    kit.write_json(out2, {"Offset": offset, "Irregularities": both})


def tape_irregularity_classifier(
    audio_irregularities: Path,
    clips: Path,
    video_irregularities: Path,
    images: Path,
    out1: Path,
    out2: Path,
    kept_images: Path,
) -> None:
    from_audio, from_video = (
        kit.read_json(path) for path in (audio_irregularities, video_irregularities)
    )
    for entry in from_audio["Irregularities"]:
        blips = _blips(*kit.read_wav(clips / Path(entry.pop("AudioFileURI")).name))
        entry["IrregularityType"] = list(AUDIO_LABELS)[
            blips[: BLIP_MS // _STEP_MS].sum(axis=0).argmax()
        ]
    for entry in from_video["Irregularities"]:
        image = images / Path(entry["ImageURI"]).name
        entry["IrregularityType"] = VIDEO_LABELS[_squares(film.read_image(image)).argmax()]
        entry["ImageURI"] = f"{kept_images.name}/{image.name}"
        shutil.copy(image, kept_images)
    both = [*from_audio["Irregularities"], *from_video["Irregularities"]]
    restorable = [entry for entry in both if entry["IrregularityType"] in ("ssv", "esv", "sb")]
    kit.write_json(out1, {"Offset": from_audio["Offset"], "Irregularities": restorable})
    kit.write_json(out2, {"Offset": from_audio["Offset"], "Irregularities": both})


def packager(
    audio: Path,
    video: Path,
    restored: Path,
    editing_list: Path,
    irregularities: Path,
    images: Path,
    access_copy: Path,
    preservation_master: Path,
) -> None:
    shutil.copytree(restored, access_copy / "RestoredAudioFiles")
    shutil.copy(editing_list, access_copy / "EditingList.json")
    shutil.copy(audio, preservation_master / "PreservationAudioFile.wav")
    for package in (access_copy, preservation_master):
        shutil.copy(irregularities, package / "IrregularityFile.json")
        shutil.make_archive(str(package / "IrregularityImages"), "zip", images)
    (tape, rate), offset = kit.read_wav(audio), kit.read_json(irregularities)["Offset"]
    film.write_film(
        preservation_master / "PreservationAudioVisualFile.mp4",
        film.read_frames(video)[max(-offset, 0) * FPS // 1000 :],
        tape[max(offset, 0) * rate // 1000 :],
        rate,
    )


if __name__ == "__main__":
    kit.serve(globals())
