"""The interface of every target: open it, run jobs from many threads, close it."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from queue import LifoQueue

from ctrun.targets.channel import Channel
from ctrun.targets.errors import CtrunError, LabFault
from ctrun.targets.job import Job, Outcome, Room
from ctrun.targets.lane import Lane
from ctrun.targets.preflight import Identity, Preflight
from ctrun.targets.program import Program
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell import Shell

ATTEMPTS = 3
HOST = "the host"
_RECONNECT_PAUSE = 1.0
_CLOSING_GRACE = 10.0


class Target(ABC):
    """A pool of lanes. A kind of target only says how to reach a shell."""

    lane_class: type[Lane] = Lane
    lanes_share_a_disk = True
    processors_of: str | None = None
    """The machine that it runs on, if other targets may run there too."""

    def __init__(self, name: str, settings: TargetSettings, programs: Mapping[str, Program]):
        self.name = name
        self.settings = settings
        self.programs = programs
        self.identity: Identity | None = None
        self.lanes = 0
        """How many calls of `run` it takes to keep the target busy."""
        self._needed = 0
        self._slots = threading.Semaphore()
        self._idle: LifoQueue[Lane | None] = LifoQueue()  # None: a lane may be opened
        self._lock = threading.Lock()
        self._open_lanes: set[Lane] = set()
        self._dead_tokens: list[str] = []
        self._closed = threading.Event()
        self._lost: str | None = None

    @abstractmethod
    def connect(self, command: Sequence[str]) -> Channel:
        """Start a command on the target."""

    def open(self, largest: Room, jobs: int | None = None) -> Identity:
        """Check that the target can run the programs, with room for the largest job."""
        program_bytes = sum(len(program.content) for program in self.programs.values())
        self._needed = program_bytes + largest.needed
        try:
            lane, self.identity, free = self._open_lane()
        except CtrunError as error:
            raise type(error)(f"{self.name}: {error}") from None
        slots = self.settings.slots or self._default_slots(self.identity, jobs)
        # Even a program that writes without end must leave the other lanes their room.
        fitting = slots + 1
        if free is not None and self.lanes_share_a_disk:
            fitting = free // (program_bytes + largest.worst)
        self.lanes = max(1, min(slots + 1, fitting))
        shared = None if self.settings.slots else self.processors_of
        self._slots = _slots_of(shared, slots) if shared else threading.Semaphore(slots)
        for entry in [*[None] * (self.lanes - 1), lane]:
            self._idle.put(entry)
        return self.identity

    def run(self, job: Job) -> Outcome:
        """Run a job once. Only a lab fault, never the way the program ended, makes it run again."""
        faults: list[str] = []
        while len(faults) < ATTEMPTS:
            lane = self._take_lane()
            reusable = False
            try:
                outcome = lane.run(job, self._slot())
                reusable = not lane.spent
                if not self._closed.is_set():  # closing kills the job, which is not its own doing
                    return replace(outcome, lab_faults=faults)
            except LabFault as fault:
                faults.append(str(fault))
            finally:
                if not reusable:
                    self._drop(lane)
                self._idle.put(lane if reusable else None)
        raise LabFault(f"{self.name}: {faults[-1]}, in {ATTEMPTS} attempts")

    def close(self) -> None:
        """Kill what still runs and remove every file. Running jobs end in a LabFault."""
        with self._lock:
            self._closed.set()
            lanes, self._open_lanes = self._open_lanes, set()
        self._idle.put(None)
        with ThreadPoolExecutor(len(lanes) or 1) as pool:
            list(pool.map(lambda lane: lane.close(_CLOSING_GRACE), lanes))

    def _default_slots(self, identity: Identity, jobs: int | None) -> int:
        return min(identity.processors, jobs or identity.processors)

    def _identify(self, preflight: Preflight) -> Identity:
        return preflight.identify()

    @contextmanager
    def _slot(self) -> Iterator[None]:
        with self._slots:
            if self._closed.is_set():
                raise LabFault("closed")
            yield

    def _take_lane(self) -> Lane:
        while True:
            lane = self._idle.get()
            if self._closed.is_set() or self._lost:
                self._idle.put(None)  # wake the next waiter
                raise LabFault(f"{self.name}: {self._lost or 'closed'}")
            try:
                return lane or self._reopen_lane()
            except CtrunError as error:
                # A server may allow fewer lanes than we want. It is lost when it allows none.
                with self._lock:
                    self.lanes -= 1
                    if self.lanes == 0:
                        self._lost = str(error)
                        self._idle.put(None)

    def _reopen_lane(self) -> Lane:
        give_up = time.monotonic() + self.settings.reconnect
        while True:
            try:
                return self._open_lane()[0]
            except CtrunError:
                if time.monotonic() >= give_up or self._closed.wait(_RECONNECT_PAUSE):
                    raise

    def _open_lane(self) -> tuple[Lane, Identity, int | None]:
        shell = Shell(self.connect, self.settings.link_timeout)
        try:
            shell.greet()
            preflight = Preflight(self.name, self.settings, shell)
            identity = self._identify(preflight)
            if self.identity and identity.platform != self.identity.platform:
                raise LabFault(f"the target came back as {identity.platform}")
            lane = self.lane_class(shell, preflight.enter_folder(self._dead_tokens), self.settings)
            free = preflight.check_room(self._needed)
            self._provision(lane, preflight, identity)
            with self._lock:
                if self._closed.is_set():
                    raise LabFault("closed")
                self._open_lanes.add(lane)
        except BaseException:
            self._bury(shell.token)
            shell.close(min(_CLOSING_GRACE, shell.timeout))
            raise
        return lane, identity, free

    def _provision(self, lane: Lane, preflight: Preflight, identity: Identity) -> None:
        if lane.copies_programs:
            preflight.check_execution()
        for role, program in self.programs.items():
            launcher = self.settings.launcher or lane.emulator_for(program, identity.machine)
            preflight.check_architecture(program, identity, launcher)
            preflight.check_loadable(program, lane.install(role, program, launcher), launcher)
        lane.finish_provisioning()

    def _drop(self, lane: Lane) -> None:
        with self._lock:
            if lane not in self._open_lanes:
                return  # close() has it
            self._open_lanes.remove(lane)
        self._bury(lane.shell.token)
        lane.close(_RECONNECT_PAUSE)

    def _bury(self, token: str) -> None:
        """Behind a dead link a shell lives on, so later lanes kill it and clear its folder."""
        with self._lock:
            self._dead_tokens = [*self._dead_tokens[-63:], token]


@cache
def _slots_of(machine: str, slots: int) -> threading.Semaphore:
    """Ten targets that each filled one machine would make sound programs miss their deadlines."""
    return threading.Semaphore(slots)
