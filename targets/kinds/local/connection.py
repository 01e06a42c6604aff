"""Starting commands on the host."""

from collections.abc import Sequence

from ctrun.targets.kinds.local.lane import LocalLane
from ctrun.targets.kinds.local.settings import LocalSettings
from ctrun.targets.lifecycle.managed_target import HOST
from ctrun.targets.shell.channel import ProcessChannel
from ctrun.targets.shell.connection import Connection
from ctrun.targets.shell.driver import shell_target


class LocalConnection(Connection[LocalSettings]):
    lane_class = LocalLane

    def start(self, command: Sequence[str]) -> ProcessChannel:
        return ProcessChannel(command, self.settings.link_timeout)

    def address(self) -> str:
        return HOST

    def default_slots(self, processors: int, jobs: int | None) -> int:
        return jobs or processors


make = shell_target(LocalConnection)
