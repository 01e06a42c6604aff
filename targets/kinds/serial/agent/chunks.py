"""Fetching what the program wrote. The expected output saves most of the bytes."""

from collections.abc import Callable

from ctrun.targets.errors import LabFault
from ctrun.targets.kinds.serial.agent.link import AgentLink
from ctrun.targets.kinds.serial.agent.packing import packs_well, unpack

_WORD_BITS = 16
_MAX_PLANES = 12  # past that, the expectation is no help


class ChunkFetcher:
    def __init__(self, link: AgentLink, big_endian: bool) -> None:
        self._link, self._big_endian = link, big_endian
        self._planes = 2
        """How many bit planes to fetch first. A chunk's errors are much like the last chunk's."""

    def learn(self, size: int, expected: bytes, is_right: Callable[[bytes], bool]) -> bytes:
        if len(expected) == size and is_right(expected):
            return expected
        if expected and size % 2 == 0 and not packs_well(expected):
            return self._by_planes(size, expected, is_right)
        if is_right(content := self.whole(size)):
            return content
        raise _disagreement()

    def whole(self, size: int) -> bytes:
        parts, start = [], 0
        while start < size:
            end = min(size, start + self._link.pace.size)
            if (packed := self._link.fetch(start, end)) is not None:
                parts.append(unpack(packed))
                start = end
        return b"".join(parts)

    def _by_planes(self, size: int, expected: bytes, is_right: Callable[[bytes], bool]) -> bytes:
        import numpy as np  # a bit-exact run never loads it

        from ctrun.targets.shell.transfer.delta import nearest

        low, known = np.zeros(size // 2, np.uint16), 0
        while known < _WORD_BITS:
            count = 1 if known else self._planes
            count = _WORD_BITS - known if known + count > _MAX_PLANES else count
            first = known
            if self._big_endian:  # the agent's planes 0 to 7 are those of a word's first byte
                first, count = known ^ 8, min(count, 8 - known % 8)
            start = 0
            while start < size:
                end = min(size, start + 16 * max(1, self._link.pace.size // count))
                if (part := self._link.fetch(start, end, first, count)) is None:
                    continue
                if len(part) != count * -(-(end - start) // 16):
                    raise _disagreement()
                rows = np.frombuffer(part, np.uint8).reshape(count, -1)
                planes = np.unpackbits(rows, 1, (end - start) // 2, "little").astype(np.uint16)
                for number, plane in enumerate(planes, known):
                    low[start // 2 : end // 2] |= plane << number
                start = end
            known += count
            if is_right(content := nearest(expected, low, known, self._big_endian)):
                sample = ">i2" if self._big_endian else "<i2"
                errors = np.frombuffer(content, sample) - np.frombuffer(
                    expected.ljust(size, b"\0"), sample
                ).astype(np.int32)
                needed = int(np.abs(errors).max()).bit_length() + 1
                self._planes = _WORD_BITS if needed > _MAX_PLANES + 2 else max(2, needed - 2)
                return content
        raise _disagreement()


def _disagreement() -> LabFault:
    return LabFault("what the agent sent does not have the hash that it gave")
