"""Examples, not real AIMs: Speech Restoration for a toy voice."""

from pathlib import Path

import numpy as np

from ctrun.runner.suites.cae.stand_ins import kit
from ctrun.runner.suites.cae.stand_ins.voice import RATE, measure, say, split


def speech_model_creation(segments: Path, model: Path) -> None:
    """Estimate the pitch and the formant scale from the letter a, which starts each segment."""
    vowels = [split(kit.read_wav(path)[0][:, 0])[0] for path in kit.numbered(segments)]
    pitch = float(np.median([measure(sound).pitch for sound in vowels]))

    def error(scale: float) -> float:
        sounds = [split(say("a", pitch, scale))[0], *vowels]
        guess, *spectra = (np.abs(np.fft.rfft(sound, 4096)) for sound in sounds)
        return float(np.sum((np.array(spectra) - guess) ** 2))

    kit.write_json(
        model, {"pitch": pitch, "scale": min((n / 50 for n in range(40, 61)), key=error)}
    )


def speech_synthesiser(texts: Path, model: Path, speech: Path) -> None:
    for number, text in enumerate(kit.read_json(texts), 1):
        kit.write_wav(speech / f"{number}.wav", say(text, **kit.read_json(model)), RATE)


def assembler(damaged: Path, damaged_list: Path, speech: Path, restored: Path) -> None:
    (signal, rate), pieces, done = kit.read_wav(damaged), [], 0
    sections = kit.read_json(damaged_list)["DamagedSections"]
    for section, clip in zip(sections, kit.numbered(speech), strict=True):
        start = kit.from_label(section["SegmentStart"]) * rate // 1000
        pieces += [signal[done:start], kit.read_wav(clip)[0]]
        done = kit.from_label(section["SegmentEnd"]) * rate // 1000
    kit.write_wav(restored, np.concatenate([*pieces, signal[done:]]), rate)


if __name__ == "__main__":
    kit.serve(globals())
