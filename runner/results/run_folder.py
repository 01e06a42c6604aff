"""The run folder: where each of its files lies, and the lock that keeps a second run out."""

import fcntl
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ctrun.targets.errors import SetupError

MARKER = ".ctrun-run"
"""It marks a folder as ctrun's, holds the lock, and lists the reports that were written."""
RESULTS = "results.json"
STATEMENT = "statement.html"
JOURNAL = "journal.jsonl"
OUTPUTS = "outputs"
PLOT_DATA = "exhibits"
LISTENING = "listening"
LOGS = "logs"
_UNLISTED_REPORTS = (RESULTS, "report.html", "junit.xml", "form.json", "form.html")
"""The reports of old run folders, whose marker is empty. A new report needs no entry here."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = ExitStack()

    def __enter__(self) -> Self:
        """Create the folder if need be, and lock it."""
        marker = self.path / MARKER
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not marker.exists() and any(self.path.iterdir()):
                raise SetupError(
                    f"{self.path}: this folder holds files that ctrun did not write.\n"
                    "Pass --out with a new or empty folder."
                )
            fcntl.flock(self._lock.enter_context(marker.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self._lock.close()
            is_locked = isinstance(error, BlockingIOError)
            cause = "another run is using it" if is_locked else error.strerror
            raise SetupError(f"{self.path}: {cause}.\nPass another --out.") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def check_outside(self, given: Path) -> None:
        """Refuse a path inside the run folder, because a run moves and replaces files there."""
        if given.resolve().is_relative_to(self.path.resolve()):
            raise SetupError(f"{given} is inside the run folder.\nPass another --out.")

    def outputs_of(self, target: str) -> Path:
        return self.path / OUTPUTS / target

    def listening_of(self, target: str) -> Path:
        return self.path / LISTENING / target

    def reports(self) -> set[str]:
        """The names of all the files that may state a verdict here."""
        listed = (self.path / MARKER).read_text(errors="replace").splitlines()
        return {*_UNLISTED_REPORTS, *(name for name in listed if name and "/" not in name)}

    def list_reports(self, names: Iterable[str]) -> None:
        """Note these names, so that a later run of any suite can set those files aside."""
        if (marker := self.path / MARKER).exists():
            unlisted = sorted({*names} - self.reports())
            with marker.open("a") as file:
                file.writelines(f"{name}\n" for name in unlisted)
