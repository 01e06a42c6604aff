"""Boards of one type under one name. They share the jobs, and go on when one of them is lost."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from ctrun.targets.errors import Inconclusive, LabFault, SetupError
from ctrun.targets.identity import Identity
from ctrun.targets.job import DiskBudget, Job, Outcome
from ctrun.targets.lifecycle.managed_target import ManagedTarget as Board
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.program import Program
from ctrun.targets.registry import make_target
from ctrun.targets.settings import TargetSettings
from ctrun.targets.target import Target

_WAKE_SECONDS = 0.2
_MAX_BOARDS = 2  # for one job, because the job itself may be what freezes them


class Pool(Target):
    def __init__(self, name: str, settings: TargetSettings, programs: Mapping[str, Program]):
        super().__init__(name, settings, programs)
        self._boards: list[Board] = []
        for member, table in settings.members.items():
            # Only such a target can check a retry against what another board saw.
            if not isinstance(board := make_target(member, table, programs), Board):
                raise SetupError(
                    f"targets.{name}.boards: a pool cannot use {member}, because its kind "
                    f"{table.kind} does not use ctrun's retries.\nTest {member} on its own."
                )
            board.events = self.events
            self._boards.append(board)
        self._jobs_by_board: dict[Board, int] = {}
        """The boards in service, each with the number of jobs that it has."""
        self._changed = threading.Condition()
        self._last_fault = "closed"

    @property
    def flashes_between_programs(self) -> bool:
        return any(board.flashes_between_programs for board in self._boards)

    def open(self, largest: DiskBudget, jobs: int | None = None) -> Identity:
        with ThreadPoolExecutor(len(self._boards)) as threads:
            openings = {board: threads.submit(board.open, largest, jobs) for board in self._boards}
            try:
                while wait(openings.values(), _WAKE_SECONDS).not_done:
                    pass  # Ctrl-C may land on another thread, and is acted on only here
                identities = self._gather(openings)
            except BaseException:
                self.close()
                raise
        (first, identity), *others = identities.items()
        for other, theirs in others:
            if theirs.platform != identity.platform:
                raise SetupError(
                    f"{self.name}: {first.name} is {identity.platform}, but {other.name} is "
                    f"{theirs.platform}.\n"
                    "The boards of a pool must be alike. Test the others separately."
                )
        self._jobs_by_board = dict.fromkeys(identities, 0)
        self.lanes = sum(board.lanes for board in identities)
        self.identity = replace(
            identity,
            hostname=", ".join(each.hostname for each in identities.values()),
            processors=sum(each.processors for each in identities.values()),
        )
        return self.identity

    def run(self, job: Job) -> Outcome:
        faults: dict[Board, str] = {}
        history = AttemptHistory()
        while len(faults) < _MAX_BOARDS and (board := self._take_board(faults)):
            self.log.step(f"giving a job to {board.name}")
            try:
                outcome = board.run(job, history)
            except Inconclusive:
                raise
            except LabFault as fault:
                faults[board] = str(fault)
                if not board.lanes:
                    self._retire(board, faults[board])
                continue
            finally:
                self._give_back(board)
            for failed, reason in faults.items():  # the job can be done, so the board was at fault
                self._retire(failed, reason)
            earlier = [*faults.values(), *outcome.lab_faults]
            return replace(outcome, lab_faults=earlier, board=board.name)
        raise LabFault([self._last_fault, *faults.values()][-1])

    def link_speed(self) -> float | None:
        """Return that of the slowest board."""
        speeds = [board.link_speed() for board in list(self._jobs_by_board)]
        return min(filter(None, speeds), default=None)

    def close(self) -> None:
        with self._changed:
            self._jobs_by_board.clear()
            self._changed.notify_all()
        with ThreadPoolExecutor(len(self._boards)) as threads:
            list(threads.map(lambda board: board.close(), self._boards))

    def _gather(self, openings: Mapping[Board, Future[Identity]]) -> dict[Board, Identity]:
        identities = {}
        for board, opening in openings.items():
            try:
                identities[board] = opening.result()
            except LabFault as fault:
                self._note_lost_board(str(fault))
        if not identities:
            raise LabFault(f"{self.name} has no board left. {self._last_fault}")
        return identities

    def _take_board(self, tried: Mapping[Board, str]) -> Board | None:
        """Wait for a board with a free lane, and take the least busy one."""
        with self._changed:
            while untried := [board for board in self._jobs_by_board if board not in tried]:
                if free := [board for board in untried if self._jobs_by_board[board] < board.lanes]:
                    board = min(free, key=self._jobs_by_board.__getitem__)
                    self._jobs_by_board[board] += 1
                    return board
                self._changed.wait()
        return None

    def _give_back(self, board: Board) -> None:
        with self._changed:
            if board in self._jobs_by_board:
                self._jobs_by_board[board] -= 1
            self._changed.notify_all()

    def _retire(self, board: Board, reason: str) -> None:
        with self._changed:
            if self._jobs_by_board.pop(board, None) is not None:
                self._note_lost_board(reason)
                self.lanes = sum(board.lanes for board in self._jobs_by_board)
            self._changed.notify_all()

    def _note_lost_board(self, reason: str) -> None:
        self._last_fault = reason
        self.note(f"{self.name} went without a board. {reason.splitlines()[0]}")
