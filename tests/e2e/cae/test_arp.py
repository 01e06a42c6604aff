"""Audio Recording Preservation: each stand-in passes, and each seeded fault fails its check."""

import shutil
import uuid
import zipfile

import av
import numpy as np
import soundfile
from PIL import Image

from ctrun.runner.suites.cae.stand_ins import film, kit
from tests.aim_example import Example, document, in_audio, in_bytes, in_json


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


def test_audio_analyser(tmp_path):
    example = Example("arp.audio-analyser", tmp_path)
    example.passes()
    example.fails("offset", offset(lambda ms: ms + 120), "120 ms (below 120", "r1", alone=True)
    example.fails("offset", offset(lambda ms: -ms), only="r2")
    example.fails("recall", entries("out1.json", lambda found: found[1:]), "0.8", alone=True)
    example.fails("precision", entries("out1.json", lambda found: found + found[:1]), alone=True)
    example.fails("precision", entries("out1.json", lambda found: []), "0/0", "r1")
    example.fails("included", entries("out2.json", lambda found: found[:-1]), "input's", "r1")
    example.fails("included", entries("out2.json", lambda found: found[1:]), "Out1's", "r1")
    example.fails("clips", swap_uris("AudioFileURI"), "not the tape", "r1", alone=True)
    example.fails("clips", in_audio("clips/3.wav", lambda clip: 0.9 * clip, 24), only="r1")
    example.fails("RF64", in_bytes("clips/0.wav", lambda content: content[:-600]), "cut", "r1")
    for uri in ("../r2/clips/0.wav", "/etc/passwd", "file:///x", "%2e%2e/x", "https://x.invalid/"):
        away = entries("out1.json", lambda found, uri=uri: [found[0] | {"AudioFileURI": uri}])
        example.fails("Irregularity File", away, "leaves the folder", "r1")
    lost = entries("out1.json", lambda found: [{"TimeLabel": "00:00:01.000", "Source": "a"}])
    example.fails("Irregularity File", lost, "Irregularities.0.IrregularityID: Field req", "r1")

    example.still_passes(offset(lambda ms: ms + 119), "r1")
    example.still_passes(in_bytes("clips/*", lambda content: b"BW64" + content[4:]), "r1")
    assert len(example.still_passes(as_mpai_writes_it, "r1").cases[0].warnings) > 5
    example.fails("Irregularity File", as_mpai_writes_it, "--strict rejects", "r1", strict=True)


def test_video_analyser(tmp_path):
    example = Example("arp.video-analyser", tmp_path)
    example.passes()
    example.fails("recall", entries("out1.json", lambda found: found[2:]), "0.75", alone=True)
    example.fails("included", entries("out2.json", lambda found: found[:-1]), only="r1")
    example.fails("Irregularity File", entries("out2.json", lambda f: f + f), "more than 13", "r1")
    example.fails("images", swap_uris("ImageURI"), "no frame near", "r2", alone=True)
    example.fails("JPEG", in_bytes("images/0.jpg", lambda content: content[:-300]), only="r1")
    example.fails("JPEG", in_bytes("images/0.jpg", lambda content: content[:-2]), only="r1")
    example.fails("JPEG", as_png("images"), "not a JPEG", "r1")

    def frames_later(frames):
        def spoil(out):
            with document(out / "out2.json") as file:
                time = kit.from_label(file["Irregularities"][0]["TimeLabel"]) - file["Offset"]
            video = film.read_frames(example.given(out, "video.mp4"))
            film.write_image(out / "images/0.jpg", video[time // 40 + frames])

        return spoil

    example.still_passes(frames_later(-2), "r2")
    for frames in (-3, 3):
        example.fails("images", frames_later(frames), only="r2")


def test_tape_irregularity_classifier(tmp_path):
    example = Example("arp.tape-irregularity-classifier", tmp_path, 1)
    assert len(example.passes().cases[0].scores) == 2 * (13 + 3)
    other = {"sp": "b", "b": "sp"}

    def swap_labels(found):
        return [e | {"IrregularityType": other.get(t := e["IrregularityType"], t)} for e in found]

    def touch_up(out):
        path = next((out / "kept_images").iterdir())
        Image.open(path).save(path, "JPEG", quality=60)

    example.fails("recall", entries("out2.json", swap_labels), "0.85")
    splice = entries("out1.json", lambda found: [*found, found[0] | {"IrregularityType": "sp"}])
    example.fails("Out1", splice, "it has sp", alone=True)
    example.fails("recall", entries("out1.json", lambda found: []), "on Out1")
    example.fails("images", touch_up, alone=True)
    example.fails("JPEG", as_png("kept_images"))
    example.still_passes(entries("out2.json", lambda found: found[::-1]))
    example.still_passes(
        in_bytes("out2.json", lambda text: text.replace(b"kept_images", b"images"))
    )


def test_tape_audio_restoration(tmp_path):
    example = Example("arp.tape-audio-restoration", tmp_path)
    example.passes()

    def edits(change):
        return in_json("editing_list.json", lambda file: change(file["Restorations"]))

    def left_as_on_tape(is_wanted):
        def spoil(out):
            tape, _ = kit.read_wav(example.given(out, "audio.wav"))
            with document(out / "editing_list.json") as file:
                edit = next(filter(is_wanted, file["Restorations"]))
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

    example.fails("edits", edits(list.pop), "is missing", "r1", alone=True)
    example.fails("edits", edits(lambda found: found.append(found[0])), "too many", "r1")
    wrong_rate = edits(lambda found: found[0].update(AppliedSamplingFrequency=1))
    example.fails("edits", wrong_rate, "AppliedSamplingFrequency is 1", "r1", alone=True)
    for shift in (1, -1):
        late = in_audio("restored/*", lambda sound, shift=shift: np.roll(sound, shift, 0), 24)
        example.fails("correlation", late, f"lag of {shift:+} samples", "r1")
    example.fails("correlation", in_audio("restored/*", np.negative, 24), only="r1")
    forwards = left_as_on_tape(lambda edit: edit["ReadingBackwards"])
    example.fails("correlation", forwards, only="r1", alone=True)
    uncorrected = left_as_on_tape(lambda edit: edit.get("AppliedEqualisationStandard") == "IEC1")
    example.fails("PSD", uncorrected, only="r1", alone=True)
    example.fails("RMSE", in_audio("restored/*", lambda sound: 3 * sound, 24), only="r1")
    example.fails("duration", in_audio("restored/*", lambda sound: sound[:-2], 24), only="r1")
    example.fails("RF64", in_bytes("restored/*", lambda content: content[:-6]), "cut short", "r1")
    example.still_passes(in_audio("restored/*", lambda sound: sound[:-1], 24), "r2")
    example.still_passes(edits(as_mpai_spells_it), "r2")


def test_packager(tmp_path):
    example = Example("arp.packager", tmp_path)
    assert len(example.passes().cases[0].checks) == 2 + 8
    video = "preservation_master/PreservationAudioVisualFile.mp4"

    def camera_audio(out):
        shutil.copy(example.given(out, "video.mp4"), out / video)

    def many_faults(out):
        next(out.glob("access_copy/RestoredAudioFiles/*")).unlink()
        (out / "access_copy/EditingList.json").unlink()
        entries("access_copy/IrregularityFile.json", lambda found: found[1:])(out)
        with zipfile.ZipFile(out / "access_copy/IrregularityImages.zip", "w", 8) as bomb:
            bomb.writestr("a.jpg", bytes(30 * 2**20))
        in_audio("preservation_master/*.wav", lambda sound: sound[:, ::-1], 24)(out)
        (out / video).write_text("#EXTM3U\n#EXTINF:1\nother.mp4\n")
        (out / "preservation_master/IrregularityFile.json").write_text("{")
        in_bytes("preservation_master/*.zip", lambda content: content[:-30])(out)

    def late_sound(out):
        late = (out / video).rename(out / "early.mp4")
        with av.open(late) as early, av.open(out / video, "w") as copy:
            streams = {stream: copy.add_stream_from_template(stream) for stream in early.streams}
            for packet in (packet for packet in early.demux() if packet.size):
                if packet.stream.type == "audio":
                    packet.pts = packet.dts = packet.pts + 4800
                packet.stream = streams[packet.stream]
                copy.mux(packet)

    def repacked(out):
        (out / video).rename((out / video).with_suffix(".mov"))
        images = out / "preservation_master/IrregularityImages.zip"
        shutil.unpack_archive(images, images.with_suffix(""))
        images.unlink()

    example.fails("Preservation Master: Audio-Visual File", camera_audio, "sound", "r1", alone=True)
    example.fails("Preservation Master: Audio-Visual File", camera_audio, "frame 0 differs", "r2")
    example.fails("Preservation Master: Audio-Visual File", late_sound, "out of step", "r1")
    checks = example.spoilt(many_faults, "r1").cases[0].checks[1:]
    causes = ["missing", "missing", "differs", "ZIP bomb", "samples", "MP4", "JSON", "whole ZIP"]
    assert [cause in check.detail for check, cause in zip(checks, causes, strict=True)] == [
        True
    ] * 8
    example.still_passes(repacked, "r1")
