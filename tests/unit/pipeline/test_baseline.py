"""The rules of docs/guide/baseline.md. The exit code and junit.xml must agree on each."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from ctrun.runner.reports.junit import junit_xml
from ctrun.runner.reports.terminal import print_summary
from ctrun.runner.results.baseline import BaselineRun
from ctrun.runner.results.consistency import contradiction
from ctrun.runner.results.record import (
    CaseResult,
    Check,
    Difference,
    Figure,
    Shard,
    TargetCost,
    TestResult,
)
from ctrun.targets.errors import SetupError
from tests.unit.reports.records import exact, measured, record_of, target_of

EXACT, PASS, FAIL = exact("a"), measured("a", 1), measured("a", 20)
ERROR = CaseResult(id="dec/a", verdict="error", reason="the board is gone")
NOT_RUN = CaseResult(id="dec/a", verdict="incomplete", reason="not run: interrupted")
UNJUDGED = PASS.replace(verdict="incomplete", figures=None, output_sha256="1")
CRASH = EXACT.replace(verdict="fail", reason="crashed", ended_badly=True)
DIFFERS = FAIL.replace(figures=None)
OTHER = exact("other")


def compared(old, new):
    """Returns the record with its comparison, after a check of its JUnit report."""
    record = new.replace(baseline=BaselineRun(Path("old"), old).compare(new))
    root = ElementTree.fromstring(junit_xml(record))
    assert (root.get("failures") != "0") == (record.exit_code == 1)
    assert (root.get("failures") == root.get("errors") == "0") == (record.exit_code == 0)
    assert record.verdict == new.verdict
    assert contradiction(record) == contradiction(new)
    return record


def outcome(old, new, **fields):
    record = compared(record_of(old), record_of(new, **fields))
    return record.exit_code, [change.kind for change in record.baseline.targets["local"]]


def checked(*holds):
    checks = [Check(name=str(n), holds=each) for n, each in enumerate(holds)]
    return DIFFERS.replace(checks=checks)


@pytest.mark.parametrize(
    ("old", "new", "code", "kind"),
    [
        (EXACT, EXACT, 0, None),
        (PASS, measured("a", 10), 0, None),
        (EXACT, PASS, 1, "worse"),
        (EXACT, UNJUDGED, 1, "worse"),
        *((old, FAIL, 1, "worse") for old in (EXACT, PASS, ERROR, NOT_RUN, UNJUDGED, None)),
        *((case, case, 0, "known") for case in (FAIL, CRASH, DIFFERS, UNJUDGED)),
        (FAIL, measured("a", 30), 0, "known"),
        (FAIL, measured("a", 31), 1, "worse"),
        (FAIL, CRASH, 1, "worse"),
        (CRASH, FAIL, 0, "known"),
        (FAIL, DIFFERS, 1, "worse"),
        (DIFFERS, DIFFERS.replace(first_difference=Difference(frame=2, seconds=0)), 1, "worse"),
        (DIFFERS, DIFFERS.replace(first_difference=Difference(frame=4, seconds=0)), 0, "known"),
        (checked(False, True), checked(False, False), 1, "worse"),
        (checked(False), checked(True, False), 0, "known"),  # the second was not reached before
        *((old, EXACT, 0, "mended") for old in (FAIL, PASS, UNJUDGED)),
        (FAIL, PASS, 0, "mended"),
        *((old, PASS, 0, "new") for old in (None, ERROR, NOT_RUN)),
        *((old, ERROR, 3, "error") for old in (EXACT, FAIL, ERROR, None)),
        *((old, NOT_RUN, 4, "incomplete") for old in (EXACT, FAIL, NOT_RUN, UNJUDGED, None)),
        (PASS, UNJUDGED, 4, "incomplete"),
        (UNJUDGED, UNJUDGED.replace(output_sha256="2"), 4, "incomplete"),
        (FAIL, FAIL.replace(vector_sha256="1"), 1, "worse"),
        (EXACT, PASS.replace(vector_sha256="1"), 4, "incomplete"),
        (FAIL, EXACT.replace(vector_sha256="1"), 0, "new"),
        (FAIL, None, 4, "incomplete"),
    ],
)
def test_a_case(old, new, code, kind):
    before, after = (target_of(OTHER, *filter(None, [case])) for case in (old, new))
    assert outcome(before, after) == (code, [kind] if kind else [])


def test_cases_may_be_absent_only_if_the_user_left_them_out():
    old, new = target_of(FAIL, OTHER), target_of(OTHER)
    assert outcome(old, new, selection={"skip": ["a"]}) == (0, [])
    assert outcome(old, new, shard=Shard(index=1, count=2)) == (0, [])
    assert outcome(target_of(FAIL), new, selection={"globs": ["other"]})[0] == 4
    before = record_of(old, selection={"tests": ["dec", "jbm"], "skip": ["x", "y"]})
    for tests, skip in ((["dec", "jbm"], ["x", "y"]), (["jbm", "dec"], ["y", "x"])):
        same = record_of(new, selection={"tests": tests, "skip": skip})
        assert compared(before, same).exit_code == 4


def test_a_lost_case_shows_in_a_suite_that_gives_no_hash_of_its_vectors():
    assert outcome(target_of(EXACT.replace(vector_sha256=None), OTHER), target_of(OTHER))[0] == 4


def test_a_build_that_has_become_bit_exact_needs_no_mos_condition():
    old = target_of(PASS, CaseResult(id="mos/c", verdict="pass"))
    assert outcome(old, target_of(EXACT)) == (0, ["mended"])
    assert outcome(old, target_of(PASS)) == (4, ["incomplete"])


def with_ratio(percent, *cases):
    figure = Figure.of("frames passing at RMS", percent, ">=", 47, "%")
    target = target_of(*cases)
    verdict = target.verdict if figure.holds else "fail"
    test = target.tests[0].replace(verdict=verdict, figures=[figure])
    return target.replace(verdict=verdict, tests=[test])


def test_a_known_failure_does_not_hide_a_ratio_that_is_newly_missed():
    assert outcome(with_ratio(50, FAIL), with_ratio(46, FAIL)) == (1, ["known", "worse"])
    assert outcome(with_ratio(46, PASS), with_ratio(45, PASS)) == (0, ["known"])
    assert outcome(with_ratio(46, PASS), with_ratio(30, PASS)) == (1, ["worse"])
    narrowed = {"selection": {"globs": ["a"]}}
    assert outcome(with_ratio(50, FAIL, OTHER), with_ratio(46, FAIL), **narrowed)[0] == 4


def with_test(verdict, summary, case=PASS):
    target = target_of(case)
    test = TestResult(name="MOS-LQO test", verdict=verdict, summary=summary)
    worst = "fail" if case is FAIL else verdict
    return target.replace(verdict=worst, tests=[*target.tests, test])


def test_a_test_that_did_not_run_or_fails_by_itself():
    skipped = with_test("incomplete", "not run: evs.mos is not in the config")
    assert outcome(skipped, skipped) == (0, ["known"])
    for ran in (with_test("pass", ""), with_test("incomplete", "only indicative")):
        assert outcome(ran, skipped) == (4, ["incomplete"])
    assert outcome(with_test("pass", "", FAIL), with_test("fail", "", FAIL))[0] == 1
    assert outcome(with_test("error", ""), with_test("error", ""))[0] == 3


def test_what_a_known_failure_leaves_unjudged_is_known_only_while_nothing_changes():
    def with_output(sha256):
        target = target_of(FAIL, measured("b", 1).replace(output_sha256=sha256))
        return target.replace(tests=[target.tests[0].replace(not_judged="the means")])

    assert outcome(with_output("1"), with_output("1")) == (0, ["known"])
    assert outcome(with_output("1"), with_output("2")) == (4, ["known", "incomplete"])


def test_a_verdict_that_no_case_or_test_explains():
    gap = target_of(EXACT, verdict="incomplete", statement="The package lacks a script.")
    assert outcome(target_of(EXACT), gap) == (4, ["incomplete"])
    assert outcome(gap, gap) == (0, ["known"])
    assert outcome(gap, gap.replace(verdict="fail")) == (1, ["worse"])


def costing(factor, case=FAIL):
    figure = Figure.of(f"real-time factor of {factor}", factor, "<=", 0.5)
    verdict = "pass" if figure.holds else "fail"
    limits = TestResult(name="Cost limits", verdict=verdict, summary="", figures=[figure])
    return target_of(case, cost=TargetCost(modes=[], limits=limits))


@pytest.mark.parametrize(
    ("old", "new", "code"), [(0.4, 0.51, 1), (0.501, 0.54, 0), (0.6, 0.8, 1), (0.6, 0.4, 0)]
)
def test_a_limit_on_cost_beside_a_known_failure(old, new, code):
    assert outcome(costing(old), costing(new))[0] == code


def test_reports_name_what_is_worse_known_and_mended(capsys):
    old = record_of(target_of(EXACT, measured("b", 20), measured("c", 20)))
    record = compared(old, record_of(target_of(PASS, measured("b", 20), exact("c"))))
    cases = ElementTree.fromstring(junit_xml(record)).iter("testcase")
    assert [(case.get("name"), case[0].tag) for case in cases] == [
        ("dec/a", "failure"),
        ("dec/b", "skipped"),
        ("dec/c", "system-out"),
    ]
    print_summary(record, Path("run"))
    shown = capsys.readouterr().out
    for line in ("worse: dec/a  bit-exact -> pass", "known: dec/b", "mended: dec/c", "ctrun diff"):
        assert line in shown
    assert shown.endswith("baseline: 1 worse, 1 mended, 1 known. The exit code is 1.\n")
    print_summary(record, Path("old"))  # the run has replaced its baseline
    assert "ctrun diff" not in capsys.readouterr().out


def test_an_edited_comparison_contradicts_its_record():
    record = compared(record_of(target_of(EXACT)), record_of(target_of(FAIL)))
    passed = record.baseline.replace(verdict="pass")
    for edited in (passed, passed.replace(targets={"local": []}), passed.replace(targets={})):
        assert "does not fit" in contradiction(record.replace(baseline=edited))


def test_an_interrupted_run_keeps_its_exit_code():
    old = record_of(target_of(EXACT))
    new = old.replace(interrupted=True, baseline=BaselineRun(Path(), old).compare(old))
    assert new.exit_code == 130


def test_a_baseline_that_does_not_fit_is_refused(tmp_path):
    def read(record, suite="evs", shard=None):
        (tmp_path / "results.json").write_bytes(record.as_json())
        return BaselineRun.read(tmp_path, suite, shard)

    record = record_of(target_of(EXACT, name="a"), target_of(FAIL, name="b"))
    assert read(record).pair(["b"])["b"].verdict == "fail"
    with pytest.raises(SetupError, match="has no target c"):
        read(record).pair(["a", "c"])
    with pytest.raises(SetupError, match="is a run of evs, not of cae"):
        read(record, "cae")
    first, second = (Shard(index=n, count=2) for n in (1, 2))
    assert read(record.replace(shard=first), shard=first)
    for shard in (None, second):
        with pytest.raises(SetupError, match="is only shard 1/2"):
            read(record.replace(shard=first), shard=shard)
    with pytest.raises(SetupError, match=r"--baseline: .*absent: No such file"):
        BaselineRun.read(tmp_path / "absent", "evs", None)
