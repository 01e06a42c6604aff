"""The run folder: its lock, the journal that --resume reads, and the outputs that are kept."""

import fcntl
import shutil
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from io import FileIO
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from ctrun.runner.hashes import file_sha256, sha256
from ctrun.runner.record import CaseResult, Entry, RunRecord
from ctrun.runner.reports.junit import junit_xml
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole

_MARKER = ".ctrun-run"
_JOURNAL = "journal.jsonl"
_OUTPUTS = "outputs"
_LISTENING = "listening"
_REPORTS = ("results.json", "junit.xml", "form.json", "form.html")


class JournalLine(Entry):
    format: Literal[1] = 1
    target: str
    key: str
    """A hash of all that the result depends on, the platform aside."""
    platform: str
    """What only the target can tell, such as its kernel."""
    result: CaseResult
    kept: dict[str, str]
    """The hash of each output that was kept."""


def retire_reports(path: Path) -> None:
    """However this run ends, an earlier verdict must not stand in for it."""
    if (path / _MARKER).exists():
        with RunFolder(path):
            for report in _REPORTS:
                if (path / report).exists():
                    (path / report).replace(path / f"{report}.old")


class RunFolder:
    def __init__(
        self, path: Path, needs_outputs: bool = False, reuses_failures: bool = True
    ) -> None:
        """With `needs_outputs`, a result is reused only while its outputs are still there."""
        self.path = path
        self._needs_outputs = needs_outputs
        self._reuses_failures = reuses_failures
        self._files = ExitStack()
        self._journal: FileIO | None = None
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
        if self._journal:
            return  # a corridor runs one row after another in one folder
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
        if line is None or (line.key, line.platform) != wanted:
            return None
        if line.result.verdict == "fail" and not self._reuses_failures:
            return None
        return line.result if not self._needs_outputs or self._has_outputs(line) else None

    def store(
        self,
        target: str,
        key: str,
        platform: str,
        result: CaseResult,
        outputs: Mapping[str, bytes | Path | None],
    ) -> None:
        """An output of None removes what an earlier attempt left, which is out of date."""
        kept = {}
        for name, content in outputs.items():
            if content is None:
                (self.outputs_of(target) / name).unlink(missing_ok=True)
            elif isinstance(content, Path):
                kept[name] = file_sha256(content)
            else:
                write_whole(self.outputs_of(target) / name, content)
                kept[name] = sha256(content)
        line = JournalLine(target=target, key=key, platform=platform, result=result, kept=kept)
        unwritten = line.as_json()
        assert self._journal
        with self._writing:
            while unwritten:
                unwritten = unwritten[self._journal.write(unwritten) :]

    def outputs_of(self, target: str) -> Path:
        return self.path / _OUTPUTS / target

    def listening_of(self, target: str) -> Path:
        return self.path / _LISTENING / target

    def write_reports(self, record: RunRecord) -> None:
        write_whole(self.path / "results.json", record.as_json(indent=1))
        write_whole(self.path / "junit.xml", junit_xml(record))
        if record.suite == "cae":
            from ctrun.runner.reports.form import form_html, form_json

            write_whole(self.path / "form.json", form_json(record))
            write_whole(self.path / "form.html", form_html(record))

    def _has_outputs(self, line: JournalLine) -> bool:
        paths = {self.outputs_of(line.target) / name: kept for name, kept in line.kept.items()}
        return all(path.is_file() and file_sha256(path) == kept for path, kept in paths.items())

    def _set_previous_run_aside(self) -> None:
        """A forgotten --resume must not cost days of results."""
        previous = self.path / "previous"
        if (previous / _MARKER).exists():
            shutil.rmtree(previous)
        previous.mkdir()
        (previous / _MARKER).touch()
        for name in (*(f"{report}.old" for report in _REPORTS), _OUTPUTS, _LISTENING, _JOURNAL):
            if (self.path / name).exists():
                (self.path / name).rename(previous / name.removesuffix(".old"))
