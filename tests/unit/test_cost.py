"""Cost by mode, its limits and its changes, from stored figures."""

from xml.etree import ElementTree

import pytest

from ctrun.runner.execution.cost import with_cost
from ctrun.runner.reports.cost_changes import cost_changes
from ctrun.runner.reports.junit import junit_xml
from ctrun.runner.results.cost import case_cost_text, cost_rows
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.suites.evs.package.bit_rate import bit_rate_text
from ctrun.runner.suites.evs.package.bitstream import MIME_HEADER, as_packet
from ctrun.runner.vectors.cases.g192 import G192_HEADER, GOOD_SYNC, as_lost
from ctrun.targets.kinds.pool.settings import PoolSettings
from ctrun.targets.settings import BoardSettings


def case(name="a", **fields):
    measured = {"mode": "m", "audio_seconds": 10, "cpu_seconds": 1, "peak_kib": 2000}
    return CaseResult(
        **{"id": name, "verdict": "bit-exact", "vector_sha256": "v", **measured, **fields}
    )


def target(*cases, verdict="pass"):
    empty = {"settings": {}, "programs": {}, "tests": []}
    return TargetResult(
        name="t", verdict=verdict, conformant=True, statement="It conforms.", cases=cases, **empty
    )


def judged(*cases, verdict="pass", **keys):
    return with_cost(target(*cases, verdict=verdict), BoardSettings(kind="ssh", **keys))


UNMEASURED = {"mode": None, "audio_seconds": None, "cpu_seconds": None, "peak_kib": None}


def test_a_mode_is_weighted_by_its_audio_and_names_its_worst_case():
    cases = case(), case("b", audio_seconds=2, peak_kib=3000), case("c", mode="n", cpu_seconds=6.0)
    assert cost_rows(judged(*cases, clock_mhz=100).cost.modes) == [
        ["mode", "real-time factor", "worst", "MCPS", "worst MCPS", "peak KiB", "worst case"],
        ["n", "0.600", "0.600", "60.0", "60.0", "2,000", "c"],
        ["m", "0.167", "0.500", "16.7", "50.0", "3,000", "b"],
    ]


def test_a_figure_that_is_missing_is_left_out_and_cycles_need_no_clock():
    counted = case(cpu_seconds=None, peak_kib=None, cycles=50_000_000)
    assert cost_rows(judged(counted).cost.modes) == [
        ["mode", "MCPS", "worst MCPS"],
        ["m", "5.00", "5.00"],
    ]
    assert judged(case(**UNMEASURED)).cost is None


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"max_real_time_factor": 0.1, "max_memory_kib": 2000}, "pass"),
        ({"max_real_time_factor": 0.0999, "max_memory_kib": 2000}, "fail"),
        ({"max_real_time_factor": 0.1, "max_memory_kib": 1999}, "fail"),
    ],
)
def test_a_limit_decides_the_verdict_and_never_conformance(keys, verdict):
    result = judged(case(), case("b", cpu_seconds=0.5, peak_kib=10), **keys)
    assert (result.verdict, result.cost.limits.verdict, result.conformant) == (
        verdict,
        verdict,
        True,
    )
    assert ("1 of 2 cases" in result.statement) == (verdict == "fail")
    assert {each.verdict for each in result.cases} == {"bit-exact"}
    assert judged(case(), verdict="fail", **keys).verdict == "fail"


@pytest.mark.parametrize(
    ("key", "lack", "cause"),
    [
        ("max_memory_kib", {"peak_kib": None}, "did not give that figure"),
        ("max_real_time_factor", {"cpu_seconds": None}, "did not give that figure"),
        ("max_real_time_factor", {"audio_seconds": None}, "length of its audio"),
        ("max_memory_kib", UNMEASURED, "--resume"),
    ],
)
def test_a_limit_that_cannot_be_checked_is_no_pass(key, lack, cause):
    result = judged(case(), case("b", **lack), **{key: 9999})
    assert (result.verdict, result.conformant) == ("incomplete", True)
    assert f"{key} could not be checked" in result.statement and cause in result.statement
    record = RunRecord.model_construct(
        suite="s", started="", readings={}, notes=[], targets=[result]
    )
    errors = ElementTree.fromstring(junit_xml(record)).findall(".//testcase[error]")
    assert [error.get("name") for error in errors] == ["cost limits"]


def test_a_case_that_has_no_vector_needs_no_figure_but_some_case_does():
    condition = case("mos/1", vector_sha256=None, **UNMEASURED)
    assert judged(case(), condition, max_memory_kib=9999).verdict == "pass"
    assert judged(condition, max_memory_kib=9999).verdict == "incomplete"


def test_each_board_of_a_pool_has_its_own_keys_and_is_named():
    boards = {
        "one": BoardSettings(kind="ssh", max_memory_kib=1000, emulated=True),
        "two": BoardSettings(kind="ssh"),
    }
    cases = case(board="one"), case("b", board="two", peak_kib=5000)
    pool = PoolSettings(boards=list(boards)).resolved("p", boards)
    statement = with_cost(target(*cases), pool).statement
    assert "1 of 1 case: the peak memory of a on one under emulation" in statement
    limited = PoolSettings(boards=list(boards), max_memory_kib=4000).resolved("p", boards)
    assert (
        "1 of 2 cases: the peak memory of b on two is"
        in with_cost(target(*cases), limited).statement
    )
    assert limited.affecting_results() == pool.affecting_results()


def test_the_config_has_the_last_word_on_emulation():
    assert "under emulation (QEMU)" in case_cost_text(judged(case(emulation="QEMU")).cases[0])
    assert judged(case(), emulated=True).cost.modes[0].emulation
    assert judged(case(emulation="QEMU"), emulated=False).cost.modes[0].emulation is None


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({}, {"cpu_seconds": 1.24, "peak_kib": 2500}, None),
        ({"cpu_seconds": 0.01}, {"cpu_seconds": 0.09}, None),
        ({}, {"cpu_seconds": 9.0, "vector_sha256": "another"}, None),
        (UNMEASURED, {}, None),
        ({}, {"cpu_seconds": 1.3}, "m: processor time 1.00 -> 1.30 s (+30%)"),
        ({}, {"peak_kib": 1400}, "m: peak memory 2,000 -> 1,400 KiB (-30%)"),
        ({"cycles": 10**7}, {"cycles": 102 * 10**5}, "m: cycles 10,000,000 -> 10,200,000 (+2%)"),
        ({"stack_bytes": 1000}, {"stack_bytes": 1500}, "m: stack 1,000 -> 1,500 bytes (+50%)"),
        ({"cycles": 10**7, "emulation": "x"}, {"cycles": 11 * 10**6, "emulation": "x"}, None),
        ({"emulation": "x"}, {"cpu_seconds": 2.0, "emulation": "x"}, "under emulation (x)"),
        ({"emulation": "x"}, {"cpu_seconds": 0.1}, "not comparable"),
    ],
)
def test_only_a_change_above_the_noise_is_shown(old, new, said):
    lines = cost_changes(target(case(**old)), target(case(**new)))
    assert said in lines[-1] if said else lines == []


def test_one_mode_of_several_must_change_more_than_all_together():
    def titles(*seconds):
        old, new = (
            target(
                *(case(mode, mode=mode, cpu_seconds=s) for mode, s in zip("ab", each, strict=True))
            )
            for each in ((1.0, 1.0), seconds)
        )
        return [line.split(":")[0] for line in cost_changes(old, new)[1:]]

    assert (titles(1.4, 1.0), titles(1.4, 1.4), titles(1.6, 0.8)) == ([], ["all modes"], ["a"])


def test_the_bit_rate_of_a_stream():
    def frames(*sizes):
        return [G192_HEADER.pack(GOOD_SYNC, bits) + b"\x7f\0" * bits for bits in sizes]

    steady = [*frames(264, 48, 0, 264), as_lost(frames(488)[0])]
    assert bit_rate_text(b"".join(steady), "g192") == "13.2 kbit/s"
    assert bit_rate_text(b"".join(as_packet(f, 0, 0, 0) for f in steady), "rtp") == "13.2 kbit/s"
    assert bit_rate_text(MIME_HEADER + b"\x04" + bytes(33), "mime") == "13.2 kbit/s"
    assert bit_rate_text(b"".join(frames(144, 56, 160)), "g192") == "5.9 kbit/s"
    assert bit_rate_text(b"".join(frames(144, 160)), "g192") == "rate switching"
    assert [bit_rate_text(b"junk", form) for form in ("g192", "mime", None)] == [None] * 3
