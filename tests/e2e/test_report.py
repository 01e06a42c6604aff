"""report.html, in a real browser."""

import json

from tests.lab.browser import opened
from tests.project import programs_of

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_reader_can_find_a_case_see_it_and_hear_it(project):
    for name in ("fused", "buggy"):
        project.set(f"targets.{name}", kind="local", **programs_of(name))
    project.set("implementation", name=MARKUP)
    project.wrap("decoder", f"echo '</script>{MARKUP}'; exit 1")
    run = project.ctrun("--target=fused", "--target=buggy", "--target=local", "evs")
    buggy = run.record["targets"][1]["cases"]
    assert [c.get("diagnosis") for c in buggy if c["id"].startswith("enc/")] == [None] * 6
    written = (run.folder / "report.html").read_bytes()
    (run.folder / "report.html").unlink()
    assert project.ctrun("report", "ctrun-run").code == run.code == 1
    assert (run.folder / "report.html").read_bytes() == written

    with opened(run.folder / "report.html") as page:
        rows, case = page.locator("#cases tr"), page.locator("#case")
        assert page.inner_text("h1") == f"{MARKUP} FAIL"
        assert (rows.count(), page.locator("#left-out tr").count()) == (1 + 14, 1 + 3 + 1)
        assert f"</script>{MARKUP}" in case.inner_text()

        page.select_option("[name=target]", label="buggy")
        page.select_option("[name=verdict]", label="fail")
        assert page.inner_text("#tally") == "8 of 14 cases match the filters"
        page.fill("[name=search]", "LOST f06")
        assert rows.count() == 1 + 1
        rows.locator(".badge").click()
        assert "SNR over time" in case.inner_text()
        assert "s of processor time, real-time factor" in case.inner_text()
        assert case.locator("polyline").count() == 3
        page.wait_for_function(
            "() => [...document.querySelectorAll('audio')].every(a => a.duration)"
        )
        assert case.locator("audio").evaluate_all("all => all.map(a => a.duration)") == [1, 1, 1]

        page.fill("[name=search]", "")
        page.select_option("[name=test]", "enc")
        rows.locator(".badge").first.click()
        assert "MLD over time" in case.inner_text()
        page.select_option("[name=target]", label="fused")
        page.select_option("[name=verdict]", label="pass")
        assert " on fused PASS" in case.inner_text()
        assert "MLD over time" in case.inner_text()
        page.click("summary:has-text('buggy')")
        assert page.locator("details[open] th", has_text="Table B.2").is_visible()
        assert "decoder, 64 kbit/s, 16 kHz" in page.locator(".cost").nth(1).text_content()
        assert (page.locator("img").count(), page.troubles) == (0, [])


def test_ten_targets_stand_side_by_side_with_the_case(project):
    names = [f"aarch64-board-{number}" for number in range(10)]
    for name in names:
        project.set(f"targets.{name}", kind="local", **programs_of("buggy"))
    run = project.ctrun(*(f"--target={name}" for name in names), "evs", "-k", "*6400.f06*")

    with opened(run.folder / "report.html") as page:
        page.set_viewport_size({"width": 1280, "height": 720})
        assert page.locator("#cases th").all_text_contents() == ["case", *names]
        assert page.locator(".list").evaluate("list => list.scrollWidth - list.clientWidth") == 0
        assert page.locator(".clips label").last.inner_text() == "difference, 0 dB"


def test_naming_the_product_runs_nothing_again_and_an_edited_verdict_is_refused(project):
    calls = project.count_calls("decoder", "buggy")
    project.ctrun("evs", "-k", "*6400.f06*")
    project.set("implementation", product="Acme Voice", version="4.2.1")
    run = project.ctrun("evs", "-k", "*6400.f06*", "--resume")
    statement = (run.folder / "statement.html").read_text()
    assert (run.code, calls(), "Acme Voice" in statement, "4.2.1" in statement) == (
        1,
        1,
        True,
        True,
    )

    (run.folder / "results.json").write_text(json.dumps(run.record | {"verdict": "pass"}))
    project.ctrun("report", "ctrun-run").refused("contradicts itself")
    (run.folder / "results.json").write_text(json.dumps(run.record | {"implementation": {}}))
    project.ctrun("report", "ctrun-run").refused("implementation.name is missing")
