import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctrun.runner.suites.evs.package.bitstream import frame_ends
from ctrun.runner.vectors.cases.comparison import first_differing_byte
from ctrun.runner.vectors.cases.g192 import Malformed, holds_only_bits

MIME = b"#!EVS_MC1.0\n\0\0\0\1"


def test_g192_frames_good_empty_and_lost():
    assert frame_ends(bytes.fromhex("216b 0200 7f00 8100 216b 0000 206b 0000"), "g192") == [
        8,
        12,
        16,
    ]


def test_mime_frames_primary_amrwb_sid_and_no_data():
    stream = MIME + b"\x04" + bytes(33) + b"\x32" + bytes(32) + b"\x0c" + bytes(6) + b"\x0f"
    assert frame_ends(stream, "mime") == [50, 83, 90, 91]


@pytest.mark.parametrize(
    ("stream", "form", "problem"),
    [
        (bytes.fromhex("216b 0000 6b21 0000"), "g192", "frame 1 has no valid header"),
        (bytes.fromhex("216b 0200 7f00"), "g192", "frame 0 is cut short"),
        (bytes.fromhex("216b"), "g192", "frame 0 is cut short"),
        (b"\x0f", "mime", "no MIME header"),
        (MIME + b"\x0d", "mime", "frame 0 has no valid header"),
    ],
)
def test_a_malformed_stream(stream, form, problem):
    with pytest.raises(Malformed, match=problem):
        frame_ends(stream, form)


@given(st.binary(), st.binary(), st.binary())
def test_the_first_differing_byte(shared, a, b):
    assert first_differing_byte(shared + b"x" + a, shared + b"y" + b) == len(shared)
    assert first_differing_byte(shared, shared + b) == len(shared)


@pytest.mark.parametrize("word", [0x007F, 0x0081, 0, 0x0080, 0x7F00, 0x8100, 0x817F, 0x7F81])
def test_a_g192_bit_is_one_of_two_words(word):
    frame = b"\x21\x6b\x03\0\x81\0" + word.to_bytes(2, "little") + b"\x7f\0"
    assert holds_only_bits(frame * 2) == (word in (0x007F, 0x0081))
