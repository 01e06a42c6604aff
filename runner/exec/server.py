"""The process that keeps a target open for the stand-ins. The first call starts it."""

import gc
import marshal
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctrun.runner.exec.calls import Request, answer
from ctrun.runner.exec.session import Session
from ctrun.runner.exec.stand_in import ACCEPTED, Lock, Reply, is_this_user, receive
from ctrun.targets.call import Cancellation
from ctrun.targets.log import set_verbosity

_WAKE_SECONDS = 0.2
_FIRST_CALL_SECONDS = 5.0
_DONE: Reply = 0, b"", b"", None


class Server:
    def __init__(self, listener: socket.socket, place: str, session: Session) -> None:
        self._listener, self._place, self._session = listener, place, session
        self._calls: list[threading.Thread] = []
        self._idle_seconds, self._last_busy = _FIRST_CALL_SECONDS, time.monotonic()
        self._stopping, self._stopped = threading.Event(), threading.Event()

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._stopping.set())
        self._listener.settimeout(_WAKE_SECONDS)
        try:
            while not (self._stopping.is_set() or self._is_idle()):
                with suppress(TimeoutError):
                    link = self._listener.accept()[0]
                    call = threading.Thread(target=self._serve, args=[link], daemon=True)
                    call.start()
                    self._calls.append(call)
        finally:
            self._end()

    def _is_idle(self) -> bool:
        if self._calls:
            self._last_busy = time.monotonic()
            self._calls = [call for call in self._calls if call.is_alive()]
            return False
        return time.monotonic() - self._last_busy > self._idle_seconds

    def _end(self) -> None:
        """A call that comes now waits for the lock, and then starts another server."""
        try:
            with suppress(FileNotFoundError), Lock(self._place):
                Path(f"{self._place}.socket").unlink(missing_ok=True)
                self._listener.close()
                self._session.close()
                if not (log := Path(f"{self._place}.log")).stat().st_size:
                    log.unlink()
        finally:
            self._session.close()  # also if someone has removed the folder
            self._stopped.set()
        give_up = time.monotonic() + _FIRST_CALL_SECONDS
        for call in self._calls:
            call.join(max(0, give_up - time.monotonic()))

    def _serve(self, link: socket.socket) -> None:
        with link, suppress(EOFError, ConnectionError):  # the caller has gone
            if not is_this_user(link):
                return
            size, descriptors, _, _ = socket.recv_fds(link, 8, 1)
            if not descriptors:
                return
            with open(descriptors[0], "rb", buffering=0) as stdin:
                message = marshal.loads(receive(link, int.from_bytes(size, "big")))
                link.sendall(ACCEPTED)
                reply = self._handle(link, stdin.fileno(), message)
            data = marshal.dumps(reply)
            link.sendall(len(data).to_bytes(8, "big") + data)
            link.shutdown(socket.SHUT_RDWR)

    def _handle(self, link: socket.socket, stdin: int, message: dict[str, Any]) -> Reply:
        if "stop" in message:
            self._stopping.set()
            self._stopped.wait()
            return _DONE
        self._idle_seconds = message.get("idle", self._idle_seconds)
        request, cancellation = Request(**message["request"]), Cancellation()
        threading.Thread(target=_watch, args=[link.dup(), cancellation], daemon=True).start()
        return answer(self._session, request, stdin, cancellation)


def _watch(link: socket.socket, cancellation: Cancellation) -> None:
    """Stop the program when its caller goes away."""
    with link, suppress(ConnectionError):
        link.recv(1)
    cancellation.set()


def main(place: str, config: str, target: str, verbosity: str) -> None:
    if os.fork():  # a tool that kills the first caller's children must not find the server
        os._exit(0)
    listener = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    set_verbosity(int(verbosity))
    gc.freeze()
    Server(listener, place, Session(Path(config), target)).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
