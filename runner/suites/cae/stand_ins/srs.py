"""Examples, not real AIMs: Speech Restoration for a toy voice."""

from pathlib import Path

import numpy as np

from ctrun.runner.suites.cae.stand_ins.kit import (
    from_label,
    numbered,
    read_json,
    read_wav,
    serve,
    write_json,
    write_wav,
)
from ctrun.runner.suites.cae.stand_ins.voice import RATE, measure, say, split


def speech_model_creation(segments: Path, model: Path) -> None:
    """Each segment starts with the letter a."""
    heard = [split(read_wav(path)[0][:, 0])[0] for path in numbered(segments)]
    pitch = float(np.median([measure(sound).pitch for sound in heard]))

    def misfit(scale: float) -> float:
        sounds = [split(say("a", pitch, scale))[0], *heard]
        guess, *spectra = (np.abs(np.fft.rfft(sound, 4096)) for sound in sounds)
        return float(np.sum((np.array(spectra) - guess) ** 2))

    write_json(model, {"pitch": pitch, "scale": min((n / 50 for n in range(40, 61)), key=misfit)})


def speech_synthesiser(texts: Path, model: Path, speech: Path) -> None:
    for number, text in enumerate(read_json(texts), 1):
        write_wav(speech / f"{number}.wav", say(text, **read_json(model)), RATE)


def assembler(damaged: Path, damaged_list: Path, speech: Path, restored: Path) -> None:
    (signal, rate), pieces, done = read_wav(damaged), [], 0
    for section, clip in zip(
        read_json(damaged_list)["DamagedSections"], numbered(speech), strict=True
    ):
        pieces += [
            signal[done : from_label(section["SegmentStart"]) * rate // 1000],
            read_wav(clip)[0],
        ]
        done = from_label(section["SegmentEnd"]) * rate // 1000
    write_wav(restored, np.concatenate([*pieces, signal[done:]]), rate)


if __name__ == "__main__":
    serve(speech_model_creation, speech_synthesiser, assembler)
