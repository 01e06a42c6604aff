"""The pages of a large run in a real browser: on paper, on a phone, by link and by keyboard."""

import pytest

from ctrun.runner.reports.files import write_reports
from ctrun.runner.results.run_folder import RunFolder
from ctrun.runner.results.stored import plot_data_path
from ctrun.runner.suites.evs.annex_b.verdict import decoder_test_result
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.suite import EvsSuite
from tests.lab.browser import opened, printed
from tests.unit.reports.records import failing_decoder, measured, record_of, target_of

pytestmark = pytest.mark.xdist_group("pages")
NAMES = [f"stv48n1_dtx_24400_48kHz_{number:03}.f06.OUT" for number in range(130)]
FIRST, LAST = f"dec/{NAMES[0]}", f"dec/{NAMES[-1]}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A narrowed run. On `board` the first case fails, and on `host` all cases pass."""
    run, (finding, plot) = tmp_path_factory.mktemp("run"), failing_decoder()
    passing = [measured(name, 1).replace(steps=finding.steps) for name in NAMES]
    failing = [measured(NAMES[0], 11).replace(output_sha256=plot.output_sha256), *passing[1:]]
    targets = (
        target_of(*cases, name=name, tests=[decoder_test_result(cases, Readings())])
        for name, cases in (("host", passing), ("board", failing))
    )
    record = record_of(
        *targets,
        selection={"tests": ["dec"], "globs": ["*48kHz*"]},
        sources={"package": {"path": "testvec", "cases": 200}},
        readings=Readings().model_dump(),
    )
    (run / "exhibits").mkdir()
    plot_data_path(run, "board", FIRST).write_bytes(plot.as_json())
    write_reports(record, RunFolder(run), EvsSuite.reports)
    return run


@pytest.fixture(scope="module")
def browser_page(folder):
    with opened(folder / "report.html") as page:
        yield page


@pytest.fixture
def page(browser_page, folder):
    browser_page.set_viewport_size({"width": 1280, "height": 720})
    browser_page.goto("about:blank")
    browser_page.goto((folder / "report.html").as_uri())
    yield browser_page
    assert browser_page.troubles == []


def heading(page):
    return page.locator("#case h3").first.inner_text()


def test_paper_has_everything(page):
    text = " ".join(printed(page))
    unbroken = text.replace(" ", "")
    assert [name for name in NAMES if f"{name}hostPASS" not in unbroken] == []
    assert unbroken.count("OUTboard") == 130
    for fact in (
        *("130 of the package's 200 cases", "--test dec -k '*48kHz*'", "GCC 12.2", "rms_bits 15"),
        *("Table B.2", "A frame that fails a step goes on to the next step", "SNR over time"),
    ):
        assert fact in text
    assert "d0" * 32 in unbroken
    assert page.locator("details[open]").count() == 0


def test_the_statement_has_at_most_two_sheets_for_a_target(page, folder):
    page.goto((folder / "statement.html").as_uri())
    sheets = printed(page)
    starts = [n for n, sheet in enumerate(sheets) if "This is not a claim" in sheet]
    assert starts in ([0, 1], [0, 2])
    assert len(sheets) - starts[1] <= 2
    assert all("Not a claim of conformance" in sheet for sheet in sheets)


def test_the_address_holds_the_case_and_the_filters(page):
    assert heading(page) == f"{FIRST} on board FAIL"
    page.select_option("[name=target]", "host")
    assert heading(page) == f"{FIRST} on host PASS"
    page.locator("[name=search]").press_sequentially("_12")
    assert heading(page) == f"dec/{NAMES[120]} on host PASS"
    page.click(f"text={LAST}")
    assert page.url.endswith(f"#case={LAST}&on=host&search=_12&target=host")
    page.reload()
    assert (heading(page), page.input_value("[name=search]")) == (f"{LAST} on host PASS", "_12")
    assert page.locator("#cases tr").count() == 1 + 10
    page.go_back()
    page.go_back()
    page.wait_for_selector(f"#case h3:has-text('{FIRST} on host')")
    assert (page.input_value("[name=search]"), page.locator("#cases tr").count()) == ("", 1 + 100)
    page.fill("[name=search]", "nothing")
    assert page.inner_text("#case") == "No case matches the filters."


def test_a_link_opens_its_case(page):
    report = page.url
    page.goto(f"{report}#case={LAST}&on=board")
    page.wait_for_selector(f"#case h3:has-text('{LAST} on board')")
    assert page.locator("[aria-current]").get_attribute("href") == f"#case={LAST}&on=board"
    page.goto(f"{report}#case=<b>x&verdict=odd")
    page.wait_for_selector("#case :text-is('This run has no case <b>x.')")


def test_a_chart_can_be_read_and_zoomed(page):
    chart, readout = page.locator("#case svg").first, page.locator(".readout")
    assert readout.inner_text() == "Worst: frame 3000 (60.00 s), SNR 20 dB (limit 47), failed"
    assert [chart.locator(each).count() for each in (".worst", ".failed", ".spared")] == [1, 2, 2]
    assert "Around the worst frame" in page.inner_text("#case")
    chart.locator(".spared").last.scroll_into_view_if_needed()
    spot = chart.locator(".spared").last.bounding_box()
    x, y = spot["x"] + spot["width"] / 2, spot["y"]
    page.mouse.move(x - 20, y)
    page.mouse.down()
    page.mouse.move(x + 20, y)
    page.mouse.up()
    assert [chart.locator(each).count() for each in (".failed", ".spared")] == [0, 1]
    chart.locator(".spared").hover()
    assert readout.inner_text().endswith("(limit 47), passed at the spectral distortion step")
    page.get_by_role("button", name="Worst frame").click()
    assert chart.locator(".worst").count() == 1
    page.get_by_role("button", name="Show all").click()
    assert chart.locator(".failed").count() == 2


def test_the_keyboard_reaches_a_case_and_its_player(page):
    page.focus("[name=target]")
    for key in ("Tab", "ArrowDown", "ArrowLeft"):
        page.keyboard.press(key)
    assert heading(page) == f"dec/{NAMES[1]} on host PASS"
    for key in ("ArrowUp", "ArrowRight", *["Tab"] * 6):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.tagName") == "AUDIO"


def test_a_phone_shows_whole_verdicts_and_a_chart_that_can_be_read(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    page.click(f"#cases >> text={FIRST}")
    chart = page.locator("#case svg").first.bounding_box()
    assert (chart["width"] > 340, chart["height"] > 180, chart["y"] < 800) == (True, True, True)
    for box in ("html", ".list"):
        assert page.locator(box).evaluate("box => box.scrollWidth - box.clientWidth") == 0
