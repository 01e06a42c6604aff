"""Enhanced Audioconference: each stand-in passes, and each seeded fault fails its check."""

import shutil
import uuid

import numpy as np
import soundfile

from ctrun.metrics.transform import analyse, synthesise
from ctrun.runner.suites.cae.stand_ins import kit
from tests.aim_example import Example, in_array, in_audio, in_json, noise_like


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


def check_transform_faults(example, name):
    example.passes()
    example.fails("RMSE", in_array(name, lambda a: a * 1.02), "The transform is taken to be")
    example.fails(
        "RMSE", in_array(name, with_value((40, 3), lambda a: 1.2 * a)), "block 40, channel 4"
    )
    example.fails("RMSE", in_array(name, with_value((0, 0), lambda a: a + 1e-6)), "in block 0")
    example.fails("RMSE", in_array(name, np.conj))
    example.fails("RMSE", in_array(name, lambda a: a[:, ::-1]))
    example.fails("format", in_array(name, lambda a: a[:-1]), "its shape is")
    example.fails("format", in_array(name, with_value((9, 0, 0), lambda _: np.nan)), "NaN")
    example.fails("format", in_array(name, np.real), "not complex")
    example.still_passes(in_array(name, lambda a: a.astype("c16") * 1.001 + 5e-8))


def test_analysis_transform(tmp_path):
    example = Example("eae.analysis-transform", tmp_path, 1)
    check_transform_faults(example, "transform.npy")
    window = np.sin(np.pi * np.arange(1024) / 1024)
    hann = in_array("transform.npy", lambda a: np.fft.rfft(np.fft.irfft(a) * window))
    example.fails("RMSE", hann)


def test_sound_field_description(tmp_path):
    check_transform_faults(Example("eae.sound-field-description", tmp_path, 1), "shd.npy")


def test_speech_detection_and_separation(tmp_path):
    example = Example("eae.speech-detection-and-separation", tmp_path)
    target = example.passes()
    limits = [{f.name[4:7]: f.limit for f in case.figures} for case in target.cases]
    assert [(each["SIR"], each["SDR"], each["SAR"]) for each in limits] == [(15, 6, 6), (10, 3, 3)]

    def raised(degrees):
        def spoil(out):
            shutil.copy(example.given(out, "scene.json", "expected"), out)
            shutil.copy(example.given(out, "speech.npy", "expected"), out)
            lift = lambda speech: {"ElevationDirection": speech["ElevationDirection"] + degrees}  # noqa: E731
            each_object("scene.json", lift)(out)

        return spoil

    def extra_object(scene):
        scene[7]["SpeechList"].append(scene[7]["SpeechList"][0] | {"ChannelID": 2})
        scene[7]["SpeechCount"] += 1

    def reordered(out):
        in_array("speech.npy", lambda a: a[:, ::-1])(out)
        fresh = lambda s: {"ChannelID": 3 - s["ChannelID"], "SpeechID": str(uuid.uuid4())}  # noqa: E731
        each_object("scene.json", fresh)(out)

    def leak(speech):
        levels = np.linalg.norm(speech, axis=(0, 2))[:, None]
        return speech + 10 ** (-8 / 20) * (speech / levels)[:, ::-1] * levels

    noisy = in_array(
        "speech.npy", lambda a: analyse(synthesise(a) + noise_like(synthesise(a)), 1024)
    )
    example.fails("objects", in_json("scene.json", extra_object), only="r1")
    example.fails("objects", in_array("speech.npy", lambda a: a[:, [0, 0]]), "2 objects", "r1")
    example.fails("blocks", in_array("speech.npy", lambda a: a[1:]), only="r1")
    example.fails("blocks", in_json("scene.json", list.pop), only="r1")
    example.fails("angle", raised(6), only="r2", alone=True)
    example.fails("SIR", in_array("speech.npy", leak), only="r2", alone=True)
    example.fails("SAR", noisy, only="r1")
    example.fails("SDR", in_array("speech.npy", np.zeros_like), "silent", "r1")
    example.fails("SIR", in_array("speech.npy", lambda a: a[:, ::-1]), only="r2")
    example.still_passes(raised(4))
    example.still_passes(reordered, "r2")


def test_noise_cancellation(tmp_path):
    example = Example("eae.noise-cancellation", tmp_path)
    assert [case.figures[0].limit for case in example.passes().cases] == [3, 2]

    def noise_left_in(out):
        shutil.copy(example.given(out, "speech.npy"), out / "denoised.npy")

    assert {case.reason[:4] for case in example.spoilt(noise_left_in).cases} == {"PESQ"}
    example.fails("blocks", in_array("denoised.npy", lambda a: a[:-1]), only="r1")


def test_synthesis_transform(tmp_path):
    example = Example("eae.synthesis-transform", tmp_path)
    example.passes()

    def as_integers(out):
        soundfile.write(out / "speech.wav", *kit.read_wav(out / "speech.wav"), "PCM_32")

    example.fails("RMSE", in_audio("speech.wav", lambda speech: 1.02 * speech))
    example.fails("RMSE", in_audio("speech.wav", with_value(-1, lambda a: a + 0.01)), "block 62")
    example.fails("RMSE", in_audio("speech.wav", lambda speech: speech[:, ::-1]), only="r2")
    example.fails("format", in_audio("speech.wav", lambda speech: speech[:-512]), "frames")
    example.fails("format", in_audio("speech.wav", with_value(5, lambda _: np.nan)), "NaN")
    example.fails("format", as_integers, "sample type")


def test_packager(tmp_path):
    example = Example("eae.packager", tmp_path)
    example.passes()
    turned = each_object("packed_scene.json", lambda speech: {"AzimuthDirection": 1})
    example.fails("scene", turned, alone=True)
    example.fails("RMSE", in_audio("audio.wav", lambda speech: speech[:, ::-1]), only="r2")
