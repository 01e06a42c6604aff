"""A byte channel to a command on a target. It knows nothing of what is said over it."""

import os
import selectors
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from ctrun.targets.errors import LabFault

READ_SIZE = 2**18


class Channel(Protocol):
    """Every method may raise OSError, which means that the link is gone."""

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """Some bytes, or none at the end of the stream. Raises TimeoutError on silence."""

    def close(self, grace: float) -> None:
        """End the command's input and give it `grace` seconds to finish. Any thread may call."""


class ProcessChannel:
    """Pipes to a command on the host."""

    def __init__(self, command: Sequence[str]) -> None:
        try:
            # Its own session keeps Ctrl-C away, so that it lives to clean up.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise LabFault(f"cannot start a shell: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def send(self, data: bytes) -> None:
        try:
            self._input.write(data)
            self._input.flush()
        except ValueError as closed:
            raise BrokenPipeError from closed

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
            self._process.kill()
            self._process.wait()
        self._output.close()


def read_within(descriptor: int, timeout: float) -> bytes:
    with selectors.PollSelector() as selector:
        selector.register(descriptor, selectors.EVENT_READ)
        if not selector.select(timeout):
            raise TimeoutError
    return os.read(descriptor, READ_SIZE)
