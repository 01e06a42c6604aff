"""The reports that are written into a run folder. A new one is a line in `write_reports`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from ctrun.runner.reports.html import report_html
from ctrun.runner.reports.junit import junit_xml
from ctrun.runner.reports.markdown import summary_md
from ctrun.runner.reports.statement import statement_html
from ctrun.runner.results.record import RunRecord
from ctrun.runner.results.run_folder import STATEMENT, RunFolder
from ctrun.targets.files import write_whole

Reports: TypeAlias = Mapping[str, Callable[[RunRecord], bytes]]
"""For each file name, the function that makes that file from the record."""


def write_reports(
    record: RunRecord, folder: RunFolder, suite_reports: Reports, featured: Sequence[str] = ()
) -> None:
    """Write the reports. The cases that match `featured` get their charts and clips first."""
    reports: Reports = {
        "junit.xml": junit_xml,
        "summary.md": summary_md,
        "report.html": partial(report_html, run=folder.path, featured=featured),
        STATEMENT: statement_html,
        **suite_reports,
    }
    folder.list_reports(reports)
    for name, make in reports.items():
        write_whole(folder.path / name, make(record))
