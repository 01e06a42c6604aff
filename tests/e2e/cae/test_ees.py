"""Emotion-Enhanced Speech: each stand-in passes, and each seeded fault fails its check."""

import shutil

import numpy as np
import pytest

from tests.aim_example import Example, in_array, in_audio, in_bytes, in_json, noise_like


def each_feature(name, change):
    def spoil(features):
        for intonation in features["intonations"]:
            intonation[name] = change(intonation[name])

    return in_json("features.json", spoil)


def test_speech_feature_analyser_1(tmp_path):
    example = Example("ees.speech-feature-analyser-1", tmp_path)
    example.passes()
    example.fails("count", in_json("features.json", lambda f: f["intonations"].pop()), "9 features")
    example.fails("Res", each_feature("pitch", lambda hertz: hertz + 30), "Res is 15")
    example.fails("Res", each_feature("duration", lambda ms: ms / 1000))
    example.fails("Res", each_feature("intensity", lambda db: db + 40), "Res is 10 (below 10)")
    example.still_passes(each_feature("pitch", lambda hertz: hertz + 19))


def test_emotion_inserter_1(tmp_path):
    example = Example("ees.emotion-inserter-1", tmp_path)
    example.passes()

    def unchanged(out):
        shutil.copy(example.given(out, "speech.wav"), out / "utterance.wav")

    example.fails("Res", unchanged)
    example.fails("count", in_audio("utterance.wav", lambda speech: speech[: len(speech) // 2]))


def scrambled(features):
    """Out of order, and with pitch and duration swapped."""
    return features[np.random.RandomState(0).permutation(len(features)), ::-1]


@pytest.mark.parametrize(
    ("aim", "name"),
    [("speech-feature-analyser-2", "speech_features"), ("emotion-feature-producer", "features2")],
)
def test_an_aim_whose_features_are_passed_on(tmp_path, aim, name):
    example = Example(f"ees.{aim}", tmp_path, 1)
    assert example.passes().tests[0].scores["PESQ"] > 4
    example.fails("PESQ", in_array(f"{name}.npy", scrambled), "mean PESQ")
    example.fails("format", in_array(f"{name}.npy", lambda a: a.astype(object)), "pickled")
    example.fails("chain", in_bytes(f"{name}.npy", lambda _: b"[1]"), "exited with status 1")


def test_emotion_inserter_2(tmp_path):
    example = Example("ees.emotion-inserter-2", tmp_path, 1)
    example.passes()
    example.fails("PESQ", in_audio("utterance.wav", noise_like), "mean PESQ")
    example.fails("PESQ", in_audio("utterance.wav", np.zeros_like), "silent")
    example.fails("PESQ", in_audio("utterance.wav", lambda speech: 1e-9 * speech), "silent")
    trailing = in_audio(
        "utterance.wav", lambda a: np.concatenate([a, noise_like(a), noise_like(a)[:16000]])
    )
    example.fails("PESQ", trailing, "mean PESQ")


def test_partners_that_are_absent_broken_or_the_submitters_own(tmp_path):
    example = Example("ees.emotion-feature-producer", tmp_path, 1)
    whole = example.manifest.read_text()
    example.edit("aim/ees.py speech-feature-analyser-2", "aim/ees.py nothing")
    target = example.run()
    assert (target.verdict, "partner failed before" in target.cases[0].reason) == ("error", True)

    example.manifest.write_text(whole.replace("aim/ees.py emotion-inserter-2", "aim/typo.py"))
    target = example.run()
    assert (target.verdict, "fails on the record's control" in target.cases[0].reason) == (
        "error",
        True,
    )
    example.edit("control.features2", "# control.features2")
    assert example.run().verdict == "incomplete"

    example.manifest.write_text(whole.replace("[partners.emotion-i", "[own_partners.emotion-i"))
    target = example.run()
    assert target.verdict == "incomplete"
    assert target.cases[0].reason == "the manifest lacks partners.emotion-inserter-2"
    assert "only if the submitter's own partners" in example.run(own_partners=True).statement
