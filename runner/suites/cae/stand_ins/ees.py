"""Examples, not real AIMs: Emotion-Enhanced Speech for a toy voice."""

from pathlib import Path

import numpy as np

from ctrun.runner.suites.cae.stand_ins import kit
from ctrun.runner.suites.cae.stand_ins.voice import RATE, Syllable, measure, speak, split

EMOTIONS = {"FEAR": (40, 2, -40), "SADNESS": (-15, -4, 60), "ANGER": (20, 5, -20)}
"""What each emotion adds to the pitch, the intensity and the duration."""


def _syllables(speech: Path) -> list[Syllable]:
    return [measure(sound) for sound in split(kit.read_wav(speech)[0][:, 0])]


def _respeak(speech: Path, wanted: list[Syllable], utterance: Path) -> None:
    """Speak the wanted syllables, but no more than the input has."""
    kit.write_wav(utterance, speak(wanted[: len(_syllables(speech))]), RATE)


def speech_feature_analyser_1(utterance: Path, features: Path) -> None:
    intonations = [syllable._asdict() for syllable in _syllables(utterance)]
    kit.write_json(features, {"intonations": intonations, "unit": "syllable"})


def emotion_inserter_1(speech: Path, features: Path, utterance: Path) -> None:
    _respeak(
        speech, [Syllable(**each) for each in kit.read_json(features)["intonations"]], utterance
    )


def speech_feature_analyser_2(speech: Path, speech_features: Path) -> None:
    np.save(speech_features, np.array(_syllables(speech), float))


def emotion_feature_producer(speech_features: Path, emotions: Path, features2: Path) -> None:
    changes = [EMOTIONS[emotion["EmotionType"].upper()] for emotion in kit.read_json(emotions)]
    np.save(features2, np.load(speech_features) + np.sum(changes, axis=0))


def emotion_inserter_2(speech: Path, features2: Path, utterance: Path) -> None:
    _respeak(speech, [Syllable(*row) for row in np.load(features2)], utterance)


if __name__ == "__main__":
    kit.serve(globals())
