"""Each usual mistake is named when it is there, and only then."""

import struct

import numpy as np
import pytest

from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.diagnosis.encoder_mistakes import bitstream_mistakes, decoded_mistakes
from ctrun.runner.suites.evs.diagnosis.stream import Stream
from ctrun.runner.suites.evs.package.bitstream import MIME_HEADER, Frame
from ctrun.runner.vectors.diagnosis.audio_mistakes import audio_mistakes
from ctrun.runner.vectors.diagnosis.shared_traits import in_common
from tests.signals import g192

CHANCE = np.random.RandomState(0)
EXACT = np.convolve(CHANCE.normal(0, 1500, 32_000), np.hanning(30), "same") * np.hanning(32_000) * 3
NOISE = CHANCE.normal(size=len(EXACT))
# What a sound build with another compiler makes.
SOUND = EXACT + 0.1 * NOISE


def pcm(signal, kind="<i2"):
    return np.clip(np.rint(signal), -32768, 32767).astype(kind).tobytes()


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (pcm(SOUND, ">i2"), "swapped bytes"),
        (pcm(np.roll(SOUND, 37)), "a constant delay: the output is 37 samples (1.16 ms) late"),
        (pcm(np.roll(SOUND, -1)), "a constant delay: the output is 1 sample (0.03 ms) early"),
        (pcm(np.clip(SOUND, -32768, 32767) / 2), "a gain: the output is 0.5 times"),
        (pcm(-SOUND), "a gain: the output is -1 times"),
        (np.rint(SOUND).astype(int).astype("<i2").tobytes(), "wrap-around for saturation"),
        (pcm(np.trunc(SOUND)), "truncation for rounding"),
        (pcm(np.trunc(EXACT + NOISE)), "truncation for rounding"),
        (pcm(np.floor(SOUND)), "truncation for rounding"),
        (b"RIFF" + bytes(32) + b"data\0\0\0\0" + pcm(EXACT), "a WAV header: 44 bytes"),
        (pcm(SOUND[:-640]), "a short tail: by 640 samples (20.0 ms)"),
        (pcm(SOUND + 9), "an offset"),
        (pcm(0 * SOUND), "silence"),
        (pcm(SOUND * (np.arange(32_000) // 640 != 20)), "muted frames: 1 time"),
        (pcm(SOUND / 1 + np.diff(NOISE, 6, prepend=[0] * 6) * 20), "one band"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_in_audio(output, cause):
    assert [found[: len(cause)] for found in audio_mistakes(pcm(EXACT), output, 32000)] == [cause]


@pytest.mark.parametrize(
    "output",
    [
        SOUND,
        EXACT + 0.7 * NOISE,
        EXACT + 300 * NOISE,
        0.8 * EXACT + 4000 * NOISE,
        EXACT[::-1],
        300 * NOISE,
    ],
    ids=range(6),
)
def test_nothing_is_named_that_does_not_explain_the_error(output):
    assert audio_mistakes(pcm(EXACT), pcm(output), 32000) == []


def test_a_mistake_in_a_bitstream():
    reference = g192(10, 264)
    outputs = {
        "swapped bytes": np.frombuffer(reference, "<u2").byteswap().tobytes(),
        "a short tail: it equals the reference, and stops 532 bytes early": reference[:-532],
        "another format": MIME_HEADER + b"\x0f",
        "1 of them a no-data frame where the reference has 13.2 kbit/s": (
            reference[:-532] + struct.pack("<HH", 0x6B21, 0)
        ),
    }
    for cause, output in outputs.items():
        (found,) = bitstream_mistakes(reference, output, "g192")
        assert cause in found
    coded = EXACT / 4 + 400 * NOISE
    for signal, causes in (
        (coded, []),
        (coded / 2, ["a gain"]),
        (np.roll(coded, 9), ["a constant delay"]),
    ):
        found = decoded_mistakes(pcm(EXACT / 4 + 400 * NOISE[::-1]), pcm(signal), 32000)
        assert [each.partition(":")[0] for each in found] == causes


def test_what_the_stream_was_doing():
    sizes = [264, 264, -264, 264, 264, 264, 264, 488, 488, 48, 0, 488]
    stream = Stream([Frame(abs(bits), bits < 0, 0) for bits in sizes])
    assert [stream.context(frame) for frame in (0, 2, 3, 4, 6, 7, 11, 12)] == [
        "13.2 kbit/s, the first frame",
        "a lost frame",
        "13.2 kbit/s, the frame after a lost frame",
        "13.2 kbit/s, 2 frames after a lost frame",
        "13.2 kbit/s",
        "24.4 kbit/s, at a switch from 13.2 kbit/s",
        "24.4 kbit/s, the frame after a no-data frame",
        None,
    ]


def test_what_failures_share():
    traits = {
        f"dec/{rate} {dtx} {n}": {f"{rate} kHz", dtx, "EVS primary"}
        for rate in (16, 32, 48)
        for dtx in ("DTX", "JBM")
        for n in range(4)
    }

    def told(fails):
        results = [CaseResult(id=id, verdict="fail" if fails(id) else "pass") for id in traits]
        return " ".join(in_common("decoder", results, traits.get))

    assert told(lambda id: "32 DTX" in id) == (
        "All 4 decoder failures have 32 kHz and DTX (4 of the 4 such cases fail)."
    )
    assert told(lambda id: "48" in id and id[-1] != "0").endswith(
        "48 kHz (6 of the 8 such cases fail)."
    )
    assert told(lambda id: id[-1] == "0") == ""
    assert told(lambda id: id in ("dec/32 DTX 0", "dec/32 DTX 1")) == ""
    assert told(lambda id: True) == "No decoder case passes."
