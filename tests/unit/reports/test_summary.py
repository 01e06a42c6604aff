"""The summary in the terminal."""

from pathlib import Path

import pytest

from ctrun.runner.reports.terminal import print_summary
from ctrun.runner.results.record import CaseResult
from tests.unit.reports.records import exact, measured, record_of, target_of


@pytest.fixture
def summary(capsys):
    def lines(*targets, **fields):
        print_summary(record_of(*targets, **fields), Path("my run"))
        return capsys.readouterr().out.splitlines()

    return lines


def test_it_starts_with_the_verdict_and_the_next_step_and_ends_with_the_verdict(summary):
    lines = summary(target_of(exact("a"), measured("b", 11)))
    assert lines[0] == lines[-1] == "local: FAIL  2 cases: 1 bit-exact, 1 failed."
    assert lines[1].startswith("Next: Open my run/report.html")
    assert lines[2].endswith("run: ctrun repro 'my run' dec/b")


def test_the_next_step_is_for_the_worst_target(summary):
    lines = summary(target_of(exact("a")), target_of(measured("a", 11), name="board"))
    assert lines[3].endswith("ctrun repro 'my run' dec/a --target=board")


@pytest.mark.parametrize(
    ("case", "fields", "step"),
    [
        (CaseResult(id="a", verdict="error", reason="no answer"), {}, "my run/logs"),
        (CaseResult(id="a", verdict="incomplete", reason="no corridor"), {}, "a: no corridor"),
        (CaseResult(id="a", verdict="incomplete"), {"interrupted": True}, "interrupted. To go on"),
        (exact("a"), {"selection": {"globs": ["a"]}}, "Run all tests and cases"),
    ],
)
def test_each_outcome_has_its_next_step(summary, case, fields, step):
    lines = summary(target_of(case), **fields)
    assert step in " ".join(lines[1 : lines.index("")])


def test_repro_is_not_advised_where_it_has_no_program(summary):
    assert "repro" not in "".join(summary(target_of(measured("a", 11), programs={})))


def test_passing_cases_get_a_count(summary):
    cases = [measured(f"n{number}", 9 if number == 40 else 1) for number in range(100)]
    lines = summary(target_of(*cases), target_of(*cases, name="board"))
    nearest = "The nearest to a limit is dec/n40: 9 frames outside the corridor"
    assert [line for line in lines if "dec/" in line] == [
        f"100 cases passed within the limits. {nearest}"
    ] * 2


def test_the_readings_appear_only_where_a_metric_ran(summary):
    crash = exact("b").replace(verdict="fail", reason="crashed")
    assert "rms_bits" not in "".join(summary(target_of(exact("a"), crash)))
    assert "rms_bits = 15" in "".join(summary(target_of(exact("a"), measured("b", 0))))
