"""How much to send at once on a noisy line, and when to ask whether it arrived."""

import time

_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 2.0  # seconds
_BITS_PER_BYTE = 10


class Pacing:
    def __init__(self, baud: int, smallest: int, largest: int, link_timeout: float) -> None:
        self._bytes_per_second = baud / _BITS_PER_BYTE
        self._smallest = smallest
        self._largest = max(smallest, min(largest, int(self._bytes_per_second)))
        self._size = float(self._largest)
        self._longest_wait = min(_LONGEST_WAIT, link_timeout / 8)
        self._turnaround = 0.0
        self._wait = _SHORTEST_WAIT
        self._sent_at = self._ask_at = time.monotonic()
        self._timing = False

    @property
    def size(self) -> int:
        return int(self._size)

    @property
    def until_asking(self) -> float:
        """The seconds until the next poll. A poll costs far fewer bytes than sending again."""
        return self._ask_at - time.monotonic()

    def sent(self, size: int) -> None:
        self._sent_at = time.monotonic() + size / self._bytes_per_second
        self._wait = min(_SHORTEST_WAIT + 2 * self._turnaround, self._longest_wait)
        self._ask_at = self._sent_at + self._wait
        self._timing = True

    def asked(self) -> None:
        self._wait = min(1.5 * self._wait, self._longest_wait)
        self._ask_at = time.monotonic() + self._wait

    def hearing(self) -> None:
        """Delay the next poll, because an answer is arriving."""
        self._ask_at = max(self._ask_at, time.monotonic() + _SHORTEST_WAIT)

    def arrived(self, size: int) -> None:
        if 2 * size >= self._size:  # a short piece says little about a long one's chances
            self._size = min(self._size * 1.15, self._largest)
        if self._timing:
            late = max(0, time.monotonic() - self._sent_at)
            self._turnaround += (late - self._turnaround) * (
                0.5 if late > self._turnaround else 0.1
            )
        self._timing = False

    def lost(self) -> None:
        self._size = max(self._size / 2, self._smallest)
        self._timing = False
