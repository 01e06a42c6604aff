"""Starting commands through the user's own command, such as `kubectl exec` or `ssh`."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.command.settings import CommandSettings
from ctrun.targets.log import TargetLog
from ctrun.targets.shell.connection import Connection
from ctrun.targets.shell.driver import shell_target
from ctrun.targets.shell.relay import RelayChannel


class CommandConnection(Connection[CommandSettings]):
    def __init__(self, name: str, settings: CommandSettings, log: TargetLog) -> None:
        super().__init__(name, settings, log)
        program, *arguments = settings.command
        if "/" in program:
            program = str(
                Path(settings.config_folder or "", os.path.expanduser(program)).absolute()
            )
        self._relay = [program, *arguments]
        # SSH servers drop connections when several have yet to log in: dropbear past five.
        self._logging_in = threading.Semaphore(4)

    def start(self, command: Sequence[str]) -> RelayChannel:
        timeout, folder = self.settings.link_timeout, self.settings.config_folder
        try:
            with self._logging_in:
                return RelayChannel(self._relay, command, timeout, self.log, folder)
        except SetupError as error:
            advice = f"Check targets.{self.name}.command."
            if str(error).startswith("cannot start") and os.path.isfile(self._relay[0]):
                advice = "A script needs the execute bit, a #! line and Unix line endings."
            raise SetupError(f"{error}\n{advice}") from None

    def address(self) -> str:
        checksum = crc32(os.fsencode("\0".join(self._relay)))
        return f"the machine behind {os.path.basename(self._relay[0])} ({checksum:08x})"


make = shell_target(CommandConnection)
