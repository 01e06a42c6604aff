"""Each usual mistake is named when it is there, and only then."""

import struct

import numpy as np
import pytest

from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.diagnosis.encoder_mistakes import bitstream_mistakes, decoded_mistakes
from ctrun.runner.suites.evs.diagnosis.explain import failure_pattern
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


TIME = np.arange(32_000)
TONE = 8000 * np.sin(2 * np.pi * TIME / 32 + 1)
SQUARE = 32767 * np.sign(TONE)
QUIET = EXACT / 8
FIRST_HALF = TIME < 16_000
LOUD_AT_FIRST = QUIET * np.where(FIRST_HALF, 1, 0.01)


def late(signal, samples):
    return np.concatenate([np.zeros(samples), signal[:-samples]])


def named(mistakes, reference, output):
    return [each.partition(":")[0] for each in mistakes(pcm(reference), pcm(output), 32000)]


IN_AUDIO = {
    "a tone with a bad start": (TONE, np.where(TIME < 500, 3000 * NOISE, TONE), []),
    "a tone in another phase": (TONE, np.roll(TONE, 5), []),
    "a tone that is late": (TONE, late(TONE, 37), ["a constant delay"]),
    "a tone with a muted start": (TONE, late(TONE, 640), ["muted frames"]),
    "a tone at half its level": (TONE, TONE / 2, ["a gain"]),
    "an inverted tone": (TONE, -TONE, ["a gain"]),
    "a square wave in another phase": (SQUARE, np.roll(SQUARE, 1), []),
    "a constant, which has an offset or a gain": (0 * TONE + 1000, 0 * TONE + 1100, []),
    "two levels that round down": (
        np.resize([90, 900], 32_000),
        np.resize([90, 900, 89, 899], 32_000),
        [],
    ),
    "rounding noise in silence": (NOISE / 5, 0 * NOISE, []),
    "noise in silence": (0 * NOISE, 50 * NOISE, []),
    "one wrong sample in silence": (1000 * (TIME == 9), 500 * (TIME == 9), []),
    "a gain in the loud half": (LOUD_AT_FIRST, LOUD_AT_FIRST * np.where(FIRST_HALF, 0.5, 1), []),
    "a delay in the loud half": (
        LOUD_AT_FIRST,
        np.where(FIRST_HALF, late(LOUD_AT_FIRST, 9), LOUD_AT_FIRST),
        [],
    ),
    "a step down in one half": (QUIET, np.rint(QUIET) - FIRST_HALF, []),
    "a gain that clips": (QUIET, 20 * np.rint(QUIET), ["a gain"]),
    "a pause in another signal": (QUIET, QUIET[::-1] * (TIME // 640 != 20), []),
    "clicks between frames, and a little hiss": (
        QUIET,
        QUIET + 9000 * (TIME % 640 == 0) + 30 * np.sin(2 * TIME),
        [],
    ),
}


@pytest.mark.parametrize("name", IN_AUDIO)
def test_audio_that_misleads(name):
    reference, output, causes = IN_AUDIO[name]
    assert named(audio_mistakes, reference, output) == causes


def test_the_delay_of_a_tone_is_the_one_that_its_zeros_show():
    (found,) = audio_mistakes(pcm(TONE), pcm(late(TONE, 37)), 32000)
    assert "37 samples (1.16 ms) late" in found


def test_a_delay_after_a_long_silence():
    signal = np.concatenate([np.zeros(600_000), QUIET])
    assert named(audio_mistakes, signal, late(signal, 3)) == ["a constant delay"]


def test_truncation_does_not_take_the_blame_for_larger_errors():
    output = np.trunc(SOUND) + 500 * NOISE * (TIME // 640 == 20)
    (found,) = audio_mistakes(pcm(EXACT), pcm(output), 32000)
    assert found.endswith("nearer to 0. The larger errors have another cause")


HISS = 400 * NOISE[::-1]
AFTER_CODING = {
    "a tone with a bad start": (TONE, np.where(TIME < 500, 9000 * NOISE, TONE), []),
    "a tone in another phase": (TONE, np.roll(TONE, 8), []),
    "a tone in the opposite phase": (TONE, -TONE, []),
    "a tone that drowns in noise": (TONE, TONE + 8000 * NOISE, []),
    "steady noise that gets a whistle": (3000 * NOISE, 3000 * NOISE + TONE, []),
    "a tone at half its level": (TONE, TONE / 2, ["a gain"]),
    "noise that is coded as other, softer noise": (3000 * NOISE, 1500 * NOISE[::-1], ["a gain"]),
    "an inverted signal": (QUIET, -QUIET, ["inverted polarity"]),
    "a delay that starts late": (QUIET, np.where(TIME < 13_000, QUIET, late(QUIET, 40)), []),
    "two frames": (QUIET[16_000:17_280], QUIET[15_990:17_270], []),
}


@pytest.mark.parametrize("name", AFTER_CODING)
def test_decoded_audio_that_misleads(name):
    reference, output, causes = AFTER_CODING[name]
    noises = (each[: len(reference)] / 4 for each in (HISS, np.roll(HISS, 15_000)))
    reference, output = (x + noise for x, noise in zip((reference, output), noises, strict=True))
    assert named(decoded_mistakes, reference, output) == causes


@pytest.mark.parametrize("samples", [0, 1, 99, 100, 640, 32_000])
def test_silent_and_short_signals(samples):
    silence, noise = np.zeros(samples), 1000 * NOISE[:samples]
    for reference, output in ((silence, noise), (noise, noise[::-1]), (silence, silence)):
        assert named(audio_mistakes, reference, output) == []
        assert named(decoded_mistakes, reference, output) == []


@pytest.mark.parametrize(
    ("usual", "changed", "times", "is_named"),
    [
        ([264, 264, 48, 0], 0, 3, False),  # rounding tips DTX
        ([264, 264, 48, 0], 0, 20, True),
        ([264], 0, 1, True),  # the reference has no DTX
        ([144, 56, 160], 56, 3, False),  # rounding tips the variable rate
        ([144, 160], 160, 1, True),  # a rate file sets these rates
        ([264, 488, 48, 0], 488, 1, True),
    ],
)
def test_frame_types_that_rounding_can_tip_are_no_mistake(usual, changed, times, is_named):
    sizes = np.resize(usual, 120)
    other = sizes.copy()
    other[: times * len(usual) : len(usual)] = changed
    streams = (
        b"".join(struct.pack("<HH", 0x6B21, bits) + b"\x7f\0" * bits for bits in each.tolist())
        for each in (sizes, other)
    )
    assert len(list(bitstream_mistakes(*streams, "g192"))) == is_named


def test_failures_in_speech_are_not_blamed_on_its_only_bit_rate():
    def pattern(*sizes):
        stream = Stream([Frame(bits, False, 0) for bits in np.repeat(sizes * 12, 20).tolist()])
        return list(failure_pattern(range(10, len(stream.frames), 20 * len(sizes)), stream))

    assert pattern(264, 0, 0) == []
    (found,) = pattern(264, 488, 488)
    assert found.startswith("failures start at 13.2 kbit/s: 12 of 12 times")


def test_failures_at_random_frames_show_no_pattern():
    chance, named = np.random.default_rng(0), 0
    for _ in range(200):
        sizes = np.repeat(chance.choice([0, 264, 488], 20), 15).tolist()
        stream = Stream([Frame(bits, chance.random() < 0.06, 0) for bits in sizes])
        outside = np.unique(chance.integers(0, len(sizes), chance.integers(1, 20))).tolist()
        named += len(list(failure_pattern(outside, stream)))
    assert named <= 2


def test_a_lost_first_frame_is_no_short_tail():
    bits = CHANCE.choice([0x7F, 0x81], (30, 264)).astype("<u2")
    frames = [struct.pack("<HH", 0x6B21, 264) + each.tobytes() for each in bits]
    assert list(bitstream_mistakes(b"".join(frames), b"".join(frames[1:]), "g192")) == []
    (found,) = bitstream_mistakes(b"".join(frames), b"".join([frames[1], *frames[1:-2]]), "g192")
    assert found == "a short tail: it has 2 frames too few"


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
