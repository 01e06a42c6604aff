"""A target that is put together from a driver and the other parts of this folder."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

from ctrun.targets.byte_order import run_swapped
from ctrun.targets.errors import CtrunError, Inconclusive, LabFault
from ctrun.targets.identity import Identity
from ctrun.targets.job import DiskBudget, Job, Outcome
from ctrun.targets.lifecycle.driver import AnyLane, Driver
from ctrun.targets.lifecycle.flashing import Flasher, WrongFirmware
from ctrun.targets.lifecycle.hooks import Hooks
from ctrun.targets.lifecycle.lane_pool import LanePool
from ctrun.targets.lifecycle.lock import BoardLock, wait_for_board
from ctrun.targets.lifecycle.recovery import Recovery, is_unreachable
from ctrun.targets.lifecycle.retry import AttemptFailed, AttemptHistory, with_retries
from ctrun.targets.program import Program
from ctrun.targets.settings import TargetSettings, as_board
from ctrun.targets.target import Target

HOST = "the host"


class ManagedTarget(Target):
    def __init__(
        self,
        name: str,
        settings: TargetSettings,
        programs: Mapping[str, Program],
        make_driver: Callable[[Target], Driver],
    ) -> None:
        super().__init__(name, settings, programs)
        self._board = as_board(settings)
        self._driver = make_driver(self)
        self._hooks = Hooks(self)
        self._lanes = LanePool(self)
        self._recovery = Recovery(self, self._lanes, self._hooks, self._open_lane)
        self._flasher = Flasher(self, self._driver, self._hooks)
        self._board_lock = BoardLock()
        self._largest = DiskBudget(0, 0, 0)
        self._slots = threading.Semaphore()

    @property
    def flashes_between_programs(self) -> bool:
        return bool(self._driver.firmware) and len({p.sha256 for p in self.programs.values()}) > 1

    def open(self, largest: DiskBudget, jobs: int | None = None) -> Identity:
        self._largest = largest
        try:
            lane = wait_for_board(self._first_lane, self._board.lock_wait, self.closed)
        except BaseException as error:
            self._board_lock.release()
            if isinstance(error, CtrunError):
                self.log.step(f"cannot open the target: {error}")
                raise type(error)(f"{self.name}: {error}") from None
            raise
        assert self.identity
        slots, lanes = self._driver.plan_capacity(self.identity, jobs)
        self.log.step(f"ready: {self.identity.platform} (slots: {slots}, lanes: {lanes})")
        own = self.settings.slots or self._driver.exclusive
        self._slots = (
            threading.Semaphore(slots) if own else _slots_of(self._driver.address(), slots)
        )
        self._lanes.start(lane, lanes)
        return self.identity

    def run(self, job: Job, history: AttemptHistory | None = None) -> Outcome:
        """Run a job. A pool passes the `history` of the attempts on its other boards."""
        run = partial(self._run, history or AttemptHistory())
        return run_swapped(run, job) if self.settings.byte_order == "big" else run(job)

    def link_speed(self) -> float | None:
        lane, reusable = self._lanes.take(self._recovery.reconnect), False
        try:
            speed = self._driver.link_speed(lane)
            reusable = True
            return speed
        finally:
            self._lanes.give_back(lane, reusable)

    def close(self) -> None:
        self.closed.set()
        self._driver.abort()
        self._lanes.close()
        self._board_lock.release()

    def _run(self, history: AttemptHistory, job: Job) -> Outcome:
        return with_retries(self, history, partial(self._attempt, job, history))

    def _open_lane(self) -> AnyLane:
        return self._lanes.admit(*self._driver.open_lane(self._largest))

    def _first_lane(self) -> AnyLane:
        has_hooks = bool(self._board.flash or self._hooks.resets)
        if self._board.lock:
            self.log.step(f"taking the lock on {(address := self._driver.address())}")
            self._board_lock.acquire(address, may_share=not (has_hooks or self._driver.exclusive))
        if self._board.flash:
            self._flasher.prepare()
        # A silent board may be booting after our flash or for someone else, so do not reset it yet.
        return self._recovery.connect(self.settings.reconnect if has_hooks else 0, is_unreachable)

    def _attempt(self, job: Job, history: AttemptHistory, faults: list[str]) -> Outcome:
        lane, reusable = self._lanes.take(self._recovery.reconnect), False
        slot = _Slot(self, self._slots)
        try:
            try:
                outcome = lane.run(job, slot, history)
            except WrongFirmware as wrong:
                if not self._board.flash:
                    raise
                self._lanes.drop(lane)  # the flash hook may need the port
                self._flasher.switch_to(wrong.wanted, faults)
                lane = self._recovery.keep_trying(
                    self.settings.reconnect, lambda error: isinstance(error, LabFault)
                )
                outcome = lane.run(job, slot, history)
            self.check_open()  # closing kills the program, and that is not the program's failure
            reusable = lane.reusable
            return outcome
        except Inconclusive as fault:
            self.check_open()
            reusable = lane.reusable
            raise Inconclusive(f"{self.name}: {fault}") from None
        except LabFault as fault:
            self._lanes.faults += 1
            raise AttemptFailed(fault) from None
        except OSError as error:  # of the host's disk
            raise AttemptFailed(f"{error.filename or HOST}: {error.strerror}") from None
        finally:
            self._lanes.give_back(lane, reusable)


@dataclass(frozen=True)
class _Slot:
    """A lane may take it more than once for a job."""

    target: Target
    slots: threading.Semaphore

    def __enter__(self) -> None:
        self.slots.acquire()
        if self.target.closed.is_set():
            self.slots.release()
            raise LabFault("closed")

    def __exit__(self, *_: object) -> None:
        self.slots.release()


@cache
def _slots_of(machine: str, slots: int) -> threading.Semaphore:
    """Share a machine's slots among its targets. An overload would make jobs miss deadlines."""
    return threading.Semaphore(slots)
