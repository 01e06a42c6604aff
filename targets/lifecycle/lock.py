"""A lock that keeps two runs on one host from using one board."""

import errno
import hashlib
import os
import random
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ctrun.targets.errors import BoardInUse, SetupError

T = TypeVar("T")
_CREDENTIALS = struct.Struct("3i")


class BoardLock:
    """A lock that is an abstract socket. All users see it, and it ends when its process dies."""

    def __init__(self) -> None:
        self._held: socket.socket | None = None

    def acquire(self, address: str, may_share: bool) -> None:
        if self._held:
            return
        name = b"\0ctrun-" + hashlib.sha256(os.fsencode(address)).hexdigest().encode()
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(name)
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            claim.listen(socket.SOMAXCONN)
            self._held = claim
            return
        holder = _holder(name)
        if holder != os.getpid():
            process = f" (process {holder})" if holder else ""
            raise BoardInUse(
                f"another run on this machine{process} is using {address}.\n"
                "Wait for it, or set lock_wait to the seconds that ctrun may wait."
            )
        if not may_share:
            raise SetupError(f"two targets of this run are both {address}.\nRun them in turn.")

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None


def wait_for_board(take: Callable[[], T], seconds: float, closed: threading.Event) -> T:
    give_up = time.monotonic() + seconds
    while True:
        try:
            return take()
        except BoardInUse:
            # Two runs that start together block each other, so each waits a random time.
            if time.monotonic() >= give_up or closed.wait(random.uniform(0.5, 2)):
                raise


def _holder(name: bytes) -> int | None:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as asking:
        asking.setblocking(False)
        asking.connect(name)
        peer = asking.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        return int(_CREDENTIALS.unpack(peer)[0])
    return None
