"""The caller's standard input. It loses only what the program reads, as it would on the host.

A script's `while read` loop shares its input with every program that it starts. And a pipe may
never end. So a program is first offered a copy of what is there, and nothing is taken.
"""

import ctypes
import fcntl
import os
import select
import stat
import sys
import termios

from ctrun.targets.call import Cancellation
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB

_SENTINEL = b"\n"
_SPLICE_F_NONBLOCK = 2
_POLL_MILLISECONDS = 200
_tee = ctypes.CDLL(None).tee
_tee.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_size_t, ctypes.c_uint]
_tee.restype = ctypes.c_ssize_t


class Stdin:
    def __init__(self, descriptor: int, limit: int, cancellation: Cancellation) -> None:
        self._descriptor, self._limit, self._cancellation = descriptor, limit, cancellation
        status = os.fstat(descriptor)
        self.is_pipe = not stat.S_ISREG(status.st_mode)
        self._content, self._is_whole, self._is_taken = b"", True, False
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        is_readable = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_WRONLY
        if (
            not is_readable
            or os.isatty(descriptor)
            or os.path.samestat(status, os.stat(os.devnull))
        ):
            self._is_taken = True
        elif stat.S_ISREG(status.st_mode):
            start = os.lseek(descriptor, 0, os.SEEK_CUR)
            self._check_size(status.st_size - start)
            while piece := os.pread(descriptor, status.st_size or MIB, start + len(self._content)):
                self._content += piece
        elif stat.S_ISFIFO(status.st_mode):
            has_ended = any(events & select.POLLHUP for _, events in self._poll.poll(0))
            self._content = _peek(descriptor)
            held = int.from_bytes(
                fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder
            )
            self._is_whole = has_ended and len(self._content) == held
        else:
            self._is_whole = False

    @property
    def offered(self) -> bytes:
        """If more may come, it has one more byte, which shows whether the program reads so far."""
        return self._content if self._is_whole else self._content + _SENTINEL

    def wants_more(self, count: int) -> bool:
        return count > len(self._content) and not self._is_whole

    def read_all(self) -> bytes:
        """Take all of it, however long it takes to end."""
        if not self._is_whole:
            content = bytearray()
            while piece := self._read_some():
                content += piece
                self._check_size(len(content))
            self._content, self._is_whole, self._is_taken = bytes(content), True, True
        self.take(len(self._content))
        return self._content

    def take(self, count: int) -> None:
        """Take what the program has read, once."""
        if count and not self._is_taken:
            self._is_taken = True
            if not self.is_pipe:
                os.lseek(self._descriptor, count, os.SEEK_CUR)
            elif self._poll.poll(0):
                os.read(self._descriptor, count)

    def _read_some(self) -> bytes:
        while not self._cancellation.is_set:
            if self._poll.poll(_POLL_MILLISECONDS):
                return os.read(self._descriptor, MIB)
        raise LabFault("the call was cancelled")

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise SetupError(
                f"standard input has more than {self._limit // MIB:,} MiB, which is the limit for "
                "one call.\nRaise the target's file_limit_mib."
            )


def _peek(pipe: int) -> bytes:
    """Copy what a pipe holds, and leave it there."""
    size = fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)
    reading, writing = os.pipe()
    try:
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, size)
        return os.read(reading, size) if _tee(pipe, writing, size, _SPLICE_F_NONBLOCK) > 0 else b""
    finally:
        os.close(reading)
        os.close(writing)
