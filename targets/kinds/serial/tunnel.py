"""A channel over a console, on which every piece is checksummed and retried.

The board's side is pump.sh. Each side has one piece in flight, named by its place in the stream
modulo a million, so a lost piece can go again in a smaller size. All is printable, and the host's
lines start with #, so that they are comments to the shell of a board that rebooted.

    #TAG b|t FROM TO SUM TEXT    input, as base64 or as a format for printf; a long TEXT
                                 has the next line to itself, after a #
    #TAG k GOT.SIZE.0 (twice)    output was received up to GOT; send at most SIZE more
    #TAG p GOT.SIZE.ID (twice)   the same, and what has become of the input?
    TAG a GOT.ID (twice)         input was received up to GOT
    TAG d FROM SUM TEXT          output, as base64 or hexadecimal; a dot ends it
    TAG ?                        a line was damaged
"""

import base64
import hashlib
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ctrun.targets.errors import LabFault
from ctrun.targets.kinds.serial.console import Pump, stop_pump
from ctrun.targets.kinds.serial.line import Line
from ctrun.targets.kinds.serial.pacing import Pacing

_MODULUS = 1_000_000
_SMALLEST = 64
_LONGEST = 16000  # well within what Linux buffers for a terminal
_LONGEST_INLINE = 400
_ENCODED = re.compile(r"[A-Za-z0-9+/]{40}")
_PLAIN = bytes(range(ord(" "), ord("~") + 1)).translate(None, b"%\\")
_ESCAPED = re.compile(rb"[^ -~]|[%\\]|\A[ -]| \Z")


class Tunnel:
    def __init__(self, line: Line, pump: Pump, baud: int, timeout: float) -> None:
        self._line, self._pump, self._timeout = line, pump, timeout
        self._up = Pacing(baud, _SMALLEST, _LONGEST, timeout)
        self._down = Pacing(baud, _SMALLEST, _LONGEST, timeout)
        self._report = re.compile(
            rf"{pump.tag} (?:a (\d{{1,6}})\.(\d+) \1\.\2|d (\d+) (\w+) (\S+))"
        )
        self._unread = b""
        self._output = bytearray()
        self._output_ended = False
        self._got = 0
        self._delivered = 0
        self._offered: set[int] = set()
        """Where the pieces end that were sent from `_delivered`."""
        self._polls = 0
        self._unanswered = False
        self._decisive_poll = 0
        """An answer to this poll or a later one tells that the last piece was lost."""
        self._piece_lost = False
        self._closed = False
        self._using = threading.Lock()

    def send(self, data: bytes) -> None:
        with self._in_use():
            position = 0
            while position < len(data):
                position += self._deliver(data[position : position + _LONGEST])
            self._down.sent(0)

    def receive(self, timeout: float) -> bytes:
        with self._in_use():
            deadline = time.monotonic() + timeout
            while not (self._output or self._output_ended):
                if not self._listen(self._down, deadline):
                    raise TimeoutError
            output, self._output = bytes(self._output), bytearray()
            return output

    def close(self, grace: float) -> None:
        self._closed = True
        with self._using, suppress(LabFault):
            stop_pump(self._line, self._pump, grace)
        self._line.close()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._using:
            self._check_open()
            yield

    def _check_open(self) -> None:
        if self._closed:
            raise ConnectionError("closed")

    def _deliver(self, data: bytes) -> int:
        """Send one piece of the data, and return how many bytes the board took."""
        start, deadline = self._delivered, time.monotonic() + self._timeout
        self._piece_lost = True
        while self._delivered == start:
            if self._piece_lost:
                self._offer(data)
            if not self._listen(self._up, deadline):
                raise TimeoutError
        taken = (self._delivered - start) % _MODULUS
        self._up.arrived(taken)
        return taken

    def _offer(self, data: bytes) -> None:
        if self._offered:
            self._line.log.sent("(the last piece again)")
            self._up.lost()
        kind, taken, text = self._encode(data, self._up.size)
        end = (self._delivered + taken) % _MODULUS
        places = f"{kind} {self._delivered} {end}"
        self._offered.add(end)
        self._piece_lost, self._unanswered, self._decisive_poll = False, False, self._polls + 1
        gap = " " if len(text) <= _LONGEST_INLINE else "\n#"
        self._write(f"{places} {self._sum(f'{places} {text}')}{gap}{text}")
        self._up.sent(len(text))

    def _encode(self, data: bytes, size: int) -> tuple[str, int, str]:
        """Encode a piece. Text is shorter as a format, and then costs the board no process."""
        piece = data[: size // 4 * 3]
        if self._pump.has_base64 and 3 * _length_as_format(piece) > 4 * len(piece) + 30:
            return "b", len(piece), base64.b64encode(piece).decode()
        taken, text = len(piece), _as_format(piece)
        while len(text) > size:
            taken = taken * size // len(text)
            text = _as_format(data[:taken])
        return "t", taken, text.decode()

    def _listen(self, pace: Pacing, deadline: float) -> bool:
        """Handle what arrives within a moment. Return False at the deadline, if nothing helped."""
        self._check_open()
        if pace.until_asking <= 0:
            self._poll(pace)
        heard = self._line.read(min(pace.until_asking, deadline - time.monotonic()))
        *lines, self._unread = (self._unread[-2 * _LONGEST :] + heard).split(b"\n")
        if self._pump.tag.encode() in self._unread and heard:
            pace.hearing()
        useful = [
            self._handle_line(line.decode("ascii", "replace").strip(), pace) for line in lines
        ]
        return any(useful) or time.monotonic() < deadline

    def _handle_line(self, line: str, pace: Pacing) -> bool:
        """Handle one line, and return whether the input or the output advanced."""
        if re.search(rf"#{self._pump.tag} [btp] \d+[ .]\d", line):
            raise ConnectionError("the console echoes again, as after a reboot")
        report = self._report.search(line)
        if report and report[1]:
            return self._take_receipt(int(report[1]), int(report[2]))
        if report and report[4] == self._sum(f"{report[3]} {report[5]}"):
            return report[3] == str(self._got) and self._take_output(report[5])
        if line:  # it may be a damaged piece of a file, which the log must not hold
            is_ours = self._pump.tag in line or _ENCODED.search(line)
            self._line.log.received(f"(a damaged line of {len(line)} bytes)" if is_ours else line)
        if f"{self._pump.tag} d" in line or len(line) > 4 * _SMALLEST:
            self._down.lost()
        if self._pump.tag in line and not self._unanswered:
            self._poll(pace)
        return False

    def _take_receipt(self, got: int, poll: int) -> bool:
        self._unanswered &= poll != self._polls
        if got in self._offered:
            self._delivered, self._offered = got, set()
            return True
        self._piece_lost |= self._decisive_poll <= poll <= self._polls
        return False

    def _take_output(self, text: str) -> bool:
        if text == ".":
            self._output_ended = True
            return True
        try:
            self._output += base64.b64decode(text) if self._pump.has_base64 else bytes.fromhex(text)
        except ValueError:
            raise ConnectionError("the board cannot encode its output") from None
        self._got = (self._got + len(text)) % _MODULUS
        self._down.arrived(len(text))
        self._write(f"k {self._request(0)}")
        self._down.sent(0)
        return True

    def _poll(self, pace: Pacing) -> None:
        self._polls += 1
        self._unanswered = True
        self._line.write(b"#\n")  # ends a line that has lost its end
        self._write(f"p {self._request(self._polls)}")
        pace.asked()

    def _request(self, poll: int) -> str:
        return " ".join(2 * [f"{self._got}.{self._down.size // 4 * 4}.{poll}"])

    def _write(self, words: str) -> None:
        self._line.write(f"#{self._pump.tag} {words}\n".encode())

    def _sum(self, text: str) -> str:
        content = f"{self._pump.tag} {text}\n".encode()
        return hashlib.new(self._pump.algorithm, content).hexdigest()[:12]


def _length_as_format(data: bytes) -> int:
    """Estimate the length without escaping, which is slow. It ignores the first and last byte."""
    return len(data) + 3 * len(data.translate(None, _PLAIN)) - 2 * data.count(b"\n")


def _as_format(data: bytes) -> bytes:
    return _ESCAPED.sub(lambda byte: rb"\n" if byte[0] == b"\n" else rb"\%03o" % ord(byte[0]), data)
