"""Audio Recording Preservation: each stand-in passes, and each seeded fault fails its check."""

import shutil
import uuid
import zipfile
from dataclasses import replace

import av
import numpy as np
import pytest
import soundfile
from PIL import Image

from ctrun.runner.suites.cae.judges import restoration
from ctrun.runner.suites.cae.judges.catalogue import TESTS
from ctrun.runner.suites.cae.stand_ins import film, kit
from tests.aim_example import document, in_audio, in_bytes, in_json, noise_like
from tests.e2e.cae.faults import Change, Fault, dataset_file, for_each, using

AUDIO, CLASSIFIER = "arp.audio-analyser", "arp.tape-irregularity-classifier"
VIDEO = "preservation_master/PreservationAudioVisualFile.mp4"
OUTSIDE = ("../r2/clips/0.wav", "/etc/passwd", "file:///x", "%2e%2e/x", "https://x.invalid/")


def entries(name, change):
    return in_json(name, lambda file: file.update(Irregularities=change(file["Irregularities"])))


def offset(change):
    return in_json("out2.json", lambda file: file.update(Offset=change(file["Offset"])))


def swap_uris(field):
    def swap(found):
        found[0][field], found[1][field] = found[1][field], found[0][field]
        return found

    return entries("out2.json", swap)


def as_png(folder):
    def spoil(out):
        path = next((out / folder).iterdir())
        Image.open(path).save(path, "PNG")

    return spoil


def as_mpai_writes_it(out):
    with document(out / "out2.json") as file:
        del file["Offset"]
        for entry in file["Irregularities"]:
            entry["AudioBlockURI"] = f"./out/{entry.pop('AudioFileURI')}"
            entry |= {"TimeLabel": entry["TimeLabel"].replace(".", ":"), "ImageURI": None, "X": 1}
    for clip in (out / "clips").iterdir():
        samples, rate = kit.read_wav(clip)
        soundfile.write(clip, samples[: rate // 5, 1], rate, "PCM_24")


def out1(change):
    return entries("out1.json", change)


def out2(change):
    return entries("out2.json", change)


def with_uri(uri):
    return out1(lambda found: [found[0] | {"AudioFileURI": uri}])


def cut(pattern, length):
    return in_bytes(pattern, lambda content: content[:-length])


def frames_later(frames):
    def spoil(out):
        with document(out / "out2.json") as file:
            time = kit.from_label(file["Irregularities"][0]["TimeLabel"]) - file["Offset"]
        video = film.read_frames(dataset_file(out, "video.mp4"))
        film.write_image(out / "images/0.jpg", video[time // 40 + frames])

    return spoil


def swap_labels(found):
    other = {"sp": "b", "b": "sp"}
    return [e | {"IrregularityType": other.get(t := e["IrregularityType"], t)} for e in found]


def with_splice(found):
    return [*found, found[0] | {"IrregularityType": "sp"}]


def compressed_again(out):
    path = next((out / "kept_images").iterdir())
    Image.open(path).save(path, "JPEG", quality=60)


def edits(change):
    return in_json("editing_list.json", lambda file: change(file["Restorations"]))


def restored(change):
    return in_audio("restored/*", change, 24)


def left_as_on_tape(field, value):
    def spoil(out):
        tape, _ = kit.read_wav(dataset_file(out, "audio.wav"))
        with document(out / "editing_list.json") as file:
            edit = next(each for each in file["Restorations"] if each.get(field) == value)
        start, end = (
            48 * kit.from_label(edit[f"PreservationAudioFile{s}"]) for s in ("Start", "End")
        )
        kit.write_wav(out / edit["RestoredAudioFileURI"], tape[start:end], 48000, 24)

    return spoil


def as_mpai_spells_it(found):
    found.reverse()
    for edit in found:
        edit["RestorationID"] = str(uuid.uuid4())
        edit["ReadingBackwords"] = edit.pop("ReadingBackwards")
        edit["AppliedSampleFrequency"] = float(edit.pop("AppliedSamplingFrequency"))
        edit["OriginalEqualisationStandard"] = edit.pop("AppliedEqualisationStandard", None)


def camera_video(out):
    shutil.copy(dataset_file(out, "video.mp4"), out / VIDEO)


def late_sound(out):
    late = (out / VIDEO).rename(out / "early.mp4")
    with av.open(late) as early, av.open(out / VIDEO, "w") as copy:
        streams = {stream: copy.add_stream_from_template(stream) for stream in early.streams}
        for packet in (packet for packet in early.demux() if packet.size):
            if packet.stream.type == "audio":
                packet.pts = packet.dts = packet.pts + 4800
            packet.stream = streams[packet.stream]
            copy.mux(packet)


def removed(pattern):
    return lambda out: next(out.glob(pattern)).unlink()


def replaced(name, content):
    return in_bytes(name, lambda _: content)


def zip_bomb(out):
    with zipfile.ZipFile(out / "access_copy/IrregularityImages.zip", "w", 8) as bomb:
        bomb.writestr("a.jpg", bytes(30 * 2**20))


def member_with_no_name(out):
    with zipfile.ZipFile(out / "access_copy/IrregularityImages.zip", "a") as archive:
        archive.writestr(zipfile.ZipInfo(""), b"picture")


def repacked(out):
    (out / VIDEO).rename((out / VIDEO).with_suffix(".mov"))
    images = out / "preservation_master/IrregularityImages.zip"
    shutil.unpack_archive(images, images.with_suffix(""))
    images.unlink()


def access_fault(name, part, apply, cause):
    return Fault(name, f"Access Copy: {part}", apply, cause, "r1", alone=True)


def master_fault(name, part, apply, cause, only="r1"):
    return Fault(name, f"Preservation Master: {part}", apply, cause, only, alone=True)


FAULTS = {
    AUDIO: [
        Fault(
            "Offset 120 ms late",
            "offset",
            offset(lambda ms: ms + 120),
            "120 ms (below 120",
            "r1",
            alone=True,
        ),
        Fault("Offset negated", "offset", offset(lambda ms: -ms), only="r2"),
        Fault("one missed", "recall", out1(lambda found: found[1:]), "0.8", alone=True),
        Fault("one found twice", "precision", out1(lambda found: found + found[:1]), alone=True),
        Fault("none found", "precision", out1(lambda found: []), "0/0", "r1"),
        Fault("an input dropped", "included", out2(lambda found: found[:-1]), "input's", "r1"),
        Fault("a finding dropped", "included", out2(lambda found: found[1:]), "Out1's", "r1"),
        Fault(
            "clips swapped", "clips", swap_uris("AudioFileURI"), "not the tape", "r1", alone=True
        ),
        Fault("a quiet clip", "clips", in_audio("clips/3.wav", lambda a: 0.9 * a, 24), only="r1"),
        Fault("a clip cut short", "RF64", cut("clips/0.wav", 600), "cut", "r1"),
        *(
            Fault(f"URI {uri}", "Irregularity File", with_uri(uri), "leaves the folder", "r1")
            for uri in OUTSIDE
        ),
        Fault(
            "no ID",
            "Irregularity File",
            out1(lambda _: [{"TimeLabel": "00:00:01.000", "Source": "a"}]),
            "Irregularities.0.IrregularityID: Field req",
            "r1",
        ),
        Fault(
            "MPAI's spelling, with --strict",
            "Irregularity File",
            as_mpai_writes_it,
            "--strict rejects",
            "r1",
            strict=True,
        ),
    ],
    "arp.video-analyser": [
        Fault("two missed", "recall", out1(lambda found: found[2:]), "0.75", alone=True),
        Fault("an input dropped", "included", out2(lambda found: found[:-1]), only="r1"),
        Fault("entries doubled", "Irregularity File", out2(lambda f: f + f), "more than 13", "r1"),
        Fault("images swapped", "images", swap_uris("ImageURI"), "no frame near", "r2", alone=True),
        Fault("an image 3 frames early", "images", frames_later(-3), only="r2"),
        Fault("an image 3 frames late", "images", frames_later(3), only="r2"),
        Fault("an image cut short", "JPEG", cut("images/0.jpg", 300), only="r1"),
        Fault("no end of image", "JPEG", cut("images/0.jpg", 2), only="r1"),
        Fault("a PNG image", "JPEG", as_png("images"), "not a JPEG", "r1"),
    ],
    CLASSIFIER: [
        Fault("two labels swapped", "recall", out2(swap_labels), "0.85"),
        Fault("a splice in Out1", "Out1", out1(with_splice), "it has sp", alone=True),
        Fault("an empty Out1", "recall", out1(lambda found: []), "on Out1"),
        Fault("an image compressed again", "images", compressed_again, alone=True),
        Fault("a PNG image", "JPEG", as_png("kept_images")),
    ],
    "arp.tape-audio-restoration": [
        Fault("one edit too few", "edits", edits(list.pop), "is missing", "r1", alone=True),
        Fault("an edit twice", "edits", edits(lambda e: e.append(e[0])), "too many", "r1"),
        Fault(
            "a wrong rate",
            "edits",
            edits(lambda e: e[0].update(AppliedSamplingFrequency=1)),
            "AppliedSamplingFrequency is 1",
            "r1",
            alone=True,
        ),
        Fault(
            "a sample late",
            "correlation",
            restored(lambda a: np.roll(a, 1, 0)),
            "lag of +1 samples",
            "r1",
        ),
        Fault(
            "a sample early",
            "correlation",
            restored(lambda a: np.roll(a, -1, 0)),
            "lag of -1 samples",
            "r1",
        ),
        Fault("inverted", "correlation", restored(np.negative), only="r1"),
        Fault(
            "left backwards",
            "correlation",
            left_as_on_tape("ReadingBackwards", True),
            only="r1",
            alone=True,
        ),
        Fault(
            "not equalised",
            "PSD",
            left_as_on_tape("AppliedEqualisationStandard", "IEC1"),
            only="r1",
            alone=True,
        ),
        Fault("too loud", "RMSE", restored(lambda sound: 3 * sound), only="r1"),
        Fault("two samples short", "duration", restored(lambda sound: sound[:-2]), only="r1"),
        Fault("a file cut short", "RF64", cut("restored/*", 6), "cut short", "r1"),
    ],
    "arp.packager": [
        access_fault(
            "a restored file missing",
            "Restored Audio Files",
            removed("access_copy/RestoredAudioFiles/*"),
            "missing",
        ),
        access_fault("no Editing List", "Editing List", removed("*/EditingList.json"), "missing"),
        access_fault(
            "an entry missing",
            "Irregularity File",
            entries("access_copy/IrregularityFile.json", lambda found: found[1:]),
            "differs",
        ),
        access_fault("a ZIP bomb", "Irregularity Images", zip_bomb, "ZIP bomb"),
        access_fault("a nameless image", "Irregularity Images", member_with_no_name, "too many"),
        master_fault(
            "channels swapped",
            "Audio File",
            in_audio("preservation_master/*.wav", lambda sound: sound[:, ::-1], 24),
            "samples",
        ),
        master_fault("the camera's sound", "Audio-Visual File", camera_video, "sound"),
        master_fault(
            "the video not trimmed", "Audio-Visual File", camera_video, "frame 0 differs", "r2"
        ),
        master_fault("late sound", "Audio-Visual File", late_sound, "out of step"),
        master_fault(
            "a playlist",
            "Audio-Visual File",
            replaced(VIDEO, b"#EXTM3U\n#EXTINF:1\nother.mp4\n"),
            "MP4",
        ),
        master_fault(
            "broken JSON",
            "Irregularity File",
            replaced("preservation_master/IrregularityFile.json", b"{"),
            "JSON",
        ),
        master_fault(
            "a ZIP file cut short",
            "Irregularity Images",
            cut("preservation_master/*.zip", 30),
            "whole ZIP",
        ),
    ],
}
ALLOWED = {
    AUDIO: [
        Change("Offset 119 ms late", offset(lambda ms: ms + 119), "r1"),
        Change("BW64 clips", in_bytes("clips/*", lambda content: b"BW64" + content[4:]), "r1"),
    ],
    "arp.video-analyser": [Change("an image 2 frames early", frames_later(-2), "r2")],
    CLASSIFIER: [
        Change("entries reversed", out2(lambda found: found[::-1])),
        Change(
            "the input's URIs",
            in_bytes("out2.json", lambda text: text.replace(b"kept_images", b"images")),
        ),
    ],
    "arp.tape-audio-restoration": [
        Change("one sample short", restored(lambda sound: sound[:-1]), "r2"),
        Change("MPAI's spelling", edits(as_mpai_spells_it), "r2"),
    ],
    "arp.packager": [Change("a .mov file, and images not zipped", repacked, "r1")],
}


@for_each("fault", FAULTS)
def test_a_seeded_fault_fails(example, fault):
    fault.assert_caught_in(example)


@for_each("change", ALLOWED)
def test_an_allowed_change_passes(example, change):
    example.still_passes(change.apply, change.only)


@using(AUDIO)
def test_mpais_spelling_passes_with_warnings(example):
    assert len(example.still_passes(as_mpai_writes_it, "r1").cases[0].warnings) > 5


@using(CLASSIFIER)
def test_the_classifier_is_scored_on_each_label_of_each_port(example):
    assert len(example.result.cases[0].scores) == 2 * (13 + 3)


@using("arp.packager")
def test_each_part_of_a_package_has_a_check(example):
    assert len(example.result.cases[0].checks) == 2 + 8


def where_backwards(change):
    def spoil(out):
        listed = kit.read_json(out / "editing_list.json")["Restorations"]
        name = next(edit["RestoredAudioFileURI"] for edit in listed if edit["ReadingBackwards"])
        in_audio(name, change, 24)(out)

    return spoil


def mostly_muted(audio):
    return audio * (np.arange(len(audio)) < len(audio) / 10)[:, None]


@using("arp.tape-audio-restoration")
@pytest.mark.parametrize(
    "spoil", [mostly_muted, lambda a: a + noise_like(a, 0.2)], ids=["muted", "in noise"]
)
def test_a_useless_restoration_gets_a_warning(example, spoil):
    example.warns("correlation", where_backwards(spoil), "far from the expected audio", "r1")


@using("arp.tape-audio-restoration")
def test_a_strict_pass_from_before_that_warning_is_not_reused(example, monkeypatch):
    spoil, (test,) = where_backwards(mostly_muted), restoration.TESTS
    with monkeypatch.context() as earlier:
        earlier.setattr(restoration, "warn_of_error", lambda *_: None)
        earlier.setitem(TESTS, test.aim.id, replace(test, checks_plausibility=False))
        assert example.spoilt(spoil, "r1", strict=True).verdict == "pass"
    assert example.spoilt(spoil, "r1", strict=True, resume=True).verdict == "fail"
