"""A channel to one command, on a connection of its own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import paramiko

from ctrun.targets.errors import LabFault
from ctrun.targets.shell.channel import READ_SIZE

LINK_ERRORS = (OSError, EOFError, paramiko.SSHException)
_PIECE = 32768  # one large sendall takes quadratic time


class SshChannel:
    def __init__(self, transport: paramiko.Transport, command: str, timeout: float) -> None:
        self._transport = transport
        self._timeout = timeout
        try:
            with self._watchdog(timeout):
                self._session = transport.open_session(timeout=timeout)
                self._session.set_combine_stderr(True)
                self._session.exec_command(command)
        except LINK_ERRORS as error:
            transport.close()
            raise LabFault(f"cannot start a shell: {error}") from None

    def send(self, data: bytes) -> None:
        self._session.settimeout(self._timeout)
        try:
            for start in range(0, len(data), _PIECE):
                with self._watchdog(self._timeout):
                    self._session.sendall(data[start : start + _PIECE])
        except (EOFError, paramiko.SSHException) as error:
            raise ConnectionError(str(error)) from None

    def receive(self, timeout: float) -> bytes:
        self._session.settimeout(timeout)
        try:
            return self._session.recv(READ_SIZE)
        except (EOFError, paramiko.SSHException):
            return b""

    def close(self, grace: float) -> None:
        with suppress(*LINK_ERRORS), self._watchdog(grace):
            self._session.shutdown_write()
            self._session.status_event.wait(grace)
        self._transport.close()

    @contextmanager
    def _watchdog(self, seconds: float) -> Iterator[None]:
        """Close the transport if the block is slow. Paramiko never times out a write by itself."""
        timer = threading.Timer(seconds, self._transport.close)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
