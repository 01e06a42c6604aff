"""A channel to the first process of a container. The container ends with the channel."""

import socket
import struct
import time
from contextlib import suppress
from typing import Any

from docker.errors import APIError

from ctrun.targets.kinds.docker.engine import ENGINE_ERRORS, DockerEngine
from ctrun.targets.shell.channel import READ_SIZE

_FRAME_HEADER = struct.Struct(">4xI")


class CannotStart(Exception):
    pass


class ContainerChannel:
    def __init__(self, engine: DockerEngine, options: dict[str, Any]) -> None:
        """Start the container. Closing the channel also closes the connection to the engine."""
        self._engine = engine
        self._frames = bytearray()
        self._container: str | None = None
        self._socket: Any = None
        try:
            with engine.explaining():
                self._start(options)
        except BaseException:
            self.close(0)
            raise

    def _start(self, options: dict[str, Any]) -> None:
        api = self._engine.api
        try:
            # With these the engine ends the input when we go away, even by kill -9.
            created = api.create_container(**options, stdin_open=True, detach=False)
            container = self._container = created["Id"]
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            self._attached = api.attach_socket(container, streams)
            # A plain socket comes wrapped in a file, and a TLS one does not.
            self._socket = getattr(self._attached, "_sock", self._attached)
            api.start(container)
        except APIError as error:
            raise CannotStart(error.explanation) from None

    def send(self, data: bytes) -> None:
        self._socket.settimeout(self._engine.api.timeout)
        for start in range(0, len(data), READ_SIZE):
            self._socket.sendall(data[start : start + READ_SIZE])

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while not (payload := self._take_whole_frames()):
            self._socket.settimeout(max(deadline - time.monotonic(), 0.001))
            if not (received := self._socket.recv(READ_SIZE)):
                raise ConnectionError("the container or the Docker engine stopped")
            self._frames += received
        return payload

    def close(self, grace: float) -> None:
        if self._container:
            self._engine.remove(self._container)
        if self._socket:
            with suppress(*ENGINE_ERRORS):
                self._socket.shutdown(socket.SHUT_RDWR)
            with suppress(*ENGINE_ERRORS):
                self._socket.close()
        self._engine.api.close()

    def _take_whole_frames(self) -> bytes:
        payloads, position = [], 0
        while (start := position + _FRAME_HEADER.size) <= len(self._frames):
            end = start + _FRAME_HEADER.unpack_from(self._frames, position)[0]
            if end > len(self._frames):
                break
            payloads.append(self._frames[start:end])
            position = end
        del self._frames[:position]
        return b"".join(payloads)
