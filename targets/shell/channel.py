"""A channel, which carries bytes to and from a command on a target."""

import errno
import os
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ctrun.targets.errors import LabFault, SetupError

READ_SIZE = 2**18


class Channel(Protocol):
    """Every method may raise OSError, which means that the link is gone."""

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """Return some bytes, or none at the end of the stream. Raise TimeoutError on silence."""

    def close(self, grace: float) -> None:
        """End the command's input and give it `grace` seconds to finish. Any thread may call."""


class ProcessChannel:
    """Pipes to a command on the host. Sending fails if it reads nothing for `timeout` seconds."""

    def __init__(
        self,
        command: Sequence[str],
        timeout: float,
        folder: Path | None = None,
        errors: int = subprocess.STDOUT,
    ) -> None:
        try:
            # In its own session Ctrl-C does not kill it, so that it can clean up.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=folder,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            is_lasting = error.errno in (errno.ENOENT, errno.EACCES, errno.ENOEXEC)
            problem = f"cannot start {command[0]}: {error.strerror}"
            raise SetupError(f"{problem}.") if is_lasting else LabFault(problem) from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._timeout = timeout
        os.set_blocking(self._input.fileno(), False)

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        # If the command has ended, `receive` reports that, after the reason that it printed.
        with suppress(BrokenPipeError, ValueError):
            while unsent:
                _wait_until_ready(self._input.fileno(), select.POLLOUT, self._timeout)
                unsent = unsent[self._input.write(unsent) or 0 :]

    def receive(self, timeout: float) -> bytes:
        try:
            return read_within(self._output.fileno(), timeout)
        except ValueError:
            return b""

    def close(self, grace: float) -> None:
        with suppress(OSError):
            self._input.close()
        try:
            self._process.wait(grace)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):  # a script's children too, such as a stuck ssh
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._output.close()


def read_within(descriptor: int, timeout: float) -> bytes:
    _wait_until_ready(descriptor, select.POLLIN, timeout)
    return os.read(descriptor, READ_SIZE)


def _wait_until_ready(descriptor: int, event: int, timeout: float) -> None:
    poll = select.poll()
    poll.register(descriptor, event)
    if not poll.poll(min(1000 * timeout, 2**31 - 1)):
        raise TimeoutError
