"""What is wrong in a run folder is said, and never taken for a result."""

import json
import re

import pytest

from ctrun.runner.reports import html
from ctrun.runner.results.consistency import contradiction, made_consistent
from ctrun.runner.results.plot_data import Clip, PlotData, Waveform
from ctrun.runner.results.record import TestResult
from ctrun.runner.results.stored import plot_data_path, read_record
from ctrun.targets.errors import SetupError
from tests.unit.reports.records import exact, measured, record_of, target_of

GOOD, BAD = target_of(exact("a")), target_of(exact("a"), measured("b", 99))
MISSED_RATIO = [TestResult(name="Decoder test", verdict="fail", summary="")]
CONTRADICTIONS = {
    "verdict pass, but dec/b has fail": BAD.replace(verdict="pass"),
    "verdict pass, but Decoder test has fail": GOOD.replace(tests=MISSED_RATIO),
    "verdict pass, but it has no case": GOOD.replace(cases=[]),
    "verdict incomplete, but dec/b failed": BAD.replace(verdict="incomplete"),
    "verdict fail, but nothing failed": GOOD.replace(verdict="fail"),
    "conformant, but dec/b has fail": BAD.replace(conformant=True),
}


@pytest.mark.parametrize(
    ("problem", "record"),
    [
        *((problem, record_of(target)) for problem, target in CONTRADICTIONS.items()),
        ("verdict pass, but its targets give fail", record_of(GOOD, BAD, verdict="pass")),
        ("no target", record_of(GOOD).replace(targets=[])),
    ],
)
def test_a_record_that_contradicts_itself_is_refused(tmp_path, problem, record):
    (tmp_path / "results.json").write_bytes(record.as_json())
    with pytest.raises(SetupError, match=f"results.json: .*{problem}"):
        read_record(tmp_path)


@pytest.mark.parametrize("problem", [each for each in CONTRADICTIONS if "no case" not in each])
def test_a_plug_in_cannot_make_ctrun_write_such_a_record(problem):
    target = made_consistent(CONTRADICTIONS[problem])
    assert (target.verdict, contradiction(record_of(target))) == ("fail", None)


def test_the_page_says_why_a_case_has_no_chart_and_its_advice_works(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(html, "MOST_CHARTS", 2)
    monkeypatch.setattr(html, "MOST_CLIPS", 1)
    names = ["damaged", "stale", "absent", "first", "second"]
    cases = [measured(name, 99).replace(output_sha256="1") for name in names]
    record = record_of(target_of(*cases, measured("passing", 1).replace(output_sha256="1")))
    plot = PlotData(output_sha256="1", difference=Waveform(step=1, low=[0], high=[1]), marks={})
    with_clip = plot.replace(clip=Clip(rate=8000, start=0, reference="", test=""))
    files = {"damaged": b"{", "stale": plot.replace(output_sha256="2").as_json()}
    files |= {"first": with_clip.as_json(), "second": with_clip.as_json()}
    (tmp_path / "exhibits").mkdir()
    for name, content in (files | {"passing": plot.as_json()}).items():
        plot_data_path(tmp_path, "local", f"dec/{name}").write_bytes(content)

    def data(*featured):
        page = html.report_html(record, tmp_path, featured).decode()
        return json.loads(re.search(r'application/json">(.*)</script>', page)[1])

    notes = data()["plot_notes"]
    assert "The report lacks 2 charts" in capsys.readouterr().err
    assert "Invalid JSON" in notes["0 dec/damaged"]
    assert "another output" in notes["0 dec/stale"]
    assert "ctrun report" not in notes["0 dec/absent"]
    assert notes["0 dec/second"].endswith("ctrun report RUN_DIR -k dec/second")
    assert notes["0 dec/passing"].endswith("ctrun report RUN_DIR -k dec/passing")
    assert "clip" in data("dec/second")["exhibits"]["0 dec/second"]
    assert "0 dec/passing" in data("dec/passing")["exhibits"]
