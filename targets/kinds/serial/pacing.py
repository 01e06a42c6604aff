"""How much to send at once on a line that may be noisy, and when to ask what became of it."""

import time

_LEAST_PATIENCE, _LONGEST_WAIT = 0.1, 2.0  # seconds
_BITS_PER_BYTE = 10


class Pacing:
    def __init__(self, baud: int, smallest: int, largest: int, link_timeout: float) -> None:
        self._bytes_per_second = baud / _BITS_PER_BYTE
        self._smallest = smallest
        self._largest = max(smallest, min(largest, int(self._bytes_per_second)))
        self._size = float(self._largest)
        self._longest_wait = min(_LONGEST_WAIT, link_timeout / 8)
        self._turnaround = 0.0
        self._patience = _LEAST_PATIENCE
        self._sent_at = self._ask_at = time.monotonic()
        self._timing = False

    @property
    def size(self) -> int:
        return int(self._size)

    @property
    def until_asking(self) -> float:
        """Seconds. Asking costs a few bytes, where sending again would cost the whole piece."""
        return self._ask_at - time.monotonic()

    def sent(self, size: int) -> None:
        self._sent_at = time.monotonic() + size / self._bytes_per_second
        self._patience = min(_LEAST_PATIENCE + 2 * self._turnaround, self._longest_wait)
        self._ask_at = self._sent_at + self._patience
        self._timing = True

    def asked(self) -> None:
        self._patience = min(1.5 * self._patience, self._longest_wait)
        self._ask_at = time.monotonic() + self._patience

    def hearing(self) -> None:
        """An answer is on its way."""
        self._ask_at = max(self._ask_at, time.monotonic() + _LEAST_PATIENCE)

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
