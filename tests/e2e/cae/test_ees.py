"""Emotion-Enhanced Speech: each stand-in passes, and each seeded fault fails its check."""

import shutil

import numpy as np

from ctrun.runner.api import read_record
from tests.aim_example import in_array, in_audio, in_bytes, in_json, noise_like
from tests.e2e.cae.faults import Fault, dataset_file, for_each, using

ANALYSER, PRODUCER = "ees.speech-feature-analyser-1", "ees.emotion-feature-producer"


def each_feature(name, change):
    def spoil(features):
        for intonation in features["intonations"]:
            intonation[name] = change(intonation[name])

    return in_json("features.json", spoil)


def unchanged(out):
    shutil.copy(dataset_file(out, "speech.wav"), out / "utterance.wav")


def scrambled(features):
    """Out of order, and with pitch and duration swapped."""
    return features[np.random.RandomState(0).permutation(len(features)), ::-1]


def noise_after(speech):
    return np.concatenate([speech, noise_like(speech), noise_like(speech)[:16000]])


def faults_of_features(name):
    return [
        Fault("scrambled", "PESQ", in_array(name, scrambled), "mean PESQ"),
        Fault("pickled", "format", in_array(name, lambda a: a.astype(object)), "pickled"),
        Fault(
            "a partner cannot read it",
            "chain",
            in_bytes(name, lambda _: b"[1]"),
            "exited with status 1",
        ),
    ]


def utterance(change):
    return in_audio("utterance.wav", change)


FAULTS = {
    ANALYSER: [
        Fault(
            "one feature too few",
            "count",
            in_json("features.json", lambda f: f["intonations"].pop()),
            "9 features",
        ),
        Fault(
            "pitch 30 Hz high", "Res", each_feature("pitch", lambda hertz: hertz + 30), "Res is 15"
        ),
        Fault("durations in seconds", "Res", each_feature("duration", lambda ms: ms / 1000)),
        Fault(
            "Res at the limit",
            "Res",
            each_feature("intensity", lambda db: db + 40),
            "Res is 10 (below 10)",
        ),
    ],
    "ees.emotion-inserter-1": [
        Fault("no emotion added", "Res", unchanged),
        Fault("half the speech", "count", utterance(lambda speech: speech[: len(speech) // 2])),
    ],
    "ees.speech-feature-analyser-2": faults_of_features("speech_features.npy"),
    PRODUCER: faults_of_features("features2.npy"),
    "ees.emotion-inserter-2": [
        Fault("noise", "PESQ", utterance(noise_like), "mean PESQ"),
        Fault("silence", "PESQ", utterance(np.zeros_like), "silent"),
        Fault("too quiet for 16 bits", "PESQ", utterance(lambda speech: 1e-9 * speech), "silent"),
        Fault("40 dB too soft", "PESQ", utterance(lambda a: a / 100), "40 dB below", strict=True),
        Fault("noise after the speech", "PESQ", utterance(noise_after), "mean PESQ"),
    ],
}


@for_each("fault", FAULTS)
def test_a_seeded_fault_fails(example, fault):
    fault.assert_caught_in(example)


@using(ANALYSER)
def test_res_just_below_the_limit_passes(example):
    example.still_passes(each_feature("pitch", lambda hertz: hertz + 19))


@using(PRODUCER)
def test_the_chain_of_stand_ins_scores_high(example):
    assert example.result.tests[0].scores["PESQ"] > 4


@using(PRODUCER)
def test_a_broken_partner_before_the_aim_is_an_error(own_example):
    own_example.edit("aim/ees.py speech-feature-analyser-2", "aim/ees.py nothing")
    target = own_example.run()
    assert target.verdict == "error"
    assert "partner failed before" in target.cases[0].reason


@using(PRODUCER)
def test_a_broken_partner_after_the_aim_is_an_error(own_example):
    own_example.edit("aim/ees.py emotion-inserter-2", "aim/typo.py")
    target = own_example.run()
    assert target.verdict == "error"
    assert "fails on the record's control" in target.cases[0].reason


@using(PRODUCER)
def test_a_broken_partner_with_no_control_is_incomplete(own_example):
    own_example.edit("aim/ees.py emotion-inserter-2", "aim/typo.py")
    own_example.edit("control.features2", "# control.features2")
    assert own_example.run().verdict == "incomplete"


@using(PRODUCER)
def test_the_submitters_own_partner_counts_only_when_asked_for(own_example):
    own_example.edit("[partners.emotion-i", "[own_partners.emotion-i")
    target = own_example.run()
    assert target.verdict == "incomplete"
    assert target.cases[0].reason == "the manifest lacks partners.emotion-inserter-2"
    assert "only if the submitter's own partners" in own_example.run(own_partners=True).statement


@using(ANALYSER)
def test_a_known_failure_does_not_hide_that_the_mean_was_not_judged(example):
    def against_the_baseline(hertz):
        def spoil(out):
            each_feature("pitch", lambda pitch: pitch + hertz)(out)
            if out.name == "r1":
                (out / "features.json").unlink()

        example.spoilt(spoil, baseline=example.folder / "accepted.json" if hertz else None)
        return read_record(example.folder / "again")

    (example.folder / "accepted.json").write_bytes(against_the_baseline(0).as_json())
    record = against_the_baseline(100)
    assert record.exit_code == 4
    assert "1 other case has changed" in record.baseline.targets["local"][-1].text
