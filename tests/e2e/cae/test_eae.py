"""Enhanced Audioconference: each stand-in passes, and each seeded fault fails its check."""

import shutil
import uuid

import numpy as np
import pytest
import soundfile

from ctrun.metrics.transform import analyse, synthesise
from ctrun.runner.suites.cae.stand_ins import kit
from tests.aim_example import in_array, in_audio, in_json, noise_like
from tests.e2e.cae.faults import Change, Fault, dataset_file, for_each, marks_for, using

SEPARATION, CANCELLATION = "eae.speech-detection-and-separation", "eae.noise-cancellation"


def with_value(index, value):
    def change(array):
        array[index] = value(array[index])
        return array

    return change


def each_object(name, change):
    def spoil(scene):
        for block in scene:
            for speech in block["SpeechList"]:
                speech.update(change(speech))

    return in_json(name, spoil)


def faults_of_transform(file):
    def fault(name, check, change, cause=""):
        return Fault(name, check, in_array(file, change), cause)

    return [
        fault("2 % too loud", "RMSE", lambda a: a * 1.02, "The transform is taken to be"),
        fault(
            "one loud block", "RMSE", with_value((40, 3), lambda a: 1.2 * a), "block 40, channel 4"
        ),
        fault(
            "sound in a silent block", "RMSE", with_value((0, 0), lambda a: a + 1e-6), "in block 0"
        ),
        fault("conjugated", "RMSE", np.conj),
        fault("channels reversed", "RMSE", lambda a: a[:, ::-1]),
        fault("one block too few", "format", lambda a: a[:-1], "its shape is"),
        fault("a NaN", "format", with_value((9, 0, 0), lambda _: np.nan), "NaN"),
        fault("not complex", "format", np.real, "not complex"),
    ]


def with_hann_window(transform):
    return np.fft.rfft(np.fft.irfft(transform) * np.sin(np.pi * np.arange(1024) / 1024))


def small_error(file):
    return Change("0.1 % too loud", in_array(file, lambda a: a.astype("c16") * 1.001 + 5e-8))


def separated(change):
    return in_array("speech.npy", change)


def raised(degrees):
    def lift(speech):
        return {"ElevationDirection": speech["ElevationDirection"] + degrees}

    def spoil(out):
        shutil.copy(dataset_file(out, "scene.json", "expected"), out)
        shutil.copy(dataset_file(out, "speech.npy", "expected"), out)
        each_object("scene.json", lift)(out)

    return spoil


def extra_object(scene):
    scene[7]["SpeechList"].append(scene[7]["SpeechList"][0] | {"ChannelID": 2})
    scene[7]["SpeechCount"] += 1


def reordered(out):
    def renumber(speech):
        return {"ChannelID": 3 - speech["ChannelID"], "SpeechID": str(uuid.uuid4())}

    separated(lambda a: a[:, ::-1])(out)
    each_object("scene.json", renumber)(out)


def leak(speech):
    levels = np.linalg.norm(speech, axis=(0, 2))[:, None]
    return speech + 10 ** (-8 / 20) * (speech / levels)[:, ::-1] * levels


def with_noise(speech):
    return analyse(synthesise(speech) + noise_like(synthesise(speech)), 1024)


def noise_left_in(out):
    shutil.copy(dataset_file(out, "speech.npy"), out / "denoised.npy")


def synthesised(change):
    return in_audio("speech.wav", change)


def as_integers(out):
    soundfile.write(out / "speech.wav", *kit.read_wav(out / "speech.wav"), "PCM_32")


FAULTS = {
    "eae.analysis-transform": [
        *faults_of_transform("transform.npy"),
        Fault("a Hann window", "RMSE", in_array("transform.npy", with_hann_window)),
    ],
    "eae.sound-field-description": faults_of_transform("shd.npy"),
    SEPARATION: [
        Fault(
            "an extra object in the scene",
            "objects",
            in_json("scene.json", extra_object),
            only="r1",
        ),
        Fault("an extra signal", "objects", separated(lambda a: a[:, [0, 0]]), "2 objects", "r1"),
        Fault("speech one block short", "blocks", separated(lambda a: a[1:]), only="r1"),
        Fault("scene one block short", "blocks", in_json("scene.json", list.pop), only="r1"),
        Fault("6 degrees off", "angle", raised(6), only="r2", alone=True),
        Fault("the other talker leaks in", "SIR", separated(leak), only="r2", alone=True),
        Fault("added noise", "SAR", separated(with_noise), only="r1"),
        Fault("silence", "SDR", separated(np.zeros_like), "silent", "r1"),
        Fault("talkers swapped", "SIR", separated(lambda a: a[:, ::-1]), only="r2"),
    ],
    CANCELLATION: [
        Fault("noise left in a dry room", "PESQ", noise_left_in, only="r1", alone=True),
        Fault("noise left in a reverberant room", "PESQ", noise_left_in, only="r2", alone=True),
        Fault("one block too few", "blocks", in_array("denoised.npy", lambda a: a[:-1]), only="r1"),
    ],
    "eae.synthesis-transform": [
        Fault("2 % too loud", "RMSE", synthesised(lambda speech: 1.02 * speech)),
        Fault(
            "a wrong last sample",
            "RMSE",
            synthesised(with_value(-1, lambda a: a + 0.01)),
            "block 62",
        ),
        Fault("channels reversed", "RMSE", synthesised(lambda speech: speech[:, ::-1]), only="r2"),
        Fault("cut short", "format", synthesised(lambda speech: speech[:-512]), "frames"),
        Fault("a NaN", "format", synthesised(with_value(5, lambda _: np.nan)), "NaN"),
        Fault("integer samples", "format", as_integers, "sample type"),
    ],
    "eae.packager": [
        Fault(
            "another scene",
            "scene",
            each_object("packed_scene.json", lambda _: {"AzimuthDirection": 1}),
            alone=True,
        ),
        Fault("channels reversed", "RMSE", in_audio("audio.wav", lambda a: a[:, ::-1]), only="r2"),
    ],
}
ALLOWED = {
    "eae.analysis-transform": [small_error("transform.npy")],
    "eae.sound-field-description": [small_error("shd.npy")],
    SEPARATION: [Change("4 degrees off", raised(4)), Change("renumbered", reordered, "r2")],
}


@for_each("fault", FAULTS)
def test_a_seeded_fault_fails(example, fault):
    fault.assert_caught_in(example)


@for_each("change", ALLOWED)
def test_an_allowed_change_passes(example, change):
    example.still_passes(change.apply, change.only)


@using(SEPARATION)
def test_the_limits_of_separation_depend_on_the_room(example):
    limits = [{f.name[4:7]: f.limit for f in case.figures} for case in example.result.cases]
    assert [(each["SIR"], each["SDR"], each["SAR"]) for each in limits] == [(15, 6, 6), (10, 3, 3)]


@using(CANCELLATION)
def test_the_limit_of_pesq_depends_on_the_room(example):
    assert [case.figures[0].limit for case in example.result.cases] == [3, 2]


@pytest.mark.parametrize(
    ("example", "name", "check"),
    [
        pytest.param(aim, name, check, marks=marks_for(aim))
        for aim, name, check in ((CANCELLATION, "denoised", "PESQ"), (SEPARATION, "speech", "SDR"))
    ],
    indirect=["example"],
)
def test_speech_that_nobody_can_hear_gets_a_warning(example, name, check):
    example.warns(check, in_array(f"{name}.npy", lambda a: a / 1000), "dB below the expected", "r1")
