"""One run of the agent, as requests and answers. It hides lost and repeated frames."""

import secrets
import struct
import threading
import time
from collections import deque
from collections.abc import Callable

from ctrun.targets.errors import LabFault
from ctrun.targets.kinds.serial.agent.frames import FrameReader, WireFrame
from ctrun.targets.kinds.serial.line import Line
from ctrun.targets.kinds.serial.pacing import Pacing

_HELLO, _ANSWER, _FETCH, _POLL = b"H", b"A", b"F", b"P"
_IDLE, _READY, _BUSY, _PART = b"i", b"h", b"b", b"f"
_WANTS_COST = b"\x01"  # older firmware ignores it
_REQUESTS = (b"o", b"r", b"w", b"x")
_WANTED = struct.Struct("<HHBB")
_LOGGED_BYTES = 500
_CANCEL = b"\x18"
_CANCEL_PAUSE, _CANCELS = 0.02, 25  # enough for three ticks at ten a second
_SEQUENCES, _POLLS = 2**16, 2**8


class Silence(LabFault):
    pass


class ResetByFault(Exception):
    """The program crashed, and that reset the board."""


class AgentLink:
    def __init__(self, line: Line, pace: Pacing, timeout: float, closed: threading.Event) -> None:
        self.pace, self.log = pace, line.log
        self.ticks = False
        """Whether the agent has been heard while the program ran."""
        self._line, self._timeout, self._closed = line, timeout, closed
        self._run = 1 + secrets.randbelow(2**32 - 1)
        self._sequence = self._polls = 0
        self._reader = FrameReader()
        self._frames: deque[WireFrame | None] = deque()
        self._damage_seen = False
        self._last_bytes = b""
        self._losing_since: float | None = None

    def greet(self, seconds: float) -> bytes:
        """Start a run, whatever the board was doing. Returns what the agent says of itself."""
        give_up, greetings = time.monotonic() + seconds, 0
        self.log.sent("hello")
        self._send(_HELLO, _WANTS_COST)
        while time.monotonic() < give_up:
            frame = self._next()
            if frame and (frame.kind, frame.run) == (_READY, self._run):
                self.log.received(f"ready {frame.payload.hex()}")
                return frame.payload
            if frame and frame.kind == _IDLE:
                self._send(_HELLO, _WANTS_COST)
            elif self.pace.until_asking <= 0:
                if (greetings := greetings + 1) % 3 == 0:
                    self.cancel()
                self._send(_HELLO, _WANTS_COST)
        self.log.received(self._last_bytes)  # such as a boot loader's prompt
        raise Silence(f"no agent answers on {self._line.name}")

    def cancel(self) -> None:
        """Make the tick restart a program that runs."""
        self.log.sent("cancel")
        for _ in range(_CANCELS):
            self._line.write(_CANCEL)
            time.sleep(_CANCEL_PAUSE)

    def answer(self, make: Callable[[], bytes], seconds: float) -> tuple[bytes, WireFrame]:
        """Returns the answer that the agent took, and its next request.

        `make` is called for each try, so that an answer can shrink. `seconds` is how long the agent
        may stay silent while its program runs.
        """
        following = (self._sequence + 1) % _SEQUENCES
        give_up = time.monotonic() + self._timeout
        while True:
            self._send(_ANSWER, payload := make())
            request = self._await(
                lambda f: f.kind in _REQUESTS and f.sequence == following, seconds
            )
            if request:
                self._sequence = following
                self.pace.arrived(len(payload))
                return payload, request
            self._note_loss(give_up)

    def fetch(self, start: int, end: int, first_plane: int = 0, planes: int = 0) -> bytes | None:
        """Fetch a part of a write or of the log, packed or as bit planes. None means: lost."""
        wanted = _WANTED.pack(start, end, first_plane, planes)
        self._send(_FETCH, wanted)

        def is_the_part(frame: WireFrame) -> bool:
            same = (frame.kind, frame.sequence) == (_PART, self._sequence)
            return same and frame.payload.startswith(wanted)

        if part := self._await(is_the_part, 0):
            self.pace.arrived(len(part.payload))
            self._losing_since = None
            return part.payload[len(wanted) :]
        self._losing_since = self._losing_since or time.monotonic()
        self._note_loss(self._losing_since + self._timeout)
        return None

    def finish(self, boot_wait: float) -> None:
        """Tell the agent to restart, and wait. If this is lost, the next greeting restarts it."""
        self._send(_ANSWER)
        give_up = time.monotonic() + boot_wait
        while time.monotonic() < give_up:
            self.pace.asked()
            if (frame := self._next()) and frame.kind == _IDLE:
                break

    def _note_loss(self, give_up: float) -> None:
        self.log.sent("(the last frame again)")
        self.pace.lost()
        if time.monotonic() > give_up:
            raise LabFault(f"{self._line.name} is too noisy: nothing got through")

    def _await(self, wanted: Callable[[WireFrame], bool], seconds: float) -> WireFrame | None:
        """Wait for a frame. Return None when a poll shows that the agent has not moved on."""
        polls: set[int] = set()
        began = heard_at = time.monotonic()
        while True:
            frame = self._next()
            if frame is None or frame.run != self._run:
                pass
            elif wanted(frame):
                return frame
            elif frame.kind == _IDLE:
                raise ResetByFault if any(frame.payload) else LabFault("the board restarted")
            elif frame.kind == _BUSY:
                self.ticks, heard_at = True, time.monotonic()
            elif frame.sequence == self._sequence and frame.poll in polls:
                return None
            silence = self._timeout + (0 if self.ticks else seconds)
            if time.monotonic() > min(heard_at + silence, began + 2 * seconds + silence):
                raise Silence(f"the agent did not answer for {time.monotonic() - heard_at:.0f} s")
            if self.pace.until_asking <= 0 or (self._damage_seen and not polls):
                self._polls = (self._polls + 1) % _POLLS
                polls.add(self._polls)
                self._line.write(WireFrame(_POLL, self._run, self._sequence, self._polls).encode())
                self.pace.asked()

    def _next(self) -> WireFrame | None:
        """Return the next frame, or None if no intact frame arrives within a moment."""
        if self._closed.is_set():
            raise LabFault("closed")
        if not self._frames and (received := self._line.read(self.pace.until_asking)):
            self._frames += self._reader.feed(received)
            self._last_bytes = (self._last_bytes + received)[-_LOGGED_BYTES:]
            if self._reader.inside_a_frame:
                self.pace.hearing()
        self._damage_seen = bool(self._frames) and self._frames[0] is None
        return self._frames.popleft() if self._frames else None

    def _send(self, kind: bytes, payload: bytes = b"") -> None:
        encoded = WireFrame(kind, self._run, self._sequence, self._polls, payload).encode()
        self._line.write(encoded)
        self.pace.sent(len(encoded))
