"""The target of kind `serial` with the protocol `agent`."""

import shlex
import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

from ctrun.targets.errors import BoardInUse, CtrunError, LabFault, PortDown, SetupError
from ctrun.targets.identity import Identity
from ctrun.targets.job import Job, Outcome
from ctrun.targets.kinds.serial.agent.case import VERSION, AgentCase, Greeting
from ctrun.targets.kinds.serial.agent.firmware import digests_of
from ctrun.targets.kinds.serial.agent.link import AgentLink, Silence
from ctrun.targets.kinds.serial.line import Line, address_of
from ctrun.targets.kinds.serial.pacing import Pacing
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.lifecycle.attempt_history import AttemptHistory
from ctrun.targets.lifecycle.lane_pool import ATTEMPTS, LanePool
from ctrun.targets.program import Program

_SMALLEST, _LARGEST = 32, 4096  # bytes in a frame
_PAUSE, _GLANCE = 0.2, 1.0  # seconds


class AgentLane:
    spent = False

    def __init__(self, target: "AgentTarget") -> None:
        self._target, self._settings = target, target.settings
        timeout = self._settings.link_timeout
        self._pacing = Pacing(self._settings.baud, _SMALLEST, _LARGEST, min(2, timeout / 8))
        self._closed = threading.Event()
        self._using = threading.Lock()
        self._line = Line(target.name, self._settings, target.log)
        self._busy: AgentLink | None = None

    def greet(self, patience: float | None = None) -> tuple[AgentLink, Greeting]:
        link = AgentLink(self._line, self._pacing, self._settings.link_timeout, self._closed)
        return link, Greeting.read(link.greet(patience or self._settings.link_timeout))

    def run(self, job: Job, slot: AbstractContextManager[Any], history: AttemptHistory) -> Outcome:
        budget = job.disk_budget(self._settings.file_limit_mib)
        with slot, self._using:
            link, greeting = self._greet_firmware(job.program)
            self._busy = link
            link.log.step(f"job started: {shlex.join([job.program, *job.arguments])}")
            outcome = AgentCase(link, greeting, job, budget, history).run(
                self._settings.timeout or job.deadline
            )
            self._busy = None
            link.log.received(outcome.exit_status.log)
            link.log.step(f"job {outcome.exit_status}")
            with suppress(LabFault):
                link.finish(self._settings.boot_wait)
        return outcome

    def close(self, grace: float) -> None:
        self._closed.set()
        with self._using:
            with suppress(LabFault):
                if self._busy:
                    self._busy.cancel()
            self._line.close()

    def _greet_firmware(self, role: str) -> tuple[AgentLink, Greeting]:
        """Every case checks it: after a flash that failed, the old firmware answers as well."""
        wanted, program = self._target.digests[role], self._target.programs[role]
        link, greeting = self.greet()
        if greeting.firmware not in wanted and self._settings.flash:
            self._line.close()  # the flasher may need the port
            self._target.flash(program)
            link, greeting = self._greet_after_flashing()
        if greeting.firmware not in wanted:
            when = " after the flash hook" if self._settings.flash else ""
            raise LabFault(f"the board's firmware is not {program.path.name}{when}")
        return link, greeting

    def _greet_after_flashing(self) -> tuple[AgentLink, Greeting]:
        give_up = time.monotonic() + self._settings.reconnect
        while True:
            try:
                self._line = Line(self._target.name, self._settings, self._target.log)
                return self.greet()
            except LabFault:
                self._line.close()
                if time.monotonic() >= give_up or self._closed.wait(_PAUSE):
                    raise


class AgentTarget(LanePool[AgentLane]):
    settings: SerialSettings

    def __init__(self, name: str, settings: SerialSettings, programs: Mapping[str, Program]):
        super().__init__(name, settings, programs)
        self.digests = {role: digests_of(program) for role, program in programs.items()}
        self._flashed = False
        self._half_flashed: Program | None = None
        self._flashes = 0

    @property
    def flashes_between_programs(self) -> bool:
        return len({program.sha256 for program in self.programs.values()}) > 1

    def flash(self, firmware: Program) -> None:
        """One that fails may leave the board blank, which only another can mend."""
        self._half_flashed, self._flashes = firmware, self._flashes + 1
        self._hooks.run("flash", firmware)
        self._half_flashed, self._flashes = None, 0

    def _address(self) -> str:
        return address_of(self.settings.port)

    def _flash_first(self) -> bool:
        """A board may be blank, or hold a firmware that never gets as far as the agent."""
        if self.settings.flash and not self._flashed:
            try:
                self._open_lane(_GLANCE)[0].close(0)
            except (BoardInUse, PortDown):
                raise
            except CtrunError:
                self._hooks.run("flash", next(iter(self.programs.values())))
            self._flashed = True
        return self._flashed

    def _open_lane(self, patience: float | None = None) -> tuple[AgentLane, Identity]:
        if self._half_flashed and self._flashes < ATTEMPTS:
            self.flash(self._half_flashed)
        lane = AgentLane(self)
        try:
            self._check_firmware(lane.greet(patience)[1])
        except BaseException as error:
            lane.close(0)
            if isinstance(error, Silence):
                raise LabFault(
                    f"{error}.\nCheck the board's power and firmware, and port, baud and protocol "
                    f"in targets.{self.name}."
                ) from None
            raise
        machine = next(iter(self.programs.values())).machine or "unknown"
        return lane, Identity(machine, f"ctrun agent {VERSION}", self._address(), 1)

    def _check_firmware(self, greeting: Greeting) -> None:
        for role, program in self.programs.items():
            if greeting.firmware not in self.digests[role] and not self.settings.flash:
                raise SetupError(
                    f"the board's firmware is not {program.path}.\n"
                    f"Set targets.{self.name}.flash, so that ctrun can load each program. "
                    "Or flash one yourself, and pick its cases with --test."
                )
