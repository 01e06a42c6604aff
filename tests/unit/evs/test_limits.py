"""Each limit of annex B, from both sides."""

import numpy as np
import pytest

from ctrun.runner.results.record import CaseResult, Step
from ctrun.runner.results.wording import figure_text
from ctrun.runner.suites.evs.annex_b import decoder_test, encoder_test
from ctrun.runner.suites.evs.annex_b.verdict import STEP_NAMES, decoder_test_result
from ctrun.runner.suites.evs.config.settings import Readings

READINGS = Readings()
LAST_BIT_RMS = 2**-14 / 12**0.5


def assess(rms, snr, distortion, corridor, good_frames=0, bad_frames=1, readings=READINGS):
    def frames(value, good):
        return np.array([value] * bad_frames + [good] * good_frames, float)

    values = frames(rms, 0), frames(snr, 99), frames(distortion, 0), frames(1, 1)
    metrics = decoder_test.FrameMetrics(*values)
    return decoder_test.assess(metrics, frames(corridor, 99), readings)


@pytest.mark.parametrize(
    ("rms", "snr", "distortion", "corridor", "passes_at"),
    [
        (LAST_BIT_RMS * 0.999, -99, 99, 50, "RMS"),
        (LAST_BIT_RMS * 1.001, -99, 99, 50, None),
        (1, 47, 99, 50, "SNR"),
        (1, 46.99, 99, 50, None),
        (1, 0, 6.59, 50, "spectral distortion"),
        (1, 0, 6.6, 50, None),
        (1, -0.01, 0, 50, None),
        (1, -6, 0, 4, "spectral distortion"),
        (1, -6.01, 0, 4, None),
        (np.nan, np.nan, np.nan, 50, None),
    ],
)
def test_a_frame_passes_at_the_first_step_that_holds(rms, snr, distortion, corridor, passes_at):
    finding = assess(rms, snr, distortion, corridor)
    assert [step.name for step in finding.steps if step.passing] == [passes_at] * bool(passes_at)
    assert finding.verdict == ("pass" if passes_at else "fail")


@pytest.mark.parametrize(("strict", "verdict"), [(True, "fail"), (False, "pass")])
def test_silence_in_place_of_sound_passes_only_by_the_letter_of_the_text(strict, verdict):
    reference = np.random.default_rng(0).integers(-9999, 9999, 3200).astype(np.int16)
    readings = Readings(muted_frames_fail=strict)
    metrics = decoder_test.measure(reference, 0 * reference, 16000, readings)
    assert decoder_test.assess(metrics, np.full(11, 60.0), readings).verdict == verdict


def test_the_distortion_steps_snr_floor_is_a_reading():
    assert assess(1, -50, 0, 50, readings=Readings(distortion_needs_snr=False)).verdict == "pass"


@pytest.mark.parametrize(
    ("bad", "frames", "verdict"),
    [(1, 199, "fail"), (1, 200, "pass"), (2, 400, "pass"), (3, 599, "fail"), (3, 600, "pass")],
)
def test_half_a_percent_of_a_files_frames_may_fail(bad, frames, verdict):
    assert assess(1, -9, 99, 50, good_frames=frames - bad, bad_frames=bad).verdict == verdict


@pytest.mark.parametrize(("touched", "verdict"), [(106, "pass"), (107, "incomplete")])
def test_a_third_of_the_samples_may_be_off_by_one_without_a_corridor(touched, verdict):
    reference = np.zeros(640, np.int16)
    test = reference.copy()
    test[283 : 283 + touched] = 1
    metrics = decoder_test.measure(reference, test, 16000, READINGS)
    assert decoder_test.assess(metrics, "no corridor", READINGS).verdict == verdict


@pytest.mark.parametrize(("mld", "verdict"), [(3.0, "pass"), (3.000001, "fail")])
def test_the_mld_may_be_one_sone_above_the_corridor_of_its_own_frame(mld, verdict):
    finding = encoder_test.assess(np.array([9.0, mld]), np.array([9.0, 2.0]))
    assert finding.verdict == verdict
    assert figure_text(finding.figures[0]).endswith(f"{mld - 2:.7g} sone (at most 1 sone)")


def case(verdict, *passing, frames=10000):
    tested = frames - np.cumsum([0, *passing])
    steps = [
        Step(name=name, tested=int(before), passing=passed)
        for name, before, passed in zip(STEP_NAMES, tested, passing, strict=False)
    ]
    return CaseResult(id="dec/x", verdict=verdict, steps=steps or None)


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([case("pass", 4700, 5300, 0)], "pass"),
        ([case("pass", 4699, 5301, 0)], "fail"),
        ([case("pass", 8000, 1900, 100)], "pass"),
        ([case("pass", 8000, 1899, 101)], "fail"),
        ([case("pass", 10000, 0, 0)], "pass"),
        ([case("pass", 0, 10000, 0), case("bit-exact", 10000)], "pass"),
        ([case("pass", 0, 10000, 0), case("error")], "error"),
        ([case("pass", 8000, 0, 2000), case("incomplete", 8000)], "incomplete"),
        ([case("incomplete", 100)], "fail"),
        ([case("fail"), case("error")], "fail"),
    ],
)
def test_the_ratios_of_table_b2(cases, verdict):
    assert decoder_test_result(cases, READINGS).verdict == verdict


def test_whether_bit_exact_files_count_is_a_reading():
    cases = [case("pass", 0, 10000, 0), case("bit-exact", 10000)]
    assert decoder_test_result(cases, Readings(count_bit_exact_files=False)).verdict == "fail"
