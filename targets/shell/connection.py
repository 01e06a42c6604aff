"""The one class that a kind of target with a shell must supply."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar
from zlib import crc32

from ctrun.targets.identity import Identity
from ctrun.targets.log import TargetLog
from ctrun.targets.settings import BoardSettings, TargetSettings
from ctrun.targets.shell.channel import Channel
from ctrun.targets.shell.lane import Lane

S = TypeVar("S", bound=TargetSettings)


class Connection(ABC, Generic[S]):
    """A way to start commands on one machine. Only `start` is required."""

    exclusive: ClassVar[bool] = False
    """Whether only one command can run at a time, as on a serial console."""
    lanes_share_a_disk: ClassVar[bool] = True
    lane_class: ClassVar[type[Lane] | None] = None
    """Replaces the usual lane, which compresses files and checks their hashes."""

    def __init__(self, name: str, settings: S, log: TargetLog) -> None:
        self.name, self.settings, self.log = name, settings, log

    @abstractmethod
    def start(self, command: Sequence[str]) -> Channel:
        """Start a command on the machine. Several threads may call this at once.

        Raise LabFault if trying again may help, and SetupError if it cannot.
        """

    def address(self) -> str:
        """Name the machine, with no secret. Targets with one address share its lock and slots."""
        own_keys = self.settings.model_dump_json(exclude=set(BoardSettings.model_fields))
        return f"the {self.settings.kind} target {crc32(own_keys.encode()):08x}"

    def check_unused(self) -> None:
        """Raise BoardInUse if another program has the machine. It is called before a flash."""

    def identify(self, found: Identity) -> Identity:
        """Add to what the shell says about the machine."""
        return found

    def default_slots(self, processors: int, jobs: int | None) -> int:
        """Choose how many programs run at once. `jobs` is the value of `--jobs`."""
        return min(processors, jobs or processors)
