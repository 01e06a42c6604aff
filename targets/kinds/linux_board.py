"""A board with a shell, at the end of a link whose bytes count."""

from collections.abc import Mapping

from ctrun.targets.identity import Identity
from ctrun.targets.job import MIB, DiskBudget
from ctrun.targets.program import Program
from ctrun.targets.settings import BoardSettings
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.shell import Shell
from ctrun.targets.shell.shell_target import ShellTarget
from ctrun.targets.shell.transfer.lane import TransferLane
from ctrun.targets.shell.transfer.state import TransferState

_MOST_KEPT = 256 * MIB  # a tmpfs takes it from the IUT's memory


class LinuxBoard(ShellTarget):
    settings: BoardSettings

    def __init__(self, name: str, settings: BoardSettings, programs: Mapping[str, Program]):
        super().__init__(name, settings, programs)
        self._state = TransferState(settings.slow_link)
        self._flashed = False

    def open(self, largest: DiskBudget, jobs: int | None = None) -> Identity:
        identity = super().open(largest, jobs)
        spare = (self._free or 0) - self.lanes * self._budget_of_a_lane()
        self._state.budget = min(spare // 2, _MOST_KEPT)
        return identity

    def _make_lane(self, shell: Shell, folder: str) -> Lane:
        return TransferLane(shell, folder, self.settings, self._state)

    def _flash_first(self) -> bool:
        if self.settings.flash and not self._flashed:
            self._check_unused()
            self._hooks.run("flash")
            self._flashed = True
        return self._flashed

    def _check_unused(self) -> None:
        """Raise BoardInUse if a run that the host's lock cannot see has the board."""
