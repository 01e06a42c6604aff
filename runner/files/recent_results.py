"""Work that several threads ask for at about the same time, done once."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class RecentResults(Generic[T]):
    """Remembers the last few results. An exception is remembered in the same way."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[Hashable, Future[T]] = {}
        self._lock = threading.Lock()

    def recall(self, key: Hashable, work: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        with self._lock:
            result = self._results[key] = self._results.pop(key, mine)
            if len(self._results) > self._size:
                del self._results[next(iter(self._results))]
        if result is mine:
            try:
                mine.set_result(work())
            except BaseException as error:
                mine.set_exception(error)
        return result.result()
