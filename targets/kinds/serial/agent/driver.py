"""The driver and the lane of a serial target with the protocol `agent`."""

import shlex
import threading
from collections.abc import Mapping
from contextlib import nullcontext, suppress

from ctrun.targets.errors import BoardInUse, CtrunError, LabFault, PortDown, SetupError
from ctrun.targets.identity import Identity
from ctrun.targets.job import DiskBudget, Job, Outcome
from ctrun.targets.kinds.serial.agent.call import AgentCall
from ctrun.targets.kinds.serial.agent.case import VERSION, AgentCase, Greeting
from ctrun.targets.kinds.serial.agent.firmware import digests_of
from ctrun.targets.kinds.serial.agent.link import AgentLink, Silence
from ctrun.targets.kinds.serial.line import Line, address_of
from ctrun.targets.kinds.serial.pacing import Pacing
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.lifecycle.driver import Driver, Slot
from ctrun.targets.lifecycle.flashing import WrongFirmware
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.target import Target

_SMALLEST, _LARGEST = 32, 4096  # bytes in a frame
_QUICK_CHECK_SECONDS = 1.0


class AgentLane:
    reusable = True

    def __init__(
        self, target: Target, settings: SerialSettings, digests: Mapping[str, set[bytes]]
    ) -> None:
        self._target, self._settings, self._digests = target, settings, digests
        self._pacing = Pacing(settings.baud, _SMALLEST, _LARGEST, settings.link_timeout)
        self._closed = threading.Event()
        self._using = threading.Lock()
        self._line = Line(target.name, settings, target.log)
        self._busy: AgentLink | None = None

    def greet(self, seconds: float) -> tuple[AgentLink, Greeting]:
        link = AgentLink(self._line, self._pacing, self._settings.link_timeout, self._closed)
        return link, Greeting.read(link.greet(seconds))

    def run(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome:
        with job.call.cancellation.stops_with(self._stop) if job.call else nullcontext():
            return self._run(job, slot, history)

    def _stop(self) -> None:
        self.reusable = False
        self.close(0)

    def _run(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome:
        settings, log = self._settings, self._target.log
        budget = job.disk_budget(settings.file_limit_mib)
        with slot, self._using:
            link, greeting = self.greet(settings.link_timeout)
            # Check it for every job. After a flash that failed, the old firmware still answers.
            if greeting.firmware not in self._digests[job.program]:
                wanted = self._target.programs[job.program]
                when = " after the flash hook" if settings.flash else ""
                raise WrongFirmware(f"the board's firmware is not {wanted.path.name}{when}", wanted)
            self._busy = link
            log.step(f"job started: {shlex.join([job.program, *job.arguments])}")
            case = (
                AgentCall(link, greeting, job, job.call, history)
                if job.call
                else AgentCase(link, greeting, job, budget, history, settings.byte_order == "big")
            )
            outcome = case.run(settings.timeout or job.deadline)
            self._busy = None
            log.received(outcome.exit_status.log)
            log.step(f"job {outcome.exit_status}")
            with suppress(LabFault):  # the result stands, and the next job meets the fault
                link.finish(settings.boot_wait)
        return outcome

    def close(self, grace: float) -> None:
        self._closed.set()
        with self._using:
            with suppress(LabFault):
                if self._busy:
                    self._busy.cancel()
            self._line.close()


class AgentDriver(Driver):
    def __init__(self, target: Target, settings: SerialSettings) -> None:
        self.firmware = next(iter(target.programs.values()), None)
        self._target, self._settings = target, settings
        self._digests = {role: digests_of(program) for role, program in target.programs.items()}

    def address(self) -> str:
        return address_of(self._settings.port)

    def needs_flash(self) -> bool:
        """Flash first only if no agent answers. The board may be blank, or its firmware broken."""
        try:
            self._connect(_QUICK_CHECK_SECONDS).close(0)
        except (BoardInUse, PortDown):
            raise
        except CtrunError as error:
            self._target.log.step(f"the board needs a flash: {str(error).splitlines()[0]}")
            return True
        return False

    def open_lane(self, largest: DiskBudget) -> tuple[AgentLane, Identity]:
        machine = (self.firmware and self.firmware.machine) or "unknown"
        identity = Identity(machine, f"ctrun agent {VERSION}", self.address(), 1)
        return self._connect(self._settings.link_timeout), identity

    def _connect(self, seconds: float) -> AgentLane:
        lane = AgentLane(self._target, self._settings, self._digests)
        try:
            self._check_firmware(lane.greet(seconds)[1])
        except BaseException as error:
            lane.close(0)
            if isinstance(error, Silence):
                raise LabFault(
                    f"{error}.\nCheck the board's power and firmware, and port, baud and protocol "
                    f"in targets.{self._target.name}."
                ) from None
            raise
        return lane

    def _check_firmware(self, greeting: Greeting) -> None:
        for role, program in self._target.programs.items():
            if greeting.firmware not in self._digests[role] and not self._settings.flash:
                raise SetupError(
                    f"the board's firmware is not {program.path}.\n"
                    f"Set targets.{self._target.name}.flash, so that ctrun can load each program. "
                    "Or flash one yourself, and pick its cases with --test."
                )
