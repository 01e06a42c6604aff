"""A serial port as a stream of bytes, any of which may be lost or changed."""

import errno
import io
import os
import re
import select
import socket
import termios
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import serial

from ctrun.targets.errors import BoardInUse, LabFault, PortDown, SetupError
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.log import TargetLog
from ctrun.targets.shell.channel import READ_SIZE

_SLICE = 0.05  # seconds


class Line:
    """Every method may raise LabFault."""

    def __init__(self, name: str, settings: SerialSettings, log: TargetLog) -> None:
        self.name, self.log = settings.port, log
        log.step(f"opening {self.name} at {settings.baud} baud")
        advice = f"Check the cable, and port and baud in targets.{name}."
        url = self.name
        if url.startswith("rfc2217://") and not settings.rtscts:
            # ser2net does not confirm DTR and RTS on a port that has no such wires.
            url += f"{'&' if '?' in url else '?'}ign_set_control"
        try:
            self._port = serial.serial_for_url(
                url, settings.baud, timeout=_SLICE, rtscts=settings.rtscts, exclusive=True
            )
        except (ValueError, TypeError, KeyError, re.error) as error:
            raise SetupError(f"{self.name}: {error}.\n{advice}") from None
        except (OSError, termios.error) as error:
            raise _explain(error, self.name, advice) from None
        self._descriptor: int | None = None
        with suppress(io.UnsupportedOperation):  # RFC 2217 has a thread, and no timeout for writes
            self._descriptor = self._port.fileno()
            self._port.timeout, self._port.write_timeout = 0, settings.link_timeout
        if self.name.startswith("socket://"):
            with socket.socket(fileno=os.dup(self._port.fileno())) as link:
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def write(self, data: bytes) -> None:
        with self._explaining():
            self._port.write(data)

    def read(self, seconds: float) -> bytes:
        """Return the bytes that have arrived. It waits only briefly, so that callers can stop."""
        with self._explaining():
            if self._descriptor is None:
                return self._port.read(self._port.in_waiting or 1)
            select.select([self._descriptor], [], [], min(max(seconds, 0), _SLICE))
            return self._port.read(READ_SIZE)

    def close(self) -> None:
        with suppress(OSError, termios.error):
            self._port.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            raise _fault_of(self.name)(f"the link was lost ({self.name}: {error})") from None


def check_unused(name: str, settings: SerialSettings, log: TargetLog) -> None:
    """Raise if someone else may have the port. A missing port is fine: a flash may create it."""
    try:
        with closing(Line(name, settings, log)) as line:
            for _ in range(5):  # a terminal server may accept, explain, and only then hang up
                line.read(_SLICE)
    except (BoardInUse, PortDown):
        raise
    except LabFault:
        pass


def address_of(port: str) -> str:
    """Return one name for a port, whichever symbolic link or protocol leads to it."""
    return port.partition("://")[2].partition("?")[0] or os.path.realpath(port)


def _explain(error: Exception, port: str, advice: str) -> LabFault | SetupError:
    cause = error.__context__ or error
    code = cause.args[0] if cause.args else None
    if code == errno.EACCES:
        return SetupError(
            f"you have no permission to open {port}.\n"
            "Join the group that owns it, usually dialout, and log in again."
        )
    if code in (errno.EAGAIN, errno.EBUSY):
        return BoardInUse(f"another program has {port} open.\nClose it, or set lock_wait.")
    if code in (errno.ENOTTY, errno.EISDIR):
        return SetupError(f"{port} is not a serial port.\n{advice}")
    if not isinstance(cause, OSError | termios.error):
        return SetupError(f"{port} is not a URL such as socket://HOST:PORT.\n{advice}")
    problem = getattr(cause, "strerror", None) or cause
    return _fault_of(port)(f"cannot open {port}: {problem}.\n{advice}")


def _fault_of(port: str) -> type[LabFault]:
    return PortDown if "://" in port else LabFault
