"""The verdict on outputs that are not bit-exact. Most of these must fail under any tolerance."""

import hashlib
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.suites.file.judging.judge import FileJudge
from ctrun.targets.errors import SetupError
from ctrun.targets.job import ExitStatus, Outcome
from tests.suite_files import raw, tones, vectors_of, wav, write_suite

STEP = 2**-15
WIDE = {"rms_bits": 2, "max_abs": 0.99}
LC3PLUS = {"rms_bits": 14, "max_abs": 0.00148}
STEREO = tones(channels=2)
GOOD = wav(STEREO)


def judged(vector, outputs, code=0, fixed_point=False):
    outcome = Outcome(ExitStatus(code, 0, b""), outputs)
    return FileJudge(Compute(1), fixed_point).judge(vector, outcome)[0]


@pytest.fixture
def judge(tmp_path):
    def run(reference, output, tolerance=None, **audio):
        case = {"audio": audio, "tolerance": tolerance}
        vector = vectors_of(write_suite(tmp_path, case, files={"a.ref": reference}))["a"]
        return judged(vector, {"out": output})

    return run


def patched(content, offset, form, value):
    new = struct.pack(form, value)
    return content[:offset] + new + content[offset + len(new) :]


def with_chunk(content, chunk):
    return patched(content + chunk, 4, "<I", len(content + chunk) - 8)


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (b"", "is empty"),
        (wav(STEREO[:-1]), "too short: 4,799 samples, not 4,800"),
        (wav(tones(4801, 2)), "too long"),
        (wav(STEREO[:0]), "too short: 0 samples"),
        (wav(STEREO, 44100), "has 2 channels of int16 at 44100 Hz, not"),
        (wav(STEREO.reshape(-1, 1)), "has 1 channel of"),
        (wav(STEREO, subtype="PCM_24"), "has 2 channels of int24"),
        (raw(STEREO), "does not start with a RIFF WAVE header"),
        (GOOD[:-4], "promises 19,200 bytes of samples, not 19,196"),
        (GOOD[:30], "format chunk is cut short"),
        (GOOD + bytes(4), "4 bytes follow the samples"),
        (with_chunk(GOOD, bytes(800)), "800 bytes follow the samples"),
        (with_chunk(GOOD, b"data\4\0\0\0abcd"), "12 bytes follow the samples"),
        (with_chunk(GOOD, b"LIST\xff\0\0\0abcd"), "12 bytes follow the samples"),
        (patched(GOOD, 40, "<I", 0), "bytes follow the samples"),
        (patched(GOOD, 4, "<I", 36), "size in its RIFF header is wrong"),
        (patched(GOOD, 32, "<H", 2), "sizes in its format chunk do not agree"),
        (patched(GOOD, 20, "<H", 6), "its samples are not int16"),
        (GOOD[:36] + GOOD[12:], "two format chunks"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_no_tolerance_passes_another_shape_or_a_header_that_lies(judge, output, reason):
    result = judge(GOOD, output, WIDE)
    assert (result.verdict, result.figures) == ("fail", None)
    assert reason in result.reason


def test_an_expected_file_may_not_hide_samples_but_may_have_a_wrong_total_size(judge):
    with pytest.raises(SetupError, match="9,600 bytes follow the samples"):
        judge(patched(GOOD, 40, "<I", 9600), wav(STEREO[:2400]), WIDE)
    reference, output = (patched(wav(x), 4, "<I", 19200) for x in (STEREO, STEREO + STEP))
    assert judge(reference, output, LC3PLUS).verdict == "pass"


@pytest.mark.parametrize("cut", [1, 2, 4, -4])
def test_raw_audio_of_another_length_fails(judge, cut):
    output = (raw(STEREO) + bytes(4))[: len(raw(STEREO)) - cut]
    result = judge(raw(STEREO), output, WIDE, rate=8000, channels=2)
    assert result.verdict == "fail"
    assert f"too {'short' if cut > 0 else 'long'}" in result.reason


@pytest.mark.parametrize(
    "output", [with_chunk(GOOD, b"LIST\3\0\0\0abc\0"), wav(STEREO, container="WAVEX")], ids=len
)
def test_another_header_passes_only_with_a_tolerance(judge, output):
    assert judge(GOOD, output, {"max_abs": 0}).verdict == "pass"
    result = judge(GOOD, output)
    assert result.verdict == "fail"
    assert result.reason == "out has the expected samples, but another WAV header"


@pytest.mark.parametrize(
    ("subtype", "sample_type"),
    [("PCM_16", "int16"), ("PCM_24", "int24"), ("PCM_32", "int32"), ("FLOAT", "float32")],
)
@pytest.mark.parametrize("write", [wav, raw])
def test_the_largest_difference_from_both_sides(judge, write, subtype, sample_type):
    signal, audio = tones(channels=3), {"rate": 48000, "channels": 3, "sample_type": sample_type}
    for steps, verdict in ((48, "pass"), (-49, "fail")):
        output = signal.copy()
        output[1000, 2] += steps * STEP
        files = (write(each, subtype=subtype) for each in (signal, output))
        result = judge(*files, LC3PLUS, frame_ms=2.5, **audio)
        assert (result.verdict, result.figures[1].value) == (verdict, abs(steps) * STEP)
    assert result.reason == "largest difference in channel 3: 0.001495 (at most 0.00148)"
    place = result.first_difference
    assert (place.frame, place.sample, place.context) == (8, 1000, "channel 3")


def test_the_rms_of_one_channel_is_not_diluted_by_the_others(judge):
    """At 14 bits the limit is 4 / sqrt(12) steps, so its square is 4/3."""
    signal = tones(3000, 8)
    for samples, verdict in ((999, "pass"), (1001, "fail")):
        output = signal.copy()
        output[:samples, 5] += 2 * STEP
        result = judge(wav(signal), wav(output), LC3PLUS)
        assert result.verdict == verdict
    assert result.reason.startswith("RMS of the difference in channel 6: -89.055")
    assert result.figures[0].limit == pytest.approx(-89.0596, abs=1e-4)


@pytest.mark.slow
def test_the_mld_is_the_same_at_any_rate_and_holds_from_both_sides(judge):
    """ETSI's tool gives 3.0566 sone for these two tones at 48 kHz."""
    for rate in (8000, 44100, 48000, 96000):
        sine = np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)[:, None]
        a, b = (wav(np.rint(sine * [700, level]) * STEP, rate) for level in (1000, 500))
        (figure,) = judge(a, b, {"mld": 3.1}).figures
        assert (figure.name, figure.holds) == ("MLD in channel 2", True)
        assert figure.value == pytest.approx(3.0566, abs=1e-4 if rate == 48000 else 0.04)
    assert judge(a, b, {"mld": 3}).verdict == "fail"
    assert judge(wav(tones(3) + 0.5), wav(tones(3)), {"mld": 0.01}).verdict == "fail"


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("tolerance", [{"rms_bits": 2}, {"max_abs": 0.9}, {"mld": 100}])
def test_what_is_not_a_number_never_passes(judge, value, tolerance):
    broken = STEREO.copy()
    broken[7, 0] = value
    good, bad = (raw(each, "FLOAT") for each in (STEREO, broken))
    audio = {"rate": 8000, "channels": 2, "sample_type": "float32"}
    result = judge(good, bad, tolerance, **audio)
    assert (result.verdict, result.reason) == (
        "fail",
        "out holds NaN or infinity, first at sample 7",
    )
    with pytest.raises(SetupError, match="NaN"):
        judge(bad, good, tolerance, **audio)


def test_the_diagnosis_names_the_channel(judge):
    assert judge(GOOD, wav(STEREO[:, ::-1])).diagnosis[0].startswith("a wrong channel")
    (cause,) = judge(GOOD, wav(STEREO * [1, 0.5]), frame_ms=0.125).diagnosis
    assert cause.startswith("a gain: the output is 0.5")
    assert cause.endswith("in channel 2")


def test_every_output_counts(tmp_path):
    expect = {"one": "a.wav", "two": "a.wav", "bits": "a.ref"}
    expect["log"] = f"sha256:{hashlib.sha256(b'log').hexdigest()}"
    case = {"expect": expect, "tolerance": LC3PLUS, "formats": {"bits": "binary", "log": "binary"}}
    vector = vectors_of(write_suite(tmp_path, case, files={"a.wav": GOOD}))["a"]
    exact = {"one": GOOD, "two": GOOD, "bits": b"expected", "log": b"log"}
    close = exact | {"one": wav(STEREO + STEP)}
    assert (judged(vector, exact).verdict, judged(vector, close).verdict) == ("bit-exact", "pass")
    assert judged(vector, close, fixed_point=True).verdict == "fail"
    assert judged(vector, exact, code=1).verdict == "fail"
    for outputs in (exact, close):
        for name, wrong in {"two": wav(-STEREO), "bits": b"expecte ", "log": b"log\n"}.items():
            for changed in (
                outputs | {name: wrong},
                {n: c for n, c in outputs.items() if n != name},
            ):
                result = judged(vector, changed)
                assert result.verdict == "fail"
                assert name in result.reason
    assert judged(vector, exact | {"two": wav(-STEREO)}).first_difference.context.startswith("two")


def test_a_limit_of_size_that_ctrun_guessed_is_no_failure(tmp_path):
    cases = {}, {"id": "hash", "expect": {"out": f"md5:{'0' * 32}"}}
    vectors = vectors_of(write_suite(tmp_path, *cases)).values()
    assert [judged(v, {"out": b"x"}, code=153).verdict for v in vectors] == ["fail", "incomplete"]


@pytest.mark.slow
def test_a_damaged_header_never_raises_and_passes_only_with_the_same_samples(tmp_path):
    small = wav(tones(20, 2))
    case = {"tolerance": {"max_abs": 0}}
    vector = vectors_of(write_suite(tmp_path, case, files={"a.ref": small}))["a"]

    @settings(max_examples=60)
    @given(st.integers(0, 47), st.integers(0, 4), st.binary(max_size=4))
    def check(offset, removed, added):
        output = small[:offset] + added + small[offset + removed :]
        assert judged(vector, {"out": output}).verdict == "fail" or output[8:] == small[8:]

    check()
