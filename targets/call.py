"""A job that runs as if on the host: in a copy of some of its files, with its own streams.

All paths are the host's absolute paths. The target holds the same tree inside the job's folder.
"""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from ctrun.targets.errors import Inconclusive

MAX_ENTRIES = 10_000
"""The most files and folders that a call may send, and that it may add."""


class Cancellation:
    """Lets another thread stop a call, whether it runs already or not."""

    def __init__(self) -> None:
        self.is_set = False
        self._lock = threading.Lock()
        self._stop: Callable[[], object] | None = None

    def set(self) -> None:
        with self._lock:
            self.is_set = True
            if self._stop:
                self._stop()

    @contextmanager
    def stops_with(self, stop: Callable[[], object]) -> Iterator[None]:
        """A cancelled block raises Inconclusive, so that the job gets no further attempt."""
        try:
            with self._lock:
                self._stop = None if self.is_set else stop
            if not self.is_set:
                yield
        finally:
            with self._lock:
                self._stop = None
            if self.is_set:
                raise Inconclusive("the call was cancelled")


@dataclass(frozen=True)
class Call:
    folder: str
    """The program's current folder."""
    files: Mapping[str, bytes]
    folders: Collection[str]
    """Every folder of the tree, including those that lead to the files."""
    limit: int
    """The most bytes that the program may write, in all."""
    executables: Collection[str] = ()
    stdin: bytes = b""
    stdin_is_pipe: bool = False
    merges_streams: bool = False
    """Whether stderr goes to stdout, which keeps their order."""
    cancellation: Cancellation = field(default_factory=Cancellation)


@dataclass(frozen=True)
class Effects:
    """What a call did. The paths come from the target, so they must not be trusted."""

    stdout: bytes
    stderr: bytes = b""
    stdin_read: int = 0
    """How many bytes of stdin the program took."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The files that are new, or have another content."""
    executables: Collection[str] = ()
    folders: Collection[str] = ()
    """The new folders."""
    removed: Collection[str] = ()
    """The files and folders that were sent, and have gone."""
    others: Collection[str] = ()
    """Links, pipes and whatever else cannot be fetched."""
    remarks: Collection[str] = ()
    """What this target could not pass on, in sentences."""

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))


def too_much_written(limit: int) -> Inconclusive:
    return Inconclusive(
        f"the program wrote {limit // 2**20:,} MiB or more, which is the limit for one call.\n"
        "Raise the target's file_limit_mib."
    )
