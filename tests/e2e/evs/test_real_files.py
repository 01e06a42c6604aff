"""Forms that 3GPP's package has and the demo's lacks. A stand-in writes what EVS would."""

import struct

import pytest

from ctrun.runner.suites.evs.package.bitstream import Frame, frames_in
from ctrun.runner.vectors.cases.g192 import g192_frames
from tests.signals import speech_like

FRAMES = 5
AMR_WB = b"#!AMR-WB\n" + (b"\x14" + bytes(32)) * 2 + b"\x4c" + bytes(5) + b"\x74" + b"\x7c"
PACKET = struct.pack(">HHI", 8 + 45, 45, 20) + bytes(45)
RTPDUMP = b"#!rtpplay1.0 127.0.0.1/5000\n" + bytes(16) + PACKET * FRAMES


def add_case(project, line, source, expected):
    """`line` has IN and OUT. The IUT writes the file `answer`."""
    (project.folder / "testvec/IN").write_bytes(source)
    (project.folder / "testvec/EXPECTED").write_bytes(expected)
    script = "Readme_EVS_enc.txt" if "$ENC_BIN" in line else "Readme_EVS_dec.txt"
    with (project.folder / "testvec" / script).open("a") as file:
        file.write(f"{line}\n$DIFF_BIN EXPECTED OUT\n")
    for role in ("decoder", "encoder"):
        project.wrap(role, 'cp "$here/answer" "$out"')
    project.set("evs", reference_decoder=None)


def judge(project, answer):
    (project.folder / "answer").write_bytes(answer)
    return project.ctrun("evs", "-k", "OUT")


@pytest.mark.parametrize(
    ("option", "source"),
    [("-VOIP_hf_only=0", RTPDUMP), ("-voip_HF_only=1", RTPDUMP), ("-mime", AMR_WB)],
)
def test_a_decoder_input_in_another_form_passes_and_fails(project, option, source):
    audio = speech_like(FRAMES * 320)
    add_case(project, f"$DEC_BIN {option} 16 IN OUT", source, audio)
    assert judge(project, audio).code == 0
    short = judge(project, audio[:-640])
    assert (short.code, short.cases["dec/OUT"]["reason"][:9]) == (1, "too short")
    (project.folder / "testvec/IN").write_bytes(source[:-3])
    judge(project, audio).refused("IN is damaged", "cut short")


def test_the_frames_of_amr_wb_storage():
    speech = [Frame(253, False, 10), Frame(253, False, 43)]
    sid, lost, no_data = Frame(40, False, 76), Frame(0, True, 82), Frame(0, False, 83)
    assert frames_in(AMR_WB, "mime") == [*speech, sid, lost, no_data]


def test_an_encoder_may_not_write_amr_wb_storage(project):
    expected = b"#!EVS_MC1.0\n\0\0\0\1" + b"\x3f" * FRAMES
    add_case(project, "$ENC_BIN -mime 12650 16 IN OUT", speech_like(FRAMES * 320), expected)
    run = judge(project, AMR_WB)
    assert (run.code, "MIME header differs" in run.cases["enc/OUT"]["reason"]) == (1, True)


@pytest.mark.parametrize(("samples", "frames"), [(5, 10), (155, 10), (156, 11), (319, 11)])
def test_an_input_that_ends_inside_a_frame(project, samples, frames):
    """The frame counts are those of TS 26.443's encoder, which drops 155 samples at the start."""
    stream = (project.folder / "testvec/testv/bitstreams/wb/demo16_6400.COD").read_bytes()
    expected, other = (b"".join(g192_frames(stream)[:n]) for n in (frames, 21 - frames))
    add_case(project, "$ENC_BIN 64000 16 IN OUT", speech_like(3200 + samples), expected)
    assert (judge(project, expected).code, judge(project, other).code) == (0, 1)


def test_a_decoder_that_refuses_a_damaged_rtpdump_file_is_not_to_blame(project):
    add_case(project, "$DEC_BIN -VOIP_hf_only=0 16 IN OUT", bytes(5000), speech_like(1600))
    project.wrap("decoder", "exit 255")
    judge(project, b"").refused("IN is damaged: it is not an rtpdump file")
    (project.folder / "testvec/IN").write_bytes(RTPDUMP)
    assert judge(project, b"").code == 1
