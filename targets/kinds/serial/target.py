"""The target of kind `serial` with the protocol `shell`."""

from collections.abc import Sequence

from ctrun.targets.identity import Identity
from ctrun.targets.kinds.linux_board import LinuxBoard
from ctrun.targets.kinds.serial.console import Console
from ctrun.targets.kinds.serial.line import Line, address_of, check_unused
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.kinds.serial.tunnel import Tunnel
from ctrun.targets.shell.channel import Channel


class ConsoleTarget(LinuxBoard):
    settings: SerialSettings

    def connect(self, command: Sequence[str]) -> Channel:
        line = Line(self.name, self.settings, self.log)
        try:
            pump = Console(line, self.name, self.settings).start_pump(command)
        except BaseException:
            line.close()
            raise
        return Tunnel(line, pump, self.settings.baud, self.settings.link_timeout)

    def _address(self) -> str:
        return address_of(self.settings.port)

    def _check_unused(self) -> None:
        check_unused(self.name, self.settings, self.log)

    def _capacity(self, identity: Identity, jobs: int | None) -> tuple[int, int]:
        return 1, 1
