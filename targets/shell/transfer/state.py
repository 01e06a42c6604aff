"""What all lanes of one board share: the cache of files on it, and the speed of the link."""

import threading
from collections import defaultdict

_SLOW = 2**20  # bytes per second
_LONG_ENOUGH_TO_TIME = 2**17


class TransferState:
    def __init__(self, slow_link: bool | None) -> None:
        self.budget = 0
        """The size limit of the cache, in bytes."""
        self._slow_link = slow_link
        self._best_rate: float | None = None
        self._lock = threading.Lock()
        self._content_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._copies: dict[str, tuple[str, int]] = {}  # by digest, the longest unused first

    @property
    def link_is_slow(self) -> bool:
        """Whether it is worth the board's time to save bytes."""
        if self._slow_link is None:
            return self._best_rate is not None and self._best_rate < _SLOW
        return self._slow_link

    def note_transfer(self, size: int, seconds: float) -> None:
        if size >= _LONG_ENOUGH_TO_TIME or seconds > 1:
            self._best_rate = max(self._best_rate or 0, size / seconds)

    def lock_for(self, digest: str) -> threading.Lock:
        """Return the lock for one content. A second lane waits until the first has sent it."""
        with self._lock:
            return self._content_locks[digest]

    def find(self, digest: str) -> str | None:
        """Return the path of a copy on the board. The copy may have changed or gone."""
        with self._lock:
            if digest not in self._copies:
                return None
            self._copies[digest] = self._copies.pop(digest)
            return self._copies[digest][0]

    def keep(self, digest: str, path: str, size: int) -> list[str]:
        """Note a copy, and return the files to remove for it. A copy of size 0 always stays."""
        with self._lock:
            replaced, its_size = self._copies.pop(digest, ("", 0))
            removed = [replaced] if its_size else []
            excess = sum(kept for _, kept in self._copies.values()) + size - self.budget
            for old, (old_path, old_size) in list(self._copies.items()):
                if size and old_size and excess > 0:
                    del self._copies[old]
                    removed.append(old_path)
                    excess -= old_size
            self._copies[digest] = path, size
            return removed
