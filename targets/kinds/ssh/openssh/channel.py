"""A channel through one `ssh` process."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

from ctrun.targets.kinds.ssh.openssh.ssh_log import SshLog, printable
from ctrun.targets.shell.channel import ProcessChannel

_QUESTION, _ANSWER = b'echo ctrun-logged"-"in\n', b"ctrun-logged-in"
_POLL_SECONDS = 0.1
_MAX_BANNER = 2000


class OpenSshChannel(ProcessChannel):
    def __init__(self, command: Sequence[str], timeout: float, logs: Sequence[SshLog]) -> None:
        super().__init__(command, timeout)
        self._logs = logs
        self.banner = b""
        """What the server, a login script or a proxy command printed before the shell started."""

    def wait_for_shell(self) -> bool:
        """Return False if ssh ends. Raise TimeoutError if one step of the login takes too long."""
        self.send(_QUESTION)
        progress, give_up = -1, 0.0
        while b"\n" not in self.banner.partition(_ANSWER)[2]:
            if progress != (progress := sum(log.progress() for log in self._logs)):
                give_up = time.monotonic() + self._timeout
            if time.monotonic() > give_up:
                raise TimeoutError
            try:
                data = super().receive(_POLL_SECONDS)
            except TimeoutError:
                if self._process.poll() is None:
                    continue
                data = b""  # a proxy command has outlived ssh, and holds the pipe open
            if not data:
                return False
            self.banner = self.banner[-_MAX_BANNER:] + data
        self.banner = self.banner.partition(_ANSWER)[0]
        return True

    def receive(self, timeout: float) -> bytes:
        data = super().receive(timeout)
        if not data and (complaints := self._logs[-1].complaints()):
            raise ConnectionError(printable(complaints[-1]).rstrip("."))
        return data

    def close(self, grace: float) -> None:
        """Wait only for the shell. ssh would also wait for a process that a login script left."""
        with suppress(OSError):
            self._input.close()
        give_up = time.monotonic() + grace
        while self._process.poll() is None and time.monotonic() < give_up:
            if self._logs[-1].find("rtype exit-(status|signal)"):
                break
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_POLL_SECONDS)
        super().close(min(grace, _POLL_SECONDS))
