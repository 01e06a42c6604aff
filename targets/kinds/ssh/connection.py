"""Starting commands over SSH, each on a TCP connection of its own."""

import shlex
import threading
from collections.abc import Sequence
from functools import cached_property

from ctrun.targets.kinds.ssh.channel import SshChannel
from ctrun.targets.kinds.ssh.login import Login
from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.log import TargetLog
from ctrun.targets.shell.connection import Connection
from ctrun.targets.shell.driver import shell_target


class SshConnection(Connection[SshSettings]):
    def __init__(self, name: str, settings: SshSettings, log: TargetLog) -> None:
        super().__init__(name, settings, log)
        # Servers drop connections when several have yet to log in: dropbear past five.
        self._logging_in = threading.Semaphore(4)

    def start(self, command: Sequence[str]) -> SshChannel:
        with self._logging_in:
            transport = self._login.transport()
        return SshChannel(transport, f"exec {shlex.join(command)}", self.settings.link_timeout)

    def address(self) -> str:
        return self._login.address

    @cached_property
    def _login(self) -> Login:
        return Login(self.name, self.settings, self.log)


make = shell_target(SshConnection)
