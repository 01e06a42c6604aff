"""Results that are worked out once, and kept on disk between runs."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from weakref import WeakValueDictionary

from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.text import notify
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.files import cache_home, write_whole

_BUSY_SECONDS = 60
_SEAL_BYTES = 64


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


class BoundedCache:
    """Large values, with a file for each, in a folder of the user's cache. It never stops a run."""

    def __init__(self, name: str, most_bytes: int) -> None:
        self._name, self._most_bytes = name, most_bytes
        self._lock = threading.Lock()
        self._added_bytes = 0
        self._can_write = True

    @cached_property
    def _folder(self) -> Path:
        return cache_home() / self._name

    def get(self, key: str) -> bytes | None:
        """A value that is damaged, or that was stored under another key, counts as missing."""
        try:
            content = (self._folder / key).read_bytes()
        except (OSError, SetupError):
            return None
        if content[:_SEAL_BYTES] != _seal(key, value := content[_SEAL_BYTES:]):
            return None
        with suppress(OSError):  # a read-only cache is still of use
            os.utime(self._folder / key)
        return value

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._added_bytes += _SEAL_BYTES + len(value)
            if not self._can_write or self._added_bytes > self._most_bytes:
                return  # more would only push out what this run has stored
        with self._writing():
            write_whole(self._folder / key, _seal(key, value) + value, durable=False)

    def forget(self, key: str) -> None:
        with self._writing():
            (self._folder / key).unlink(missing_ok=True)

    def close(self) -> None:
        if self._added_bytes:
            with self._writing():
                trim_folder(self._folder, self._most_bytes)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, SetupError) as error:
            with self._lock:
                if self._can_write:
                    notify(f"The run goes on, but its cache cannot be written: {error}")
                self._can_write = False


def _seal(key: str, value: bytes) -> bytes:
    return fingerprint(key, sha256(value)).encode()


def trim_folder(folder: Path, most_bytes: int) -> None:
    """Remove the files that were used longest ago, until the rest fit."""
    found = []
    for path in folder.glob("[!.]*"):
        with suppress(FileNotFoundError):  # another run removed it
            found.append(((status := path.stat()).st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(found, reverse=True):
        if (most_bytes := most_bytes - size) < 0:
            path.unlink(missing_ok=True)
