"""The reports that stand beside a run's record."""

from collections.abc import Sequence
from pathlib import Path

from ctrun.runner.reports.html import report_html
from ctrun.runner.reports.junit import junit_xml
from ctrun.runner.results.record import RunRecord
from ctrun.runner.suites.cae.form import form_html, form_json
from ctrun.targets.files import write_whole


def write_derived_reports(record: RunRecord, run: Path, featured: Sequence[str] = ()) -> None:
    """`featured` has globs for the cases whose charts and clips come first."""
    write_whole(run / "junit.xml", junit_xml(record))
    if record.suite == "cae":
        write_whole(run / "form.json", form_json(record))
        write_whole(run / "form.html", form_html(record))
    write_whole(run / "report.html", report_html(record, run, featured))
