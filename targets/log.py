"""The log of each target: in `logs/TARGET.log` of the run folder, and on stderr with `-v`.

Every line goes through `TargetLog`, which removes secrets and makes the text printable.
"""

import re
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from datetime import UTC, datetime
from io import BufferedWriter
from pathlib import Path
from urllib.parse import quote

MAX_FILE_BYTES = 4 * 2**20
"""A full TARGET.log becomes TARGET.log.1, and replaces the older one."""
MAX_LINE_LENGTH = 400
MAX_HELD_LINES = 2000
"""For each target, until the run has a folder."""
HIDDEN = "***"
_MAX_LINES_AT_ONCE = 100
_SECRET_PIECE = 4  # characters
_CREDENTIALS = re.compile(r"(?<=://)\S{1,500}(?=@)|(?<!\S)[^\s:/]{1,99}:(?!//)\S{1,500}(?=@)")
_STEPS, _DETAILS = 1, 2

_verbosity = 0
_secrets: set[str] = set()


def set_verbosity(level: int) -> None:
    """Choose what stderr shows: 1 for each step, 2 for the targets' commands and answers too."""
    global _verbosity
    _verbosity = level


def log_step(text: str) -> None:
    """Print a step that belongs to no target, if `-v` was given."""
    if _verbosity >= _STEPS:
        _print(_format("", text))


def hide(secret: str, *, pieces: bool = True) -> None:
    """Keep a secret out of every log. A console may echo it in pieces, so hide those too."""
    size = _SECRET_PIECE if pieces else len(secret)
    found = {secret[at : at + size] for at in range(max(1, len(secret) - size + 1))}
    _secrets.update(found - {""})


def without_secrets(text: str) -> str:
    if "@" in text:
        text = _CREDENTIALS.sub(HIDDEN, text)
    if not (present := [secret for secret in _secrets.copy() if secret in text]):
        return text
    masked = list(text)
    for secret in present:  # the pieces overlap, so each is searched for in the whole text
        for found in re.finditer(f"(?={re.escape(secret)})", text):
            masked[found.start() : found.start() + len(secret)] = "\0" * len(secret)
    return re.sub("\0+", HIDDEN, "".join(masked))


class RunLogs:
    """The log files of one run."""

    def __init__(self) -> None:
        self._header = f"=== A run of ctrun began at {datetime.now(UTC):%F %T} UTC ===\n"
        self._lock = threading.Lock()
        self._folder: Path | None = None
        self._held: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=MAX_HELD_LINES))
        self._files: dict[str, BufferedWriter] = {}
        self._stopped = False

    def write_to(self, folder: Path) -> None:
        """Write the lines so far, and all later ones, to files in this folder."""
        with self._lock:
            self._folder = folder
            for name, lines in self._held.items():
                self._write(folder, name, "".join(lines))
            self._held.clear()

    def add(self, name: str, lines: list[str]) -> None:
        with self._lock:
            if self._folder:
                self._write(self._folder, name, "".join(lines))
            else:
                self._held[name] += lines

    def close(self) -> None:
        with self._lock:
            self._stopped = True
            for file in self._files.values():
                with suppress(OSError):  # `_write` has already warned of it
                    file.close()

    def _write(self, folder: Path, name: str, text: str) -> None:
        if self._stopped:
            return
        data = text.encode()
        try:
            file = self._files.get(name) or self._open(folder, name)
            if file.tell() + len(data) > MAX_FILE_BYTES:
                file.close()
                Path(file.name).replace(f"{file.name}.1")
                file = self._open(folder, name)
            file.write(data)
            file.flush()
        except OSError as error:
            self._stopped = True
            _print([f"Cannot write the logs in {folder}: {error.strerror}. The run goes on.\n"])

    def _open(self, folder: Path, name: str) -> BufferedWriter:
        folder.mkdir(parents=True, exist_ok=True)
        self._files[name] = (folder / f"{quote(name, safe=' +')}.log").open("ab")
        self._files[name].write(self._header.encode())
        return self._files[name]


_current_run: ContextVar[RunLogs | None] = ContextVar("current_run", default=None)


@contextmanager
def target_logs() -> Iterator[RunLogs]:
    """Collect the logs of the targets that are made inside this block, in this thread.

    Any thread may then use those targets. Runs in other threads keep their own logs.
    """
    logs = RunLogs()
    token = _current_run.set(logs)
    try:
        yield logs
    finally:
        _current_run.reset(token)
        logs.close()


class TargetLog:
    """What one target writes to. Any thread may use it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._label = ""
        self._run = _current_run.get()

    def labelled(self, label: str) -> "TargetLog":
        """Return the same log with a label on each line, to tell parallel lanes apart."""
        log = copy(self)
        log._label = f"[{label}] "
        return log

    def step(self, text: str) -> None:
        """Log what ctrun does."""
        self._add(_STEPS, "", text)

    def sent(self, text: str | bytes) -> None:
        """Log a command to the target."""
        self._add(_DETAILS, "> ", text)

    def received(self, text: str | bytes) -> None:
        """Log an answer, or other output."""
        self._add(_DETAILS, "< ", text)

    def _add(self, level: int, sign: str, text: str | bytes) -> None:
        if isinstance(text, bytes):
            text = text.decode(errors="backslashreplace")
        if self._run:
            self._run.add(self._name, _format(f"{self._label}{sign}", text))
        if _verbosity >= level:
            _print(_format(f"{self._name}: {self._label}{sign}", text))


def _format(prefix: str, text: str) -> list[str]:
    """Make lines for the log. Secrets go first, because a secret that is cut is not recognised."""
    text = without_secrets(text.replace("\0", "\\x00"))
    lines = [line.strip("\r") for line in text.split("\n") if line.strip()]
    if (excess := len(lines) - _MAX_LINES_AT_ONCE) > 0:
        lines[:excess] = [f"({excess} lines are left out)"]
    time = datetime.now(UTC).time().isoformat("milliseconds")
    return [f"{time} {_printable(prefix + line)}\n" for line in lines]


def _printable(line: str) -> str:
    if not line.isprintable():
        line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in line[: MAX_LINE_LENGTH + 1])
    return line if len(line) <= MAX_LINE_LENGTH else f"{line[:MAX_LINE_LENGTH]}... (cut)"


def _print(lines: list[str]) -> None:
    with suppress(OSError):  # a closed stderr must not fail a job, and leaves no place to warn
        sys.stderr.write("".join(lines))
