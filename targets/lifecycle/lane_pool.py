"""A target as a pool of lanes: retrying a job, and bringing the target back after a lab fault."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache
from queue import LifoQueue
from typing import Any, Generic, Protocol, TypeVar

from ctrun.targets.errors import (
    BoardInUse,
    ConnectionDropped,
    CtrunError,
    LabFault,
    LostMidway,
    PortDown,
    Unrepeatable,
)
from ctrun.targets.identity import Identity
from ctrun.targets.job import DiskBudget, Job, Outcome
from ctrun.targets.lifecycle.attempt_history import AttemptHistory
from ctrun.targets.lifecycle.hooks import Hooks
from ctrun.targets.lifecycle.lock import BoardLock, wait_for_board
from ctrun.targets.program import Program
from ctrun.targets.settings import BoardSettings, TargetSettings
from ctrun.targets.target import Target

ATTEMPTS = 3
HOST = "the host"
CLOSING_GRACE = 10.0
_RECONNECT_PAUSE = 1.0
_BUSY_SECONDS = 5.0


class AnyLane(Protocol):
    spent: bool
    """Set when the lane must not take another job."""

    def run(
        self, job: Job, slot: AbstractContextManager[Any], history: AttemptHistory
    ) -> Outcome: ...

    def close(self, grace: float) -> None: ...


class _AttemptFailed(Exception):
    """A lab fault in an attempt, as against one in reaching the target."""


L = TypeVar("L", bound=AnyLane)


class LanePool(Target, Generic[L]):
    processors_of: str | None = None
    """The machine that it runs on, if other targets may run there too."""

    def __init__(self, name: str, settings: TargetSettings, programs: Mapping[str, Program]):
        super().__init__(name, settings, programs)
        self._closed = threading.Event()
        self._board = (
            settings
            if isinstance(settings, BoardSettings)
            else BoardSettings(kind=settings.kind, lock=False)
        )
        self._hooks = Hooks(name, self._board, programs, self._closed, self.log)
        self._board_lock = BoardLock()
        self._largest = DiskBudget(0, 0, 0)
        self._slots = threading.Semaphore()
        self._idle: LifoQueue[tuple[L, int] | None] = LifoQueue()
        """A lane, and how many faults there had been when it last worked. None: open one."""
        self._faults = 0
        self._lock = threading.Lock()
        self._reviving = threading.Lock()
        self._open_lanes: set[L] = set()
        self._given_up = 0
        self._lost: str | None = None

    @abstractmethod
    def _open_lane(self) -> tuple[L, Identity]:
        """Reach the target and provision it."""

    def _capacity(self, identity: Identity, jobs: int | None) -> tuple[int, int]:
        """How many programs run at once, and in how many lanes."""
        return 1, 1

    def _address(self) -> str:
        """Names the board for its lock."""
        return self.name

    def _may_share_its_board(self) -> bool:
        """With another target of the same run."""
        return False

    def _flash_first(self) -> bool:
        """Whether the board was flashed, and so may still be booting."""
        return False

    def open(self, largest: DiskBudget, jobs: int | None = None) -> Identity:
        self._largest = largest
        try:
            lane = wait_for_board(self._first_lane, self._board.lock_wait, self._closed)
        except BaseException as error:
            self._board_lock.release()
            if isinstance(error, CtrunError):
                raise type(error)(f"{self.name}: {error}") from None
            raise
        assert self.identity
        slots, self.lanes = self._capacity(self.identity, jobs)
        self.log.step(f"ready: {self.identity.platform}, {slots} slots, {self.lanes} lanes")
        shared = None if self.settings.slots else self.processors_of
        self._slots = _slots_of(shared, slots) if shared else threading.Semaphore(slots)
        for _ in range(self.lanes - 1):
            self._idle.put(None)
        self._idle.put((lane, 0))
        return self.identity

    def run(self, job: Job, history: AttemptHistory | None = None) -> Outcome:
        """`history` is from attempts on other boards."""
        faults: list[str] = []
        history = history or AttemptHistory()
        while len(faults) < ATTEMPTS:
            try:
                outcome = self._attempt(self._take_lane(), job, history)
            except _AttemptFailed as fault:
                faults.append(str(fault))
                self.log.step(f"lab fault in attempt {len(faults)} of {ATTEMPTS}: {fault}")
                continue
            if outcome.exit_status.code == 0 and history.contradicted:
                raise Unrepeatable(
                    f"{self.name}: the program ended or wrote differently when it was run again "
                    "after a lab fault, so neither result counts"
                )
            return replace(outcome, lab_faults=faults)
        raise LabFault(f"{self.name}: {faults[-1]}, in {ATTEMPTS} attempts")

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            lanes, self._open_lanes = self._open_lanes, set()
        self._idle.put(None)
        with ThreadPoolExecutor(len(lanes) or 1) as pool:
            list(pool.map(lambda lane: lane.close(CLOSING_GRACE), lanes))
        self._board_lock.release()

    def _attempt(self, lane: L, job: Job, history: AttemptHistory) -> Outcome:
        reusable = False
        history.begin_attempt()
        try:
            outcome = lane.run(job, self._slot(), history)
            if self._closed.is_set():  # closing kills the job, which is not its own doing
                raise LabFault("closed")
            reusable = not lane.spent
            return outcome
        except LabFault as fault:
            self._faults += 1
            raise _AttemptFailed(fault) from None
        except OSError as error:  # of the host's disk
            raise _AttemptFailed(f"{error.filename or HOST}: {error.strerror}") from None
        finally:
            if not reusable:
                self._drop(lane)
            self._idle.put((lane, self._faults) if reusable else None)

    @contextmanager
    def _slot(self) -> Iterator[None]:
        with self._slots:
            if self._closed.is_set():
                raise LabFault("closed")
            yield

    def _first_lane(self) -> L:
        if self._board.lock:
            self.log.step(f"taking the lock on {self._address()}")
            self._board_lock.acquire(self._address(), self._may_share_its_board())
        # A board that does not answer may be booting for someone else, so no hook runs at once.
        patient = self._flash_first() or bool(self._hooks.remedies)
        return self._reach(self.settings.reconnect if patient else 0, _is_unreachable)

    def _take_lane(self) -> L:
        while True:
            entry = self._idle.get()
            if self._closed.is_set() or self._lost:
                self._idle.put(None)  # wake the next waiter
                raise LabFault(f"{self.name}: {self._lost or 'closed'}")
            if entry:
                lane, faults_then = entry
                if faults_then == self._faults:
                    return lane
                self._drop(lane)  # after a reboot, each idle lane would cost a job an attempt
            try:
                return self._reach(self.settings.reconnect, lambda _: True)
            except CtrunError as error:
                # A server may allow fewer lanes than we want. It is lost when it allows none.
                with self._lock:
                    self.lanes -= 1
                    self._given_up += 1
                    if self.lanes == 0:
                        self._lost = str(error)
                        self._idle.put(None)

    def _reach(self, patience: float, may_pass: Callable[[CtrunError], bool]) -> L:
        try:
            return self._keep_trying(patience, may_pass)
        except LabFault as fault:
            maybe_taken = isinstance(fault, PortDown) and not self.identity
            if maybe_taken or not (self._hooks.remedies and _is_unreachable(fault)):
                raise
            with self._reviving:
                return self._revive(fault, may_pass)

    def _revive(self, fault: LabFault, may_pass: Callable[[CtrunError], bool]) -> L:
        if self._open_lanes:  # it works for others, or one of them has just revived it
            return self._keep_trying(0, may_pass)
        for remedy in self._hooks.remedies:
            if self._closed.is_set() or isinstance(fault, BoardInUse):
                break
            try:
                self._hooks.run(remedy)
                lane = self._keep_trying(self.settings.reconnect, may_pass)
            except LabFault as later:
                fault = later
                continue
            self.events.append(f"{self.name} stopped answering, and {remedy} brought it back.")
            with self._lock:
                self.lanes += self._given_up
                for _ in range(self._given_up):
                    self._idle.put(None)
                self._given_up = 0
            return lane
        raise fault

    def _keep_trying(self, patience: float, may_pass: Callable[[CtrunError], bool]) -> L:
        give_up, fresh_starts = time.monotonic() + patience, ATTEMPTS - 1
        busy_until = time.monotonic() + min(self.settings.reconnect, _BUSY_SECONDS)
        while True:
            try:
                return self._admit(*self._open_lane())
            except CtrunError as error:
                self.log.step(f"cannot open a lane: {error}")
                grace = busy_until if isinstance(error, ConnectionDropped) else 0
                late = time.monotonic() >= max(give_up, grace)
                # On a slow line, sending the programs takes longer than all of the patience.
                if isinstance(error, LostMidway) and fresh_starts:
                    late, fresh_starts = False, fresh_starts - 1
                    give_up = time.monotonic() + self.settings.reconnect
                if late or not may_pass(error) or self._closed.wait(_RECONNECT_PAUSE):
                    raise

    def _admit(self, lane: L, identity: Identity) -> L:
        with self._lock:
            self.identity = self.identity or identity
            changed = identity.platform != self.identity.platform
            if not (changed or self._closed.is_set()):
                self._open_lanes.add(lane)
                return lane
        lane.close(CLOSING_GRACE)
        raise LabFault(f"the target came back as {identity.platform}" if changed else "closed")

    def _drop(self, lane: L) -> None:
        with self._lock:
            if lane not in self._open_lanes:
                return  # close() has it
            self._open_lanes.remove(lane)
        self._discard(lane)

    def _discard(self, lane: L) -> None:
        lane.close(_RECONNECT_PAUSE)


def _is_unreachable(error: CtrunError) -> bool:
    return isinstance(error, LabFault) and not isinstance(error, BoardInUse)


@cache
def _slots_of(machine: str, slots: int) -> threading.Semaphore:
    """Ten targets that each filled one machine would make sound programs miss their deadlines."""
    return threading.Semaphore(slots)
