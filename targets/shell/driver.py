"""Making a whole target out of a `Connection`."""

import secrets
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any

from ctrun.targets.errors import BoardInUse, CtrunError, LabFault, LostMidway
from ctrun.targets.identity import Identity
from ctrun.targets.job import MIB, DiskBudget
from ctrun.targets.lifecycle.driver import AnyLane, Driver
from ctrun.targets.lifecycle.lane_pool import CLOSING_GRACE
from ctrun.targets.lifecycle.managed_target import ManagedTarget
from ctrun.targets.program import Program
from ctrun.targets.settings import as_board
from ctrun.targets.shell.blame import CheckedLane, ProvenFailures
from ctrun.targets.shell.connection import Connection, S
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.launcher import Launcher
from ctrun.targets.shell.preflight import Preflight
from ctrun.targets.shell.remote_lock import check_holders, holder_arguments
from ctrun.targets.shell.shell import Shell
from ctrun.targets.shell.transfer.lane import make_lane
from ctrun.targets.shell.transfer.speed import link_speed
from ctrun.targets.shell.transfer.state import TransferState
from ctrun.targets.shell.wine import Wine, is_for_wine
from ctrun.targets.target import Target

_MAX_CACHE_BYTES = 256 * MIB  # on a tmpfs, the cache takes memory from the IUT


def shell_target(
    connection: type[Connection[S]],
) -> Callable[[str, S, Mapping[str, Program]], Target]:
    """Return the `make` of a `Kind` whose targets are reached through this connection."""
    return partial(ManagedTarget, make_driver=partial(ShellDriver, connection))


class ShellDriver(Driver):
    def __init__(self, connection: type[Connection[Any]], target: Target) -> None:
        self.exclusive = connection.exclusive
        self._target, self._settings = target, target.settings
        self._connection = connection(target.name, target.settings, target.log)
        self._locks_remotely = as_board(target.settings).lock and not self.exclusive
        self._transfers = TransferState(as_board(target.settings).slow_link)
        self._program_bytes = sum(len(program.content) for program in target.programs.values())
        self._free_bytes: int | None = None
        self._lane_bytes = 0
        self._launcher_files: list[str] = []
        """The checksums of the files that the launcher's arguments name."""
        self._proven_failures = ProvenFailures()
        self._opening: set[Shell] = set()
        self._dead_tokens: deque[str] = deque(maxlen=64)
        """Behind a dead link a shell lives on. Later lanes kill it and remove its folder."""

    def address(self) -> str:
        return self._connection.address()

    def needs_flash(self) -> bool:
        self._connection.check_unused()
        if self._locks_remotely:
            try:
                with self._new_shell() as shell:
                    shell.close(CLOSING_GRACE)
            except BoardInUse:
                raise
            except CtrunError as error:
                self._target.log.step(f"no shell before the flash, which may fix that: {error}")
        return True

    def open_lane(self, largest: DiskBudget) -> tuple[CheckedLane, Identity]:
        # Even a program that writes without end must leave the other lanes their room.
        self._lane_bytes = self._program_bytes + largest.worst
        with self._new_shell() as shell:
            try:
                preflight = Preflight(self._target.name, self._settings, shell)
                identity = self._connection.identify(preflight.identify())
                lane = self._make_lane(shell, preflight.enter_folder(self._dead_tokens.copy()))
                self._free_bytes = preflight.check_room(self._program_bytes + largest.needed)
                self._provision(lane, preflight, identity)
                launcher = None
                if self._settings.launcher and not lane.wine:
                    launcher = Launcher(lane, self._target.programs, identity.machine, largest)
                if launcher and not self._target.identity:
                    self._launcher_files = launcher.probe(f"targets.{self._target.name}")
            except LabFault as fault:
                raise LostMidway(fault) from None
        checksum = identity.launcher or lane.emulator_sha256
        if self._launcher_files:
            checksum = sha256(repr([checksum, *self._launcher_files]).encode()).hexdigest()
        wine = lane.wine.version if lane.wine else None
        identity = replace(identity, launcher=checksum, wine=wine)
        return CheckedLane(lane, launcher, self._proven_failures), identity

    def plan_capacity(self, identity: Identity, jobs: int | None) -> tuple[int, int]:
        """Plan one lane more than slots, so that files move while programs run."""
        slots = self._settings.slots or self._connection.default_slots(identity.processors, jobs)
        slots, lanes = (1, 1) if self.exclusive else (slots, slots + 1)
        if self._free_bytes is not None and self._connection.lanes_share_a_disk:
            lanes = max(1, min(lanes, self._free_bytes // self._lane_bytes))
        spare = (self._free_bytes or 0) - lanes * self._lane_bytes
        self._transfers.budget = min(spare // 2, _MAX_CACHE_BYTES)
        return slots, lanes

    def link_speed(self, lane: AnyLane) -> float:
        assert isinstance(lane, CheckedLane)
        return link_speed(lane.lane.shell)

    def abort(self) -> None:
        for shell in self._opening.copy():
            shell.close(CLOSING_GRACE)

    @contextmanager
    def _new_shell(self) -> Iterator[Shell]:
        """Start a shell. It is closed if the block fails, or the target closes during the block."""
        token, timeout = secrets.token_hex(8), self._settings.link_timeout
        holder = holder_arguments(token) if self._locks_remotely else []
        channel = self._connection.start(["env", f"CTRUN_LANE={token}", "sh", *holder])
        shell = Shell(channel, token, timeout, self._target.log, self._dead_tokens.append)
        self._opening.add(shell)  # before the check, so that either it or `abort` sees the closing
        try:
            self._target.check_open()
            shell.greet()
            if self._locks_remotely:
                self._dead_tokens += check_holders(shell)
            yield shell
        except BaseException:
            shell.close(min(CLOSING_GRACE, timeout))
            raise
        finally:
            self._opening.discard(shell)

    def _make_lane(self, shell: Shell, folder: str) -> Lane:
        if lane_class := self._connection.lane_class:
            return lane_class(shell, folder, self._settings)
        return make_lane(shell, folder, self._settings, self._transfers)

    def _provision(self, lane: Lane, preflight: Preflight, identity: Identity) -> None:
        if lane.copies_programs:
            preflight.check_execution()
        given, programs = self._settings.launcher, self._target.programs
        if for_wine := [each for each in programs.values() if is_for_wine(each, given)]:
            lane.wine = Wine(lane.shell, lane.folder, for_wine, given)
        for role, program in programs.items():
            if lane.wine and program in for_wine:
                lane.install(role, program, lane.wine.launcher)
                continue
            launcher = given or lane.emulator_for(program, identity.machine)
            preflight.check_architecture(program, identity, launcher)
            preflight.check_loadable(program, lane.install(role, program, launcher), launcher)
        lane.install_meter(identity, programs)
        lane.finish_provisioning()
