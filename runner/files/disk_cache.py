"""Results that are worked out once, and kept on disk between runs."""

import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from ctrun.targets.errors import LabFault

_BUSY_SECONDS = 60


class DiskCache:
    """One SQLite file, since a file for each of 170,000 small values would waste 700 MB."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._key_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        with self._using():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS memo (key TEXT PRIMARY KEY, value BLOB);"
            )

    def recall(self, key: str, work: Callable[[], bytes]) -> bytes:
        """Get a value, or compute and store it. If several threads want it, one computes it."""
        with self._lock:
            key_lock = self._key_locks.setdefault(key, threading.Lock())
        with key_lock:
            if (value := self.get(key)) is None:
                self.put(key, value := work())
            return value

    def get(self, key: str) -> bytes | None:
        with self._using():
            row = self._database.execute("SELECT value FROM memo WHERE key = ?", [key]).fetchone()
        with suppress(zlib.error):  # its checksum turns a damaged value into a missing one
            return zlib.decompress(row[0]) if row else None
        return None

    def put(self, key: str, value: bytes) -> None:
        packed = zlib.compress(value, 1)
        with self._using():
            self._database.execute("REPLACE INTO memo VALUES (?, ?)", [key, packed])

    def close(self) -> None:
        with self._using():
            self._database.close()

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise LabFault(f"{self.path}: {error}.\nIt is a cache, and may be deleted.") from None
