"""Records for Audio Recording Preservation: a tape with all 13 irregularities, and its video."""

import shutil
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ctrun.runner.suites.cae.examples.draft import DraftRecord
from ctrun.runner.suites.cae.formats.schemas import LABELS, RESTORABLE
from ctrun.runner.suites.cae.stand_ins.kit import Array, to_label, write_json, write_wav
from ctrun.runner.suites.cae.stand_ins.tape import (
    AUDIO_LABELS,
    BLIP_MS,
    CLIP_MS,
    FPS,
    STRIP,
    VIDEO_LABELS,
    misequalise,
)

RATE = 48000
_SECONDS = 20
_PER_MS = RATE // 1000
_FRAME_MS = 1000 // FPS
_OFFSETS = (400, -280, 0, 160, -520, 80)
_WIDTH, _HEIGHT = 160, 120
_MARKED_FRAMES = 3


class _Tape:
    def __init__(self, draft: DraftRecord) -> None:
        self._draft, random = draft, draft.random
        self.offset = _OFFSETS[draft.number % len(_OFFSETS)]
        order, jitter = random.permutation(len(LABELS)), random.randint(0, 10, len(LABELS))
        starts = 1200 + 1360 * order + 40 * jitter
        self.times: dict[str, int] = dict(zip(LABELS, starts.tolist(), strict=True))
        self._ids = {label: draft.uuid() for label in self.times}
        time = np.arange(_SECONDS * RATE)[:, None] / RATE
        hertz = np.maximum(np.fft.rfftfreq(len(time), 1 / RATE), 20)[:, None]
        white = np.fft.rfft(random.normal(size=(len(time), 2)), axis=0)
        pink = np.fft.irfft(white / hertz**0.5, axis=0)
        chirps = np.sin(2 * np.pi * (200 + 900 * (time % (1.7, 2.3))) * (time % (1.7, 2.3)))
        self.sound: Array = 0.05 * pink / pink.std() + 0.05 * chirps

    def add_blips(self) -> None:
        for label, hertz in AUDIO_LABELS.items():
            blip = 0.2 * np.sin(2 * np.pi * hertz * np.arange(BLIP_MS * _PER_MS) / RATE)
            self.part(self.times[label], self.times[label] + BLIP_MS)[:] += blip[:, None]

    def part(self, start_ms: int, end_ms: int) -> Array:
        return self.sound[start_ms * _PER_MS : end_ms * _PER_MS]

    @cached_property
    def frames(self) -> Array:
        cells = self._draft.random.randint(
            40, 200, (_SECONDS * FPS, _HEIGHT // STRIP, len(VIDEO_LABELS))
        )
        cells[:, 0] = 30
        for place, label in enumerate(VIDEO_LABELS):
            first = self.frame_of(label)
            cells[first : first + _MARKED_FRAMES, 0, place] = 230
        return np.asarray(cells.repeat(STRIP, 1).repeat(_WIDTH // len(VIDEO_LABELS), 2), np.uint8)

    def frame_of(self, label: str) -> int:
        return (self.times[label] - self.offset) // _FRAME_MS

    def write_video(self, path: Path) -> None:
        """Write the video. Its sound is a noisy copy of the tape, shifted by the offset."""
        from ctrun.runner.suites.cae.stand_ins.film import write_film

        sound = np.roll(self.sound[:, :1], -self.offset * _PER_MS, axis=0) / 2
        write_film(path, self.frames, sound + self._draft.random.normal(0, 0.01, sound.shape), RATE)

    def entry(self, label: str, typed: bool = False, **more: object) -> dict[str, Any]:
        return {
            "IrregularityID": self._ids[label],
            "TimeLabel": to_label(self.times[label]),
            "Source": "v" if label in VIDEO_LABELS else "a",
            **({"IrregularityType": label} if typed else {}),
            **more,
        }

    def write_entries(self, path: Path, entries: Iterable[dict[str, Any]]) -> None:
        write_json(path, {"Offset": self.offset, "Irregularities": list(entries)})

    def write_images(self, folder: Path, typed: bool) -> list[dict[str, Any]]:
        """Write the images, and return their entries. A file name does not show the label."""
        from ctrun.runner.suites.cae.stand_ins.film import write_image

        names = {label: f"{self._ids[label][:8]}.jpg" for label in VIDEO_LABELS}
        for label, name in names.items():
            write_image(folder / name, self.frames[self.frame_of(label)])
        return [
            self.entry(label, typed, ImageURI=f"{folder.name}/{names[label]}")
            for label in VIDEO_LABELS
        ]


def analyser_record(draft: DraftRecord) -> None:
    tape, has_audio = _Tape(draft), draft.has("inputs", "audio")
    tape.add_blips()
    tape.write_video(draft.path("inputs", "video"))
    if has_audio:
        write_wav(draft.path("inputs", "audio"), tape.sound, RATE, 24)
    own, others = (AUDIO_LABELS, VIDEO_LABELS) if has_audio else (VIDEO_LABELS, AUDIO_LABELS)
    offset = {} if has_audio else {"Offset": tape.offset}  # the Audio Analyser must find it
    given = {**offset, "Irregularities": [*map(tape.entry, others)]}
    write_json(draft.path("inputs", "irregularities"), given)
    tape.write_entries(draft.path("expected", "out1"), map(tape.entry, own))
    tape.write_entries(draft.path("expected", "out2"), map(tape.entry, LABELS))


def classifier_record(draft: DraftRecord) -> None:
    tape, from_audio = _Tape(draft), []
    tape.add_blips()
    for label in sorted(AUDIO_LABELS, key=tape.times.__getitem__):
        start = tape.times[label]
        clip = tape.part(start, start + CLIP_MS)
        write_wav(draft.path("inputs", "clips") / f"{start}.wav", clip, RATE, 24)
        from_audio.append(tape.entry(label, AudioFileURI=f"clips/{start}.wav"))
    tape.write_entries(draft.path("inputs", "audio_irregularities"), from_audio)
    from_video = tape.write_images(draft.path("inputs", "images"), typed=False)
    tape.write_entries(draft.path("inputs", "video_irregularities"), sorted(from_video, key=str))
    for port, labels in (("out1", RESTORABLE), ("out2", LABELS)):
        entries = (tape.entry(label, typed=True) for label in labels)
        tape.write_entries(draft.path("expected", port), entries)


def restoration_record(draft: DraftRecord) -> None:
    tape = _Tape(draft)
    entries, draft.fields["errors"] = _damage(tape, draft, "expected")
    tape.write_entries(draft.path("inputs", "irregularities"), entries)


def packager_record(draft: DraftRecord) -> None:
    from ctrun.runner.suites.cae.stand_ins.film import write_film

    tape = _Tape(draft)
    entries, _ = _damage(tape, draft, "inputs")
    given = {port: draft.path("inputs", port) for port in draft.ports["inputs"]}
    tape.write_video(given["video"])
    entries += tape.write_images(given["images"], typed=True)
    tape.write_entries(given["irregularities"], entries)
    access, master = (draft.path("expected", port) for port in draft.ports["expected"])
    shutil.copytree(given["restored"], access / "RestoredAudioFiles")
    shutil.copytree(given["images"], master / "IrregularityImages")
    shutil.make_archive(str(access / "IrregularityImages"), "zip", given["images"])
    shutil.copy(given["editing_list"], access / "EditingList.json")
    shutil.copy(given["audio"], master / "PreservationAudioFile.wav")
    for package in (access, master):
        shutil.copy(given["irregularities"], package / "IrregularityFile.json")
    frames = tape.frames[max(-tape.offset, 0) // _FRAME_MS :]
    sound = tape.part(max(tape.offset, 0), 1000 * _SECONDS)
    write_film(master / "PreservationAudioVisualFile.mp4", frames, sound, RATE)


def _damage(
    tape: _Tape, draft: DraftRecord, side: str
) -> tuple[list[dict[str, Any]], list[list[str]]]:
    """Write a damaged tape and its restoration. Every second record combines two errors."""
    labels, entries, listed = sorted(RESTORABLE, key=tape.times.__getitem__), [], []
    edits: list[dict[str, object]] = []
    edges = [*(tape.times[label] for label in labels), 1000 * _SECONDS]
    for label, (start, end) in zip(labels, pairwise(edges), strict=True):
        second = {"ssv": ["esv"], "esv": ["sb"]}.get(label, []) if draft.number % 2 else []
        errors: list[str] = [label, *second]
        speed = (3.75, 15)[draft.number // 2 % 2] if label == "ssv" else 7.5
        standard, rate = "IEC1" if "esv" in errors else "IEC2", round(RATE * speed / 7.5)
        properties = {
            "ReadingSpeedStandard": 7.5,
            "ReadingEqualisationStandard": "IEC2",
            "WritingSpeedStandard": speed,
            "WritingEqualisationStandard": standard,
        }
        section, name = tape.part(start, end), f"restored/{len(edits) + 1}.wav"
        write_wav(draft.path(side, "restored").parent / name, section, rate, 24)
        section[:] = misequalise(section, rate, properties, 1)[:: -1 if "sb" in errors else 1]
        more = {} if label == "sb" else {"IrregularityProperties": properties}
        entries.append(tape.entry(label, typed=True) | more)
        if "sb" in errors[1:]:
            entries.append(tape.entry(label, IrregularityID=draft.uuid(), IrregularityType="sb"))
        applied = {"AppliedSpeedStandard": speed, "AppliedEqualisationStandard": standard}
        edits.append(
            {
                "RestorationID": draft.uuid(),
                "RestoredAudioFileURI": name,
                "PreservationAudioFileStart": to_label(start),
                "PreservationAudioFileEnd": to_label(end),
                "ReadingBackwards": "sb" in errors,
                "AppliedSamplingFrequency": rate,
                **(applied if label != "sb" else {}),
            }
        )
        listed.append(errors)
    write_wav(draft.path("inputs", "audio"), tape.sound, RATE, 24)
    write_json(
        draft.path(side, "editing_list"), {"OriginalSamplingFrequency": RATE, "Restorations": edits}
    )
    return entries, listed
