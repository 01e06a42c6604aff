"""The target of kind `ssh`, and its lock on the board itself, which other hosts see."""

import re
import shlex
import socket
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property

from ctrun.targets.errors import BoardInUse, CtrunError
from ctrun.targets.kinds.linux_board import LinuxBoard
from ctrun.targets.kinds.ssh.channel import SshChannel
from ctrun.targets.kinds.ssh.login import Login, local_user
from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.lifecycle.lane_pool import CLOSING_GRACE
from ctrun.targets.lifecycle.owner import is_alive, owner
from ctrun.targets.program import Program
from ctrun.targets.shell.channel import Channel
from ctrun.targets.shell.shell import Shell

# A run holds the board by an argument of its shells. Every user can read that, and it cannot
# outlast them. The brackets keep the search from finding itself.
_LIST_HOLDERS = (
    "for file in $(grep -l 'ctrun-holde[r]=' /proc/[0-9]*/cmdline); do echo $file; cat $file; done"
)
_HOLDER = re.compile(rb"/proc/(\d+)/cmdline\n[^\n]*?ctrun-holder=(\w+),([^,\0]*),([^\0]*)\0")


class SshTarget(LinuxBoard):
    settings: SshSettings

    def __init__(self, name: str, settings: SshSettings, programs: Mapping[str, Program]) -> None:
        super().__init__(name, settings, programs)
        # Servers drop connections when several have yet to log in: dropbear past five.
        self._logging_in = threading.Semaphore(4)

    @cached_property
    def _login(self) -> Login:
        return Login(self.name, self.settings, self.log)

    def connect(self, command: Sequence[str]) -> Channel:
        with self._logging_in:
            transport = self._login.transport()
        self.processors_of = self._address()
        if self.settings.lock:
            token = command[1].partition("=")[2]
            user = f"{local_user()}@{socket.gethostname()}"
            command = [*command, "-s", f"ctrun-holder={token},{owner()},{user}"]
        return SshChannel(transport, f"exec {shlex.join(command)}", self.settings.link_timeout)

    def _address(self) -> str:
        return self._login.address

    def _may_share_its_board(self) -> bool:
        return not (self.settings.flash or self._hooks.remedies)

    def _greet(self, shell: Shell) -> None:
        shell.greet()
        if not self.settings.lock:
            return
        for process, *fields in _HOLDER.findall(shell.capture(f"{_LIST_HOLDERS}; :", 2**20) or b""):
            token, run, user = (field.decode(errors="replace") for field in fields)
            if is_alive(run) is False:
                self._cleanup_later(token)
            elif run != owner():
                raise BoardInUse(
                    f"a run of {user} is using the board.\nWait for it, or set lock_wait. "
                    f"If that run is gone, kill process {process.decode()} on the board."
                )

    def _check_unused(self) -> None:
        shell = None
        try:
            shell = Shell(self.connect, self.settings.link_timeout, self.log)
            self._greet(shell)
        except BoardInUse:
            raise
        except CtrunError:
            pass  # flashing may be what it needs
        finally:
            if shell:
                shell.close(CLOSING_GRACE)
