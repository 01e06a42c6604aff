"""Threads that work through lists of items, and stop together."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
_WAKE_SECONDS = 0.2


class Workers:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def start(self, work: Callable[[Item], None], items: Iterable[Item], threads: int) -> None:
        """Start threads. Each takes an item when it is free, so a long list costs no memory."""
        queue = iter(items)
        taking = threading.Lock()

        def work_through() -> None:
            try:
                while not self.stopping.is_set():
                    with taking:
                        item = next(queue, None)
                    if item is None:
                        break
                    work(item)
            except BaseException as error:
                self._endings.put(error)
            else:
                self._endings.put(None)

        for _ in range(threads):
            thread = threading.Thread(target=work_through, daemon=True)
            thread.start()
            self._threads.append(thread)

    def wait(self) -> None:
        """Return when all is done, or raise the first exception at once."""
        running = len(self._threads)
        while running:
            # Ctrl-C may land on another thread, and is acted on only when this one wakes.
            with suppress(Empty):
                if error := self._endings.get(timeout=_WAKE_SECONDS):
                    raise error
                running -= 1

    def stop(self, unblock: Callable[[], object]) -> None:
        """Stop the threads. `unblock` must end whatever they are waiting for."""
        self.stopping.set()
        unblock()
        for thread in self._threads:
            thread.join()
