"""Jobs in turns by program, for a board that must be flashed to change from one to another."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

JOBS_IN_A_TURN = 128
"""How many jobs to have in hand, so that a turn is worth its flash."""


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._in_hand: Counter[str] = Counter()
        self._current = ""

    @contextmanager
    def of(self, program: str) -> Iterator[None]:
        """Wait until no job of the current program is left."""
        with self._changed:
            self._in_hand[program] += 1
            self._changed.wait_for(
                lambda: self._current == program or not self._in_hand[self._current]
            )
            self._current = program
        try:
            yield
        finally:
            with self._changed:
                self._in_hand[program] -= 1
                self._changed.notify_all()
