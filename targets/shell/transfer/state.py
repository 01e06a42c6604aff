"""What the lanes of one board know together: the files that it has, and the link's speed."""

import threading
from collections import defaultdict

_SLOW = 2**20  # bytes per second
_LONG_ENOUGH_TO_TIME = 2**17


class TransferState:
    def __init__(self, slow_link: bool | None) -> None:
        self.budget = 0
        """For kept files, in bytes."""
        self._slow_link = slow_link
        self._best_rate: float | None = None
        self._lock = threading.Lock()
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._copies: dict[str, tuple[str, int]] = {}  # by digest, the longest unused first

    @property
    def link_is_slow(self) -> bool:
        """Whether bytes cost more than the board's time does."""
        if self._slow_link is None:
            return self._best_rate is not None and self._best_rate < _SLOW
        return self._slow_link

    def note_transfer(self, size: int, seconds: float) -> None:
        if size >= _LONG_ENOUGH_TO_TIME or seconds > 1:
            self._best_rate = max(self._best_rate or 0, size / seconds)

    def turn(self, digest: str) -> threading.Lock:
        """Neighbouring cases share an input, so a second lane waits for the first to send it."""
        with self._lock:
            return self._turns[digest]

    def find(self, digest: str) -> str | None:
        """Where a copy was left. It may have changed or gone since."""
        with self._lock:
            if digest not in self._copies:
                return None
            self._copies[digest] = self._copies.pop(digest)
            return self._copies[digest][0]

    def keep(self, digest: str, path: str, size: int) -> list[str]:
        """Returns the files to remove, to make room. One of size 0 takes none, and stays."""
        with self._lock:
            spoilt, its_size = self._copies.pop(digest, ("", 0))
            removed = [spoilt] if its_size else []
            excess = sum(kept for _, kept in self._copies.values()) + size - self.budget
            for old, (old_path, old_size) in list(self._copies.items()):
                if size and old_size and excess > 0:
                    del self._copies[old]
                    removed.append(old_path)
                    excess -= old_size
            self._copies[digest] = path, size
            return removed
