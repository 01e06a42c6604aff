"""Seeded faults, to put on a line as its `tamper`."""

import random
import threading
import time
from collections import Counter

DAMAGE = ("drop", "flip", "repeat", "noise", "message")


class Faults:
    def __init__(self, seed, every, weights=None, **actions):
        """One fault in `every` bytes on average. `actions` are more kinds, such as a reboot."""
        self.counts = Counter()
        self._every, self._actions = every, {"stall": lambda: time.sleep(0.7), **actions}
        self._weights = weights or {**dict.fromkeys(DAMAGE, 10), "stall": 1}
        self._dice = {way: random.Random(f"{seed} {way}") for way in ("up", "down")}
        self._until_next = {way: self._gap(dice) for way, dice in self._dice.items()}
        self._recent = dict.fromkeys(self._dice, b"")
        self._counting = threading.Lock()

    def __call__(self, data, way):
        dice, passed = self._dice[way], b""
        while self._until_next[way] < len(data):
            passed, data = passed + data[: self._until_next[way]], data[self._until_next[way] :]
            (kind,) = dice.choices(list(self._weights), list(self._weights.values()))
            with self._counting:
                self.counts[kind] += 1
            inserted, skipped = self._damage(kind, dice, data, self._recent[way] + passed)
            passed, data = passed + inserted, data[skipped:]
            self._until_next[way] = self._gap(dice)
        self._until_next[way] -= len(data)
        self._recent[way] = (self._recent[way] + passed + data)[-300:]
        return passed + data

    def _gap(self, dice):
        return int(dice.expovariate(1 / self._every))

    def _damage(self, kind, dice, data, recent):
        """What goes in, and how many bytes it stands in for."""
        burst = dice.choice([1, 1, 1, 3, 20, 300])
        match kind:
            case "drop":
                return b"", burst
            case "flip":
                return bytes([data[0] ^ 1 << dice.randrange(8)]), 1
            case "repeat":
                return recent[-burst:], 0
            case "noise":
                return dice.randbytes(min(burst, 20)), 0
            case "message":
                return b"[  812.004311] usb 1-1: device not accepting address 5\r\n", 0
        self._actions[kind]()
        return b"", 0


def at_baud(baud):
    """A `tamper` that only takes a real line's time."""

    def delay(data, _):
        time.sleep(10 * len(data) / baud)
        return data

    return delay
