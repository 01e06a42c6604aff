"""A target whose lanes are shells. A kind of it only says how to reach one."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ctrun.targets.errors import LabFault, LostMidway
from ctrun.targets.identity import Identity
from ctrun.targets.lifecycle.lane_pool import CLOSING_GRACE, LanePool
from ctrun.targets.program import Program
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell.channel import Channel
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.preflight import Preflight
from ctrun.targets.shell.shell import Shell
from ctrun.targets.shell.wine import Wine, is_for_wine


class ShellTarget(LanePool[Lane]):
    lanes_share_a_disk = True

    def __init__(self, name: str, settings: TargetSettings, programs: Mapping[str, Program]):
        super().__init__(name, settings, programs)
        self._program_bytes = sum(len(program.content) for program in programs.values())
        self._free: int | None = None
        self._dead_tokens: list[str] = []
        self._opening: set[Shell] = set()

    @abstractmethod
    def connect(self, command: Sequence[str]) -> Channel:
        """Start a command on the target."""

    @abstractmethod
    def _make_lane(self, shell: Shell, folder: str) -> Lane: ...

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            opening = list(self._opening)
        for shell in opening:
            shell.close(CLOSING_GRACE)
        super().close()

    def _greet(self, shell: Shell) -> None:
        shell.greet()

    def _identify(self, preflight: Preflight) -> Identity:
        return preflight.identify()

    def _default_slots(self, identity: Identity, jobs: int | None) -> int:
        return min(identity.processors, jobs or identity.processors)

    def _capacity(self, identity: Identity, jobs: int | None) -> tuple[int, int]:
        slots = self.settings.slots or self._default_slots(identity, jobs)
        if self._free is None or not self.lanes_share_a_disk:
            return slots, slots + 1
        return slots, max(1, min(slots + 1, self._free // self._budget_of_a_lane()))

    def _budget_of_a_lane(self) -> int:
        """Even a program that writes without end must leave the other lanes their room."""
        return self._program_bytes + self._largest.worst

    def _open_lane(self) -> tuple[Lane, Identity]:
        shell = Shell(self.connect, self.settings.link_timeout, self.log)
        greeted = False
        try:
            with self._lock:
                if self._closed.is_set():
                    raise LabFault("closed")
                self._opening.add(shell)
            self._greet(shell)
            greeted = True
            preflight = Preflight(self.name, self.settings, shell)
            identity = self._identify(preflight)
            lane = self._make_lane(shell, preflight.enter_folder(self._dead_tokens))
            self._free = preflight.check_room(self._program_bytes + self._largest.needed)
            self._provision(lane, preflight, identity)
        except BaseException as error:
            self._cleanup_later(shell.token)
            shell.close(min(CLOSING_GRACE, shell.timeout))
            if greeted and isinstance(error, LabFault):
                raise LostMidway(error) from None
            raise
        finally:
            with self._lock:
                self._opening.discard(shell)
        launcher = identity.launcher or lane.emulator_sha256
        wine = lane.wine.version if lane.wine else None
        return lane, replace(identity, launcher=launcher, wine=wine)

    def _provision(self, lane: Lane, preflight: Preflight, identity: Identity) -> None:
        if lane.copies_programs:
            preflight.check_execution()
        given = self.settings.launcher
        if for_wine := [each for each in self.programs.values() if is_for_wine(each, given)]:
            lane.wine = Wine(lane.shell, lane.folder, for_wine, given)
        for role, program in self.programs.items():
            if lane.wine and program in for_wine:
                lane.install(role, program, lane.wine.launcher)
                continue
            launcher = given or lane.emulator_for(program, identity.machine)
            preflight.check_architecture(program, identity, launcher)
            preflight.check_loadable(program, lane.install(role, program, launcher), launcher)
        lane.finish_provisioning()

    def _discard(self, lane: Lane) -> None:
        self._cleanup_later(lane.shell.token)
        super()._discard(lane)

    def _cleanup_later(self, token: str) -> None:
        """Behind a dead link a shell lives on, so later lanes kill it and clear its folder."""
        with self._lock:
            self._dead_tokens = [*self._dead_tokens[-63:], token]
