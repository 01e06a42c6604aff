"""The journal: each result is stored as soon as it is known, so that --resume can reuse it."""

import os
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import FileIO
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ctrun.runner.files.hashes import file_sha256, sha256
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult, Entry
from ctrun.runner.results.rotation import remove_old_reports, set_run_aside
from ctrun.runner.results.run_folder import JOURNAL, RunFolder
from ctrun.runner.results.stored import plot_data_path
from ctrun.targets.files import write_whole
from ctrun.targets.job import MIB

_RESERVE = ".reserve"
"""A file that is deleted when the disk fills up, to make room for the last results."""
_RESERVE_BYTES = 4 * MIB


@dataclass(frozen=True)
class JudgedCase:
    result: CaseResult
    outputs: Mapping[str, bytes | Path | None]
    """By name in the run folder. A Path is there already. None removes an older file."""
    plot_data: PlotData | None = None
    reusable: bool = True
    """False if --resume should run the case again."""
    hashes: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of those outputs for which it is already known."""

    def line(self, target: str, key: str, platform: str, boards: Collection[str]) -> "JournalLine":
        kept = {
            name: self.hashes.get(name)
            or (file_sha256(content) if isinstance(content, Path) else sha256(content))
            for name, content in self.outputs.items()
            if isinstance(content, Path) or (content is not None and self.reusable)
        }
        line = JournalLine(target=target, key=key, platform=platform, result=self.result, kept=kept)
        return line.replace(boards=list(boards)) if boards and not self.result.board else line


class JournalLine(Entry):
    format: Literal[1] = 1
    target: str
    key: str
    """A hash of all that the result depends on, except the platform."""
    platform: str
    """What only the target can tell, such as its kernel."""
    result: CaseResult
    kept: dict[str, str]
    """The hash of each output that was kept."""
    boards: list[str] | None = None
    """All boards of the pool, if the result does not name the one that gave it."""
    unsaved: Literal[True] | None = None
    """The case's outputs or plot data could not be written."""

    def ran_within(self, boards: Collection[str]) -> bool:
        """Tell whether the pool still has each board that may have given this result."""
        return {self.result.board, *(self.boards or [])} - {None} <= set(boards)


class Journal:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.write_error: str | None = None
        self.unsaved: set[tuple[str, str]] = set()
        """The target and id of each case whose files or result could not be written."""
        self._file: FileIO | None = None
        self._writing = threading.Lock()
        self._earlier: dict[tuple[str, str], JournalLine] = {}
        self._last_platform: dict[str, str] = {}

    def begin(self, resume: bool) -> None:
        """Open the journal. Without `resume`, the last run's files are set aside first."""
        if self._file:
            return  # a run may have several rounds
        path = self.folder.path / JOURNAL
        if not resume and path.exists() and path.stat().st_size:
            set_run_aside(self.folder, _count_results)
        remove_old_reports(self.folder)
        self._file = path.open("a+b", buffering=0)
        with (self.folder.path / _RESERVE).open("wb") as reserve, suppress(OSError):
            os.posix_fallocate(reserve.fileno(), 0, _RESERVE_BYTES)
        for line in _lines_in(self.folder.path):
            self._earlier[line.target, line.result.id] = line
            self._last_platform[line.target] = line.platform
        size = path.stat().st_size
        if size and os.pread(self._file.fileno(), 1, size - 1) != b"\n":
            self._file.write(b"\n")

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._release_reserve()

    def earlier(
        self, target: str, case_id: str, key: str, platform: str | None
    ) -> JournalLine | None:
        """Find a stored result that still holds. With no platform, the last one seen is assumed."""
        line = self._earlier.pop((target, case_id), None)
        wanted = key, platform or self._last_platform.get(target)
        return line if line and (line.key, line.platform) == wanted else None

    def has_outputs(self, line: JournalLine) -> bool:
        folder = self.folder.outputs_of(line.target)
        paths = {folder / name: kept for name, kept in line.kept.items()}
        return all(path.is_file() and file_sha256(path) == kept for path, kept in paths.items())

    def store(
        self, target: str, key: str, platform: str, case: JudgedCase, boards: Collection[str]
    ) -> JournalLine:
        """Store a result and its outputs. On a full disk, only the result is stored."""
        files = {self.folder.outputs_of(target) / name: each for name, each in case.outputs.items()}
        if case.plot_data:
            path = plot_data_path(self.folder.path, target, case.result.id)
            files[path] = case.plot_data.as_json()
        line = case.line(target, key, platform, boards)
        with self._noting_errors():
            for path, content in files.items():
                if not isinstance(content, Path):
                    path.unlink(missing_ok=True)
                if isinstance(content, bytes) and not self.write_error:
                    write_whole(path, content)
        if self.write_error and any(isinstance(each, bytes) for each in files.values()):
            line = line.replace(unsaved=True)
            self.unsaved.add((target, case.result.id))
        for _ in range(2):
            with self._noting_errors():
                self._append(line.as_json())
                return line
        self.unsaved.add((target, case.result.id))
        return line

    def _append(self, line: bytes) -> None:
        assert self._file
        with self._writing:
            end = self._file.seek(0, os.SEEK_END)
            try:
                while line:
                    line = line[self._file.write(line) :]
            except OSError:
                self._file.truncate(end)  # or the next line would be joined to this half
                raise

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.write_error = f"cannot write to {self.folder.path}: {error.strerror}"
            self._release_reserve()

    def _release_reserve(self) -> None:
        (self.folder.path / _RESERVE).unlink(missing_ok=True)


def _count_results(run: Path) -> int:
    """Count the cases that have a result. A resumed run may have several lines for one case."""
    lines = (line for line in _lines_in(run) if not line.result.twin)  # extra cases do not count
    return len({(line.target, line.result.id) for line in lines})


def _lines_in(run: Path) -> Iterator[JournalLine]:
    with suppress(FileNotFoundError), (run / JOURNAL).open("rb") as lines:
        for text in lines:
            with suppress(ValidationError):  # a crash cut it off, so that case runs again
                yield JournalLine.model_validate_json(text)
