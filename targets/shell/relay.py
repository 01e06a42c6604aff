"""A channel through a relay: a program on the host, such as `ssh` or `adb`, that gives a shell."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.log import TargetLog, without_secrets
from ctrun.targets.shell.channel import ProcessChannel

# It shows how far the relay works, and then becomes the command. No line of its output is in its
# own text, because a relay may print its arguments.
_GREETER = (
    "say() { echo ctrun-$1; }; say started; "
    "if [ -t 0 ] || [ -t 1 ]; then say terminal; "
    'elif read -r line; then say ready; exec "$@"; else say deaf; fi'
)
_ANSWER = re.compile(rb"ctrun-(terminal|ready|deaf)(\r*)\n")
_LAST_BYTES = 2000
_LAST_LINES = 5
_EXIT_SECONDS = 1.0


class RelayChannel(ProcessChannel):
    """The relay gets one more word: a shell command line that starts `command`.

    The relay's standard error is kept apart from the data, and explains why the link ended.
    """

    def __init__(
        self,
        relay: Sequence[str],
        command: Sequence[str],
        timeout: float,
        log: TargetLog,
        folder: Path | None = None,
    ) -> None:
        self._name = os.path.basename(relay[0])
        self._log = log
        self._banner = b""
        # Not a pipe, because a daemon that the relay starts would hold it open.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        line = f"exec {shlex.join(['sh', '-c', _GREETER, 'sh', *command])}"
        try:
            super().__init__([*relay, line], timeout, folder, self._errors.fileno())
        except BaseException:
            self._errors.close()
            raise
        try:
            self._greet()
        except BaseException:
            self.close(0)
            raise

    def receive(self, timeout: float) -> bytes:
        if data := super().receive(timeout):
            return data
        raise ConnectionError(f"{self._ending()}{self._last_words(1, ': ')}")

    def close(self, grace: float) -> None:
        super().close(grace)
        self._log.received(self._complaints())
        self._errors.close()

    def _greet(self) -> None:
        self.send(b"\n")
        give_up = time.monotonic() + self._timeout
        while not (answer := _ANSWER.search(self._banner)):
            try:
                data = super().receive(max(give_up - time.monotonic(), 0))
            except TimeoutError:
                raise self._silence() from None
            if not data:
                raise self._early_end()
            if time.monotonic() > give_up + self._timeout:  # it prints without end
                raise self._silence()
            self._banner = self._banner[-_LAST_BYTES:] + data
        self._log.received(self._banner[: answer.start()])
        self._banner = b""
        if answer[1] == b"terminal" or answer[2]:
            raise SetupError(
                f"{self._name} gives the shell a terminal, which would damage files.\n"
                "Remove an option such as -t or --tty. For ssh, add -T."
            )
        if answer[1] == b"deaf":
            raise SetupError(
                f"{self._name} does not pass its standard input on to the shell.\n"
                "kubectl exec and docker exec need -i, and ssh must not have -n."
            )

    def _silence(self) -> LabFault:
        has_started = b"ctrun-started" in self._banner
        problem = "started a shell, but passed no input to it" if has_started else "gave no shell"
        return LabFault(f"{self._name} {problem} in {self._timeout:g} s{self._last_words()}")

    def _early_end(self) -> LabFault | SetupError:
        problem = f"{self._ending()} before it gave a shell{self._last_words()}"
        # 126 and 127 are the statuses for a program that cannot be run or found.
        if self._process.returncode not in (0, 126, 127):
            return LabFault(problem)
        return SetupError(
            f"{problem}\nctrun adds one word, which must be run as a shell command line. "
            "ssh does that by itself, but kubectl exec and docker exec need sh -c at the end."
        )

    def _ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            return f"{self._name} ended with status {self._process.wait(_EXIT_SECONDS)}"
        return f"{self._name} closed its output"

    def _last_words(self, count: int = _LAST_LINES, before: str = "\n| ") -> str:
        said = (self._banner + b"\n" + self._complaints()).decode(errors="replace")
        lines = [line.strip() for line in without_secrets(said).splitlines()]
        shown = [line for line in lines if line and line != "ctrun-started"][-count:]
        return "".join(before + "".join(filter(str.isprintable, line))[:300] for line in shown)

    def _complaints(self) -> bytes:
        try:
            size = os.fstat(self._errors.fileno()).st_size
            return os.pread(self._errors.fileno(), _LAST_BYTES, max(0, size - _LAST_BYTES))
        except (OSError, ValueError):  # another thread has closed the channel
            return b""
