"""The run folder: its lock, the journal that --resume reads, and the outputs that are kept."""

import fcntl
import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from ctrun.runner.files.hashes import file_sha256, sha256
from ctrun.runner.reports.files import write_derived_reports
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult, Entry, RunRecord
from ctrun.runner.results.stored import PLOT_DATA, RESULTS, plot_data_path
from ctrun.runner.text import notify
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import MIB

_MARKER = ".ctrun-run"
_JOURNAL = "journal.jsonl"
_OUTPUTS = "outputs"
_LISTENING = "listening"
_RESERVE = ".reserve"
_RESERVE_BYTES = 4 * MIB
_REPORTS = (RESULTS, "report.html", "junit.xml", "form.json", "form.html")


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
            # While an old record is there, no case has run since, so that one is the real one.
            has_run = not (path / f"{RESULTS}.old").exists()
            for report in (path / name for name in _REPORTS):
                if has_run and report.exists():
                    report.replace(f"{report}.old")
                report.unlink(missing_ok=True)


class RunFolder:
    def __init__(
        self, path: Path, needs_outputs: bool = False, reuses_failures: bool = True
    ) -> None:
        """With `needs_outputs`, a result is reused only while its outputs are still there."""
        self.path = path
        self._needs_outputs = needs_outputs
        self._reuses_failures = reuses_failures
        self.trouble: str | None = None
        """Why it cannot be written to."""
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
        with (self.path / _RESERVE).open("wb") as reserve, suppress(OSError):
            self._files.callback(self._release_reserve)
            os.posix_fallocate(reserve.fileno(), 0, _RESERVE_BYTES)
        for line in _journal_lines(self.path):
            self._earlier[line.target, line.result.id] = line
            self._last_platform[line.target] = line.platform
        size = journal.stat().st_size
        if size and os.pread(self._journal.fileno(), 1, size - 1) != b"\n":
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
        plot_data: PlotData | None,
    ) -> None:
        """An output of None removes what an earlier attempt left, which is out of date.

        On a full disk the result still stands, and goes into the reserve without its outputs.
        """
        files = {self.outputs_of(target) / name: content for name, content in outputs.items()}
        if plot_data:
            files[plot_data_path(self.path, target, result.id)] = plot_data.as_json()
        kept = {
            name: file_sha256(content) if isinstance(content, Path) else sha256(content)
            for name, content in outputs.items()
            if content is not None
        }
        line = JournalLine(target=target, key=key, platform=platform, result=result, kept=kept)
        with self._noting_trouble():
            for path, content in files.items():
                if not isinstance(content, Path):
                    path.unlink(missing_ok=True)
                if isinstance(content, bytes) and not self.trouble:
                    write_whole(path, content)
        for _ in range(2):
            with self._noting_trouble():
                self._append(line.as_json())
                return

    def outputs_of(self, target: str) -> Path:
        return self.path / _OUTPUTS / target

    def listening_of(self, target: str) -> Path:
        return self.path / _LISTENING / target

    def write_reports(self, record: RunRecord) -> None:
        """Without room for them, the summary that is printed still has every result."""
        self._release_reserve()
        try:
            write_whole(self.path / RESULTS, record.as_json(indent=1))
            write_derived_reports(record, self.path)
        except OSError as error:
            notify(f"{error.filename}: {error.strerror}. Make room, then run again with --resume.")
            if record.verdict != "fail":
                record.verdict = "error"

    def _append(self, line: bytes) -> None:
        assert self._journal
        with self._writing:
            end = self._journal.seek(0, os.SEEK_END)
            try:
                while line:
                    line = line[self._journal.write(line) :]
            except OSError:
                self._journal.truncate(end)  # or the next line would be joined to this half
                raise

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.trouble = f"cannot write to {self.path}: {error.strerror}"
            self._release_reserve()

    def _release_reserve(self) -> None:
        (self.path / _RESERVE).unlink(missing_ok=True)

    def _has_outputs(self, line: JournalLine) -> bool:
        paths = {self.outputs_of(line.target) / name: kept for name, kept in line.kept.items()}
        return all(path.is_file() and file_sha256(path) == kept for path, kept in paths.items())

    def _set_previous_run_aside(self) -> None:
        """A forgotten --resume must not cost days of results."""
        previous, largest = self.path / "previous", self.path / "largest"
        # Nor must a few short runs, with -k or --failed, push the long one out.
        kept = max(self.path, previous, largest, key=_results_in)
        if kept != largest and (largest / _MARKER).exists():
            shutil.rmtree(largest)
        if kept == previous:
            previous.rename(largest)
        elif (previous / _MARKER).exists():
            shutil.rmtree(previous)
        previous.mkdir()
        (previous / _MARKER).touch()
        for name in (
            *(f"{report}.old" for report in _REPORTS),
            _OUTPUTS,
            PLOT_DATA,
            _LISTENING,
            _JOURNAL,
        ):
            if (self.path / name).exists():
                (self.path / name).rename(previous / name.removesuffix(".old"))


def _results_in(run: Path) -> int:
    """A resumed run may have several lines for a case, which counts once."""
    return len({(line.target, line.result.id) for line in _journal_lines(run)})


def _journal_lines(run: Path) -> Iterator[JournalLine]:
    with suppress(FileNotFoundError), (run / _JOURNAL).open("rb") as lines:
        for text in lines:
            with suppress(ValidationError):  # cut off by a crash, so that case runs again
                yield JournalLine.model_validate_json(text)
