"""The protocol between ctrun and a POSIX shell on a target. The shell's side is lane.sh."""

import os
import secrets
import shlex
import time
from collections.abc import Callable
from importlib.resources import files

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.log import TargetLog
from ctrun.targets.shell.channel import Channel

LOG_BYTES = 4000  # enough for an error, and the usage that a codec prints after it
NOISE = "another process on the target printed to the connection"
_MAX_LINE = 2**16
_FETCHES = 5
_SLOWEST_DISK = 2**17  # bytes per second


class Shell:
    def __init__(
        self,
        channel: Channel,
        token: str,
        timeout: float,
        log: TargetLog,
        on_close: Callable[[str], object],
    ) -> None:
        """`token` tags the shell's processes on the target. `on_close` is called with it."""
        self.token, self.timeout, self.log = token, timeout, log.labelled(token[:4])
        self._channel, self._on_close = channel, on_close
        self._mark = secrets.token_hex(8).encode()
        self._received = bytearray()
        self._unsent = b""
        self._text = b""
        self._answer = ""
        self._reports: dict[str, str] = {}

    def greet(self) -> None:
        self.log.step("starting a shell")
        self._unsent += b"mark=%b\n" % self._mark  # not logged, because a job may read the log
        self.say(f"token={self.token} log_bytes={LOG_BYTES}")
        self.load("shell/lane.sh")
        self.run(":")

    def load(self, script: str) -> None:
        """Define the functions of one of ctrun's scripts."""
        self.log.sent(f"(the script {script})")
        self._unsent += f"{shell_script(script)}\n".encode()

    def close(self, grace: float) -> None:
        self.log.step("closing the shell")
        self._on_close(self.token)
        self._channel.close(grace)

    def call(self, *words: str | int, disk_bytes: int = 0) -> tuple[bool, str]:
        return self.run(command_line(*words), disk_bytes)

    def run(self, script: str, disk_bytes: int = 0) -> tuple[bool, str]:
        """Run a script, and return its success and output. `disk_bytes` extends the timeout."""
        self.say(f"{{ {script}\n}} </dev/null; report status $?", script)
        succeeded = self.expect("status", disk_bytes) == "0"
        return succeeded, self.take_text().decode(errors="replace").strip()

    def ask(self, script: str, disk_bytes: int = 0) -> tuple[bool, str]:
        """Like `run`, but the output has nothing that other processes print. It is a subshell."""
        asking = f"{{ ( {script}\n) 2>&1; report status $?; }} </dev/null | answer"
        self.say(f"{asking}; report answered", script)
        succeeded = self.expect("status", disk_bytes) == "0"
        self.expect("answered")
        self.take_text()
        answer, self._answer = self._answer, ""
        return succeeded, answer.strip()

    def put(self, path: str, content: bytes) -> None:
        self.feed(command_line("put", path, len(content)), content, len(content))

    def feed(self, command: str, content: bytes, disk_bytes: int) -> str:
        """Run a command that reports `ready`, reads the content, and writes `disk_bytes` bytes.

        Returns what it printed.
        """
        self.say(f"{command}; report stored")
        # A shell reads ahead, so send the content only when the command is running.
        self.expect("ready")
        self.log.sent(f"({len(content)} bytes)")
        self._send(content)
        self.expect("stored", disk_bytes)
        return self.take_text().decode(errors="replace")

    def get(self, path: str, limit: int) -> bytes | None:
        """Fetch up to `limit` bytes of a regular file. Return None if there is no such file."""
        closing = b"\n%b sent" % self._mark
        for _ in range(_FETCHES):
            self.say(f"{command_line('get', path, limit)}; report sent $?")
            size = self.expect("size")
            content, is_framed = None, True
            if size.isdecimal() and int(size) <= limit:
                while len(self._received) < int(size) + len(closing):
                    if not self._receive(self.timeout):
                        raise LabFault(f"the link stalled while {path} was fetched")
                content = bytes(self._received[: int(size)])
                del self._received[: int(size)]
                is_framed = self._received.startswith(closing)  # any byte of noise would move it
            if self.expect("sent") != "0" or (content is None and size != "none"):
                raise LabFault(f"cannot read {path} on the target")
            self.take_text()
            if is_framed:
                return content
        raise LabFault(f"{NOISE} while {path} was fetched")

    def capture(self, script: str, limit: int, disk_bytes: int = 0) -> bytes | None:
        """Run a script, and return up to `limit` bytes of its output, or None if it fails."""
        self.say(
            f"report begun; {{ {script}\n}} </dev/null 2>/dev/null; report captured $?", script
        )
        self.expect("begun")
        closing, searched = b"\n" + self._mark + b" captured", 0
        while (end := self._received.find(closing, searched)) < 0:
            searched = max(0, len(self._received) - len(closing))
            if searched > 2 * limit + _MAX_LINE:
                raise LabFault("the target sent bytes without end")
            if not self._receive(self.timeout + max(limit, disk_bytes) / _SLOWEST_DISK):
                raise LabFault("the link stalled while an output was fetched")
        content = bytes(self._received[: min(end, limit)])
        del self._received[:end]
        self.log.received(f"({end} bytes)")
        return content if self.expect("captured") == "0" else None

    def say(self, line: str, logged_as: str | None = None) -> None:
        """Queue a line. It is sent when an answer is awaited."""
        self.log.sent(logged_as or line)
        self._unsent += os.fsencode(line) + b"\n"

    def flush(self) -> None:
        """Send the queued lines."""
        if self._unsent:
            lines, self._unsent = self._unsent, b""
            self._send(lines)

    def expect(self, tag: str, disk_bytes: int = 0) -> str:
        timeout = self.timeout + disk_bytes / _SLOWEST_DISK
        value = self.wait_for(tag, timeout)
        if value is None:
            raise LabFault(f"the target did not answer for {timeout:.0f} s")
        return value

    def wait_for(self, tag: str, timeout: float) -> str | None:
        """Return the value of the next report with this tag, or None if none comes in time."""
        self.flush()
        deadline = time.monotonic() + timeout
        while tag not in self._reports:
            line, ended, _ = self._received[:_MAX_LINE].partition(b"\n")
            if ended or len(line) == _MAX_LINE:
                del self._received[: len(line) + len(ended)]
                self._handle_line(bytes(line))
            elif (left := deadline - time.monotonic()) < -self.timeout:
                return None  # noise without end
            elif not self._receive(max(left, 0.001)):
                return None
        return self._reports.pop(tag)

    def take_text(self) -> bytes:
        """Return what was printed since the last call, without the reports."""
        text, self._text = self._text, b""
        return text

    def _handle_line(self, line: bytes) -> None:
        if line.startswith(self._mark):
            _, tag, value = [*line.decode(errors="replace").split(" ", 2), "", ""][:3]
            if tag == "status" and value.endswith("\r"):
                raise SetupError(
                    "the connection turns LF into CRLF, as a terminal does, so it would damage "
                    "files.\nLet commands run without a terminal there. Check for a forced "
                    "command or a login script that starts one."
                )
            if tag == "answer":
                self._answer = f"{self._answer}{value}\n"[-_MAX_LINE:]
            else:
                self._reports[tag] = value.strip()
            self.log.received(f"{tag} {value}".strip())
        elif line:
            self.log.received(line)
            self._text = (self._text + line + b"\n")[-_MAX_LINE:]

    def _send(self, data: bytes) -> None:
        try:
            self._channel.send(data)
        except OSError as error:
            raise self._lost(str(error) or "it stalled") from None

    def _receive(self, timeout: float) -> bool:
        try:
            data = self._channel.receive(timeout)
        except TimeoutError:
            return False
        except OSError as error:
            raise self._lost(str(error)) from None
        if not data:
            raise self._lost("the shell ended")
        self._received += data
        return True

    def _lost(self, how: str) -> LabFault:
        last_line = self.take_text().decode(errors="replace").strip().splitlines()[-1:]
        return LabFault(f"the link was lost ({': '.join([how, *last_line])})")


def command_line(*words: str | int) -> str:
    return shlex.join(map(str, words))


def shell_script(name: str) -> str:
    """Read one of ctrun's scripts, without its comments and indentation."""
    lines = map(str.strip, files("ctrun.targets").joinpath(name).read_text().splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))
