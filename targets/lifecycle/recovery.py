"""Opening a lane on a target that may be away: trying again, and then resetting the board."""

import threading
import time
from collections.abc import Callable

from ctrun.targets.errors import (
    BoardInUse,
    ConnectionDropped,
    CtrunError,
    LabFault,
    LostMidway,
    PortDown,
)
from ctrun.targets.lifecycle.driver import AnyLane
from ctrun.targets.lifecycle.hooks import Hooks
from ctrun.targets.lifecycle.lane_pool import LanePool
from ctrun.targets.lifecycle.retry import ATTEMPTS
from ctrun.targets.target import Target

_PAUSE_SECONDS = 1.0
_BUSY_SECONDS = 5.0

IsTemporary = Callable[[CtrunError], bool]


def is_unreachable(error: CtrunError) -> bool:
    return isinstance(error, LabFault) and not isinstance(error, BoardInUse)


class Recovery:
    def __init__(
        self, target: Target, lanes: LanePool, hooks: Hooks, open_lane: Callable[[], AnyLane]
    ) -> None:
        self._target, self._lanes, self._hooks, self._open_lane = target, lanes, hooks, open_lane
        self._reconnect = target.settings.reconnect
        self._resetting = threading.Lock()

    def reconnect(self) -> AnyLane:
        """Open a lane during a run. The target has worked before, so any error may pass."""
        return self.connect(self._reconnect, lambda _: True)

    def connect(self, seconds: float, is_temporary: IsTemporary) -> AnyLane:
        """Open a lane. If the board does not answer within `seconds`, reset it."""
        try:
            return self.keep_trying(seconds, is_temporary)
        except LabFault as fault:
            maybe_taken = isinstance(fault, PortDown) and not self._target.identity
            if maybe_taken or not (self._hooks.resets and is_unreachable(fault)):
                raise
            with self._resetting:
                return self._reset(fault, is_temporary)

    def keep_trying(self, seconds: float, is_temporary: IsTemporary) -> AnyLane:
        """Open a lane, and run no hook."""
        give_up, fresh_starts = time.monotonic() + seconds, ATTEMPTS - 1
        busy_until = time.monotonic() + min(self._reconnect, _BUSY_SECONDS)
        while True:
            try:
                return self._open_lane()
            except CtrunError as error:
                grace = busy_until if isinstance(error, ConnectionDropped) else 0
                late = time.monotonic() >= max(give_up, grace)
                # On a slow line, sending the programs takes longer than `seconds`.
                if isinstance(error, LostMidway) and fresh_starts:
                    late, fresh_starts = False, fresh_starts - 1
                    give_up = time.monotonic() + self._reconnect
                if late or not is_temporary(error) or self._target.closed.wait(_PAUSE_SECONDS):
                    raise
                self._target.log.step(f"trying again after: {str(error).splitlines()[0]}")

    def _reset(self, fault: LabFault, is_temporary: IsTemporary) -> AnyLane:
        if self._lanes.open_lanes:  # the board works for other lanes, or one has just reset it
            return self.keep_trying(0, is_temporary)
        for hook in self._hooks.resets:
            if self._target.closed.is_set() or isinstance(fault, BoardInUse):
                break
            self._target.log.step(f"recovering from: {fault}")
            try:
                self._hooks.run(hook)
                lane = self.keep_trying(self._reconnect, is_temporary)
            except LabFault as later:
                fault = later
                continue
            self._target.note(f"{self._target.name} stopped answering, and {hook} brought it back.")
            self._lanes.restore()
            return lane
        raise fault
