"""The lanes of one target: which are open, which are idle, and how many it may have."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import LifoQueue

from ctrun.targets.errors import CtrunError, LabFault
from ctrun.targets.identity import Identity
from ctrun.targets.lifecycle.driver import AnyLane
from ctrun.targets.target import Target

CLOSING_GRACE = 10.0
_DROPPING_GRACE = 1.0


class LanePool:
    """It keeps the target's `lanes` and `identity` up to date."""

    def __init__(self, target: Target) -> None:
        self.open_lanes: set[AnyLane] = set()
        self.faults = 0
        """A count of lab faults. A lane that was idle during one is not trusted."""
        self._target = target
        self._idle: LifoQueue[tuple[AnyLane, int] | None] = LifoQueue()
        """Each lane with the count of faults when it last worked. None means: open a lane."""
        self._lock = threading.Lock()
        self._given_up = 0
        self._lost: str | None = None

    def admit(self, lane: AnyLane, identity: Identity) -> AnyLane:
        """Accept a new lane, if it is on the same platform as the first one."""
        with self._lock:
            self._target.identity = self._target.identity or identity
            changed = identity.platform != self._target.identity.platform
            if not (changed or self._target.closed.is_set()):
                self.open_lanes.add(lane)
                return lane
        lane.close(CLOSING_GRACE)
        raise LabFault(f"the target came back as {identity.platform}" if changed else "closed")

    def start(self, first: AnyLane, lanes: int) -> None:
        """Allow this many lanes. All but the first are opened when a job needs them."""
        self._target.lanes = lanes
        for _ in range(lanes - 1):
            self._idle.put(None)
        self._idle.put((first, self.faults))

    def restore(self) -> None:
        """Allow the lanes that were given up again."""
        with self._lock:
            self._target.lanes += self._given_up
            for _ in range(self._given_up):
                self._idle.put(None)
            self._given_up = 0

    def take(self, reconnect: Callable[[], AnyLane]) -> AnyLane:
        """Wait for a lane. The caller must then call `give_back` once."""
        while True:
            entry = self._idle.get()
            if self._target.closed.is_set() or self._lost:
                self._idle.put(None)  # wake the next waiter
                raise LabFault(f"{self._target.name}: {self._lost or 'closed'}")
            if entry:
                lane, faults_then = entry
                if faults_then == self.faults:
                    return lane
                self.drop(lane)  # after a reboot, each idle lane would cost a job an attempt
            try:
                return reconnect()
            except CtrunError as error:
                self._give_up_a_lane(str(error))

    def give_back(self, lane: AnyLane, reusable: bool) -> None:
        if not reusable:
            self.drop(lane)
        self._idle.put((lane, self.faults) if reusable else None)

    def drop(self, lane: AnyLane) -> None:
        with self._lock:
            if lane not in self.open_lanes:
                return  # it is closed already
            self.open_lanes.remove(lane)
        lane.close(_DROPPING_GRACE)

    def close(self) -> None:
        with self._lock:
            lanes, self.open_lanes = self.open_lanes, set()
        self._idle.put(None)
        with ThreadPoolExecutor(len(lanes) or 1) as threads:
            list(threads.map(lambda lane: lane.close(CLOSING_GRACE), lanes))

    def _give_up_a_lane(self, reason: str) -> None:
        """A server may allow fewer lanes than we want. The target is lost when it allows none."""
        with self._lock:
            self._target.lanes -= 1
            self._given_up += 1
            self._target.log.step(f"giving up a lane, {self._target.lanes} left: {reason}")
            if self._target.lanes == 0:
                self._lost = reason
                self._idle.put(None)
