"""Setting an earlier run's files aside, so that they are neither lost nor taken for new ones."""

import shutil
from collections.abc import Callable
from pathlib import Path

from ctrun.runner.results.run_folder import (
    JOURNAL,
    LISTENING,
    MARKER,
    OUTPUTS,
    PLOT_DATA,
    RESULTS,
    RunFolder,
)


def retire_reports(path: Path) -> None:
    """Rename the reports to NAME.old, so that nobody takes an old verdict for this run's."""
    if (path / MARKER).exists():
        with RunFolder(path) as folder:
            # If an old record is still there, no case has run since. Then that is the one to keep.
            has_run = not (path / f"{RESULTS}.old").exists()
            for report in (path / name for name in folder.reports()):
                if has_run and report.is_file():
                    report.replace(f"{report}.old")
                report.unlink(missing_ok=True)


def remove_old_reports(folder: RunFolder) -> None:
    for name in folder.reports():
        (folder.path / f"{name}.old").unlink(missing_ok=True)


def set_run_aside(folder: RunFolder, count_results: Callable[[Path], int]) -> None:
    """Move the last run to previous/, so that a forgotten --resume does not cost days of work."""
    previous, largest = folder.path / "previous", folder.path / "largest"
    # The run with the most results is kept too. Short runs with -k must not push it out.
    kept = max(folder.path, previous, largest, key=count_results)
    if kept != largest and (largest / MARKER).exists():
        shutil.rmtree(largest)
    if kept == previous:
        previous.rename(largest)
    elif (previous / MARKER).exists():
        shutil.rmtree(previous)
    previous.mkdir()
    shutil.copyfile(folder.path / MARKER, previous / MARKER)
    old_reports = (f"{name}.old" for name in folder.reports())
    for name in (*old_reports, OUTPUTS, PLOT_DATA, LISTENING, JOURNAL):
        if (folder.path / name).exists():
            (folder.path / name).rename(previous / name.removesuffix(".old"))
