"""Starting commands over SSH, each with a login of its own."""

import shlex
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.ssh.openssh.client import OpenSshClient
from ctrun.targets.kinds.ssh.openssh.config import NoOpenSsh
from ctrun.targets.kinds.ssh.route import Hop
from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.log import TargetLog
from ctrun.targets.shell.channel import Channel
from ctrun.targets.shell.connection import Connection
from ctrun.targets.shell.driver import shell_target


class _Client(Protocol):
    board: Hop

    def start(self, shell_command: str) -> Channel: ...


class SshConnection(Connection[SshSettings]):
    def __init__(self, name: str, settings: SshSettings, log: TargetLog) -> None:
        super().__init__(name, settings, log)
        # Servers drop connections when several have yet to log in: dropbear past five.
        self._logging_in = threading.Semaphore(4)
        self._why_builtin = ""

    def start(self, command: Sequence[str]) -> Channel:
        try:
            with self._logging_in:
                return self._client.start(f"exec {shlex.join(command)}")
        except SetupError as error:
            raise SetupError(f"{error}\n{self._why_builtin}".rstrip()) from None

    def address(self) -> str:
        return self._client.board.address

    @cached_property
    def _client(self) -> _Client:
        table = f"targets.{self.name}"
        try:
            return OpenSshClient(table, self.settings, self.log)
        except NoOpenSsh as reason:
            self._why_builtin = f"ctrun uses its own SSH client, which can do less: {reason}"
        self.log.step(self._why_builtin)
        from ctrun.targets.kinds.ssh.builtin.client import BuiltinClient  # paramiko loads slowly

        return BuiltinClient(table, self.settings, self.log)


make = shell_target(SshConnection)
