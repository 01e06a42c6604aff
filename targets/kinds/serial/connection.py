"""Starting a command on a serial console, and choosing between that and the agent."""

from collections.abc import Mapping, Sequence

from ctrun.targets.kinds.serial.agent.driver import AgentDriver
from ctrun.targets.kinds.serial.console import Console
from ctrun.targets.kinds.serial.line import Line, address_of, check_unused
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.kinds.serial.tunnel import Tunnel
from ctrun.targets.lifecycle.managed_target import ManagedTarget
from ctrun.targets.program import Program
from ctrun.targets.shell.connection import Connection
from ctrun.targets.shell.driver import shell_target
from ctrun.targets.target import Target


class ConsoleConnection(Connection[SerialSettings]):
    exclusive = True

    def start(self, command: Sequence[str]) -> Tunnel:
        line = Line(self.name, self.settings, self.log)
        try:
            pump = Console(line, self.name, self.settings).start_pump(command)
        except BaseException:
            line.close()
            raise
        return Tunnel(line, pump, self.settings.baud, self.settings.link_timeout)

    def address(self) -> str:
        return address_of(self.settings.port)

    def check_unused(self) -> None:
        check_unused(self.name, self.settings, self.log)


def make(name: str, settings: SerialSettings, programs: Mapping[str, Program]) -> Target:
    if settings.protocol == "agent":
        return ManagedTarget(name, settings, programs, lambda target: AgentDriver(target, settings))
    return shell_target(ConsoleConnection)(name, settings, programs)
