"""A lane on the host. Jobs use system calls for speed, and the shell only cleans up."""

import os
import shutil
import signal
import stat
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import ExitStatus, Job, Outcome
from ctrun.targets.lifecycle.driver import Slot
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.program import Program
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell.channel import read_within
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.meter.meter import take_metered_cost
from ctrun.targets.shell.shell import LOG_BYTES, Shell, command_line

_POLL_SECONDS = 0.1
_LONGEST_POLL_SECONDS = 0.5


class LocalLane(Lane):
    copies_programs = False  # so that a program finds the scripts and libraries beside it

    def __init__(self, shell: Shell, folder: str, settings: TargetSettings) -> None:
        super().__init__(shell, folder, settings)
        self._environment = {**os.environb, b"CTRUN_LANE": f"{shell.token}.job".encode()}
        self._programs: dict[str, Program] = {}
        self._running: int | None = None
        self._starting = threading.Lock()
        self._closed = False

    def run(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome:
        try:
            return super().run(job, slot, history)
        finally:
            program = self._programs[job.program]
            if not program.unchanged():
                raise SetupError(
                    f"{program.path} changed during the run.\nRun again when it is built."
                )

    def close(self, grace: float) -> None:
        with self._starting:
            self._closed = True
        self._kill_group()
        super().close(grace)

    def _install(self, role: str, program: Program) -> str:
        needs_bit = program.needs_execute_bit(bool(self.settings.launcher))
        if needs_bit and not os.access(program.path, os.X_OK):
            raise SetupError(f"{program.path} is not executable.\nRun chmod +x on it.")
        self._programs[role] = program
        return str(program.path)

    def _make_folder(self, folder: str) -> None:
        Path(folder).mkdir()

    def _put(self, path: str, content: bytes, shared: bool = False) -> None:
        Path(path).write_bytes(content)

    def _upload_file(self, source: Path, path: str) -> None:
        shutil.copyfile(source, path)  # through a link, the program could change the original

    def _download_file(self, path: str, size: int, destination: Path) -> None:
        shutil.copyfile(path, destination)

    def _execute(self, folder: str, command: list[str], blocks: int, deadline: float) -> ExitStatus:
        if not self.meter:
            return super()._execute(folder, command, blocks, deadline)
        self.shell.log.sent(command_line(*command))
        stopwatch = _Stopwatch()
        reading, writing = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        metered = [self.meter, str(writing), str(blocks), *command]
        with (
            open(reading, "rb", 0) as report,
            open(writing, "wb", 0),
            self._start(folder, metered, writing) as process,
        ):
            try:
                log = _read_log(process, stopwatch, deadline)
                while process.poll() is None and stopwatch.read() < deadline:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
                code = process.poll()
            finally:
                self._kill_group()
                self._running = None
            cost, _ = take_metered_cost(report.read() or b"")
        status = 128 - code if code is not None and code < 0 else code
        if not cost and status in (0, 126):  # then it is not the program's status
            raise LabFault(f"{self.meter} could not start the program, or wait for it")
        if status != 0:
            self.shell.log.received(log)
            self.shell.run("stop_job")
        return ExitStatus(status, stopwatch.read(), log, cost=cost)

    def _start(self, folder: str, command: list[str], report: int) -> subprocess.Popen[bytes]:
        with self._starting:
            if self._closed:
                raise LabFault("closed")
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**self._environment, b"PWD": os.fsencode(folder)},
                pass_fds=[report],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
            self._running = process.pid
        return process

    def _fetch(self, path: str, limit: int, expected: bytes | None) -> bytes | None:
        try:
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode):
                return None
            with Path(path).open("rb") as file:
                return file.read(min(status.st_size, limit))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None

    def _clear(self, folder: str) -> None:
        try:
            shutil.rmtree(folder)
        except (OSError, RecursionError):
            super()._clear(folder)

    def _kill_group(self) -> None:
        if group := self._running:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)


class _Stopwatch:
    """It leaves out the time in which ctrun was stopped, if it is read at every poll.

    The program stands still in that time too, as soon as the pipe of its output is full.
    """

    def __init__(self) -> None:
        self._seconds, self._last = 0.0, time.monotonic()

    def read(self) -> float:
        before, self._last = self._last, time.monotonic()
        self._seconds += min(self._last - before, _LONGEST_POLL_SECONDS)
        return self._seconds


def _read_log(process: subprocess.Popen[bytes], stopwatch: _Stopwatch, deadline: float) -> bytes:
    """Read the output until it or the program ends. A child may hold the pipe open."""
    assert process.stdout
    log = b""
    while stopwatch.read() < deadline:
        ended = process.poll() is not None
        with suppress(TimeoutError):
            printed = read_within(process.stdout.fileno(), 0 if ended else _POLL_SECONDS)
            if not printed:
                break
            log = (log + printed)[-LOG_BYTES:]
        if ended:
            break
    return log
