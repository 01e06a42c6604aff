"""When the flash hook runs."""

from ctrun.targets.errors import LabFault
from ctrun.targets.lifecycle.driver import Driver
from ctrun.targets.lifecycle.hooks import Hooks
from ctrun.targets.lifecycle.retry import ATTEMPTS
from ctrun.targets.program import Program
from ctrun.targets.target import Target

_PAUSE_SECONDS = 1.0


class WrongFirmware(LabFault):
    """A lane raises it before a job starts, if the board does not hold the job's program."""

    def __init__(self, message: str, wanted: Program) -> None:
        super().__init__(message)
        self.wanted = wanted


class Flasher:
    def __init__(self, target: Target, driver: Driver, hooks: Hooks) -> None:
        self._target, self._driver, self._hooks = target, driver, hooks
        self._prepared = False

    def prepare(self) -> None:
        """Flash the board before its first lane opens, if it needs that."""
        if not self._prepared and self._driver.needs_flash():
            self._hooks.run("flash", self._driver.firmware)
        self._prepared = True

    def switch_to(self, firmware: Program, faults: list[str]) -> None:
        """Flash another program during a run. Add each failure that is retried to `faults`.

        A flash that fails may leave the board blank, and then only another flash can help.
        """
        for tries_left in reversed(range(ATTEMPTS)):
            try:
                self._hooks.run("flash", firmware)
                return
            except LabFault as fault:
                if not tries_left or self._target.closed.wait(_PAUSE_SECONDS):
                    raise
                faults.append(str(fault))
