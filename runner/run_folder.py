"""The run folder: its lock, the journal that --resume reads, and the outputs that are kept."""

import fcntl
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from ctrun.runner.files import write_whole
from ctrun.runner.record import CaseResult, Entry, RunRecord
from ctrun.runner.reports.junit import junit_xml
from ctrun.targets.errors import SetupError

_MARKER = ".ctrun-run"
_JOURNAL = "journal.jsonl"
_OUTPUTS = "outputs"
_REPORTS = ("results.json", "junit.xml")


class JournalLine(Entry):
    format: Literal[1] = 1
    target: str
    key: str
    """A hash of all that the result depends on, the platform aside."""
    platform: str
    """What only the target can tell, such as its kernel."""
    result: CaseResult


def retire_reports(path: Path) -> None:
    """However this run ends, an earlier verdict must not stand in for it."""
    if (path / _MARKER).exists():
        with RunFolder(path):
            for report in _REPORTS:
                if (path / report).exists():
                    (path / report).replace(path / f"{report}.old")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files = ExitStack()
        self._writing = threading.Lock()
        self._earlier: dict[tuple[str, str], JournalLine] = {}
        self._last_platform: dict[str, str] = {}

    def __enter__(self) -> Self:
        """Claim the folder. Nothing in it changes before `begin`."""
        marker = self.path / _MARKER
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not marker.exists() and any(self.path.iterdir()):
                raise SetupError(
                    f"{self.path}: this folder holds files that ctrun did not write.\n"
                    "Pass --out with a new or empty folder."
                )
            fcntl.flock(self._files.enter_context(marker.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._files.close()
            raise SetupError(
                f"{self.path}: another run is using it.\nPass another --out."
            ) from None
        except OSError as error:
            raise SetupError(f"{self.path}: {error.strerror}.\nPass another --out.") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def begin(self, resume: bool) -> None:
        journal = self.path / _JOURNAL
        if not resume and journal.exists() and journal.stat().st_size:
            self._set_previous_run_aside()
        for report in _REPORTS:
            (self.path / f"{report}.old").unlink(missing_ok=True)
        self._journal = self._files.enter_context(journal.open("a+b", buffering=0))
        with journal.open("rb") as lines:
            text = b"\n"
            for text in lines:
                try:
                    line = JournalLine.model_validate_json(text)
                except ValidationError:
                    continue  # cut off by a crash, so that case runs again
                self._earlier[line.target, line.result.id] = line
                self._last_platform[line.target] = line.platform
        if not text.endswith(b"\n"):
            self._journal.write(b"\n")

    def earlier_result(
        self, target: str, case_id: str, key: str, platform: str | None
    ) -> CaseResult | None:
        """A target that cannot be reached has no platform, and is taken to be as last seen."""
        line = self._earlier.pop((target, case_id), None)
        wanted = key, platform or self._last_platform.get(target)
        return line.result if line and (line.key, line.platform) == wanted else None

    def append(self, target: str, key: str, platform: str, result: CaseResult) -> None:
        unwritten = JournalLine(target=target, key=key, platform=platform, result=result).as_json()
        with self._writing:
            while unwritten:
                unwritten = unwritten[self._journal.write(unwritten) :]

    def outputs_of(self, target: str) -> Path:
        return self.path / _OUTPUTS / target

    def keep_output(self, target: str, name: str, content: bytes | None) -> None:
        """None removes what an earlier attempt left, which no longer tells the truth."""
        path = self.outputs_of(target) / name
        if content is None:
            path.unlink(missing_ok=True)
        else:
            write_whole(path, content)

    def write_reports(self, record: RunRecord) -> None:
        results, junit = (self.path / report for report in _REPORTS)
        write_whole(results, record.as_json(indent=1))
        write_whole(junit, junit_xml(record))

    def _set_previous_run_aside(self) -> None:
        """A forgotten --resume must not cost days of results."""
        previous = self.path / "previous"
        if (previous / _MARKER).exists():
            shutil.rmtree(previous)
        previous.mkdir()
        (previous / _MARKER).touch()
        for name in (*(f"{report}.old" for report in _REPORTS), _OUTPUTS, _JOURNAL):
            if (self.path / name).exists():
                (self.path / name).rename(previous / name.removesuffix(".old"))
