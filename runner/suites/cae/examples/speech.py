"""Records for Emotion-Enhanced Speech and Speech Restoration, in the toy voice."""

from itertools import pairwise

import numpy as np

from ctrun.runner.suites.cae.examples.draft import DraftRecord
from ctrun.runner.suites.cae.stand_ins.ees import EMOTIONS
from ctrun.runner.suites.cae.stand_ins.kit import Array, to_label, write_json, write_wav
from ctrun.runner.suites.cae.stand_ins.voice import RATE, Syllable, say, speak

_WORDS = ("restore", "archive", "magnetic", "oxide", "capstan", "leader", "splicing", "takeup")


def random_syllables(random: np.random.RandomState, count: int) -> list[Syllable]:
    return [
        Syllable(random.randint(110, 200), random.randint(-28, -21), 10 * random.randint(19, 35))
        for _ in range(count)
    ]


def ees_record(draft: DraftRecord) -> None:
    neutral = random_syllables(draft.random, 10)
    emotion = list(EMOTIONS)[draft.number % len(EMOTIONS)]
    emotional = [Syllable(*np.add(syllable, EMOTIONS[emotion]).tolist()) for syllable in neutral]
    features = {"intonations": [syllable._asdict() for syllable in emotional], "unit": "syllable"}
    for side in draft.ports:
        for port, syllables in (("speech", neutral), ("utterance", emotional)):
            if draft.has(side, port):
                write_wav(draft.path(side, port), speak(syllables), RATE)
        for port, syllables in (("speech_features", neutral), ("features2", emotional)):
            if draft.has(side, port):
                np.save(draft.path(side, port), np.array(syllables, float))
        if draft.has(side, "features"):
            write_json(draft.path(side, "features"), features)
    if draft.has("inputs", "emotions"):
        emotions = [{"EmotionType": emotion, "EmotionDegree": "high"}]
        write_json(draft.path("inputs", "emotions"), emotions)


def srs_record(draft: DraftRecord) -> None:
    random = draft.random
    model = {"pitch": float(random.randint(105, 190)), "scale": random.randint(43, 58) / 50}
    texts = [_WORDS[index] for index in random.permutation(len(_WORDS))[:2]]
    if draft.has("inputs", "damaged"):
        _damage(draft, say(" ".join(texts), **model))
        return
    write_json(draft.path("inputs", "texts"), texts)
    draft.fields["aligned"] = True
    for number, text in enumerate(texts, 1):
        write_wav(draft.path("expected", "speech") / f"{number}.wav", say(text, **model), RATE)
        if draft.has("inputs", "segments"):
            segment = say("a" + "bcde"[: 2 * number], **model)
            write_wav(draft.path("inputs", "segments") / f"{number}.wav", segment, RATE)
    write_json(draft.path("inputs" if draft.has("inputs", "model") else "control", "model"), model)


def _damage(draft: DraftRecord, clean: Array) -> None:
    """Write damaged speech, and the clips that repair it. Every third record has no damage."""
    count, damaged, sections = (2, 3, 0)[draft.number % 3], clean.copy(), []
    edges = np.linspace(0, 1000 * len(clean) // RATE, 2 * count + 2).astype(int).tolist()
    draft.path("inputs", "speech").mkdir()
    for number, (start, end) in enumerate(list(pairwise(edges))[1::2], 1):
        part = slice(start * RATE // 1000, end * RATE // 1000)
        write_wav(draft.path("inputs", "speech") / f"{number}.wav", clean[part], RATE)
        damaged[part] = draft.random.normal(0, 0.2, len(clean[part]))
        sections.append({"SegmentStart": to_label(start), "SegmentEnd": to_label(end)})
    write_wav(draft.path("inputs", "damaged"), damaged, RATE)
    write_json(draft.path("inputs", "damaged_list"), {"DamagedSections": sections})
