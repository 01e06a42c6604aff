"""The channel between encoder and decoder: frame erasures and network delays.

The losses depend only on the item and the frame number, so all four chains get the same ones. Only
`random()` is used, because its sequence is the same in every version of Python.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, cycle, islice
from pathlib import Path
from random import Random
from typing import TypeVar

from ctrun.runner.files.user_files import read_bytes, read_text
from ctrun.runner.suites.evs.package.bitstream import as_packet
from ctrun.runner.vectors.cases.g192 import (
    G192_HEADER_BYTES,
    GOOD_SYNC,
    LOST_SYNC,
    as_lost,
    g192_frames,
)
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

T = TypeVar("T")
LOST = -1
_LONGEST_DELAY_MS = 10_000
_MAX_PATTERN_BYTES = 16 * MIB
_FRAME_MS = 20
_PATTERN_FRAMES = 7500
# jitter in ms, height of a spike in ms, share of packets lost
OWN_PROFILES = {"jitter": (80, 0, 0.01), "spikes": (20, 240, 0.005), "lossy": (40, 0, 0.09)}
_FRAMES_BETWEEN_SPIKES = 150


@dataclass(frozen=True)
class Network:
    erasures: Sequence[bool] = (False,)
    delays: Sequence[int] | None = None
    """Packet delays in ms. If they are set, the decoder gets packets and uses its jitter buffer."""

    @property
    def is_clean(self) -> bool:
        return self.delays is None and not any(self.erasures)

    def carry(self, stream: bytes, item: str) -> bytes:
        frames = g192_frames(stream)
        erased = _cycle_for(item, self.erasures)
        if self.delays is None:
            return b"".join(as_lost(frame) if next(erased) else frame for frame in frames)
        packets = zip(count(), frames, erased, _cycle_for(item, self.delays))
        # A no-data frame of DTX is not sent.
        sent = (packet for packet in packets if len(packet[1]) > G192_HEADER_BYTES)
        arrivals = sorted(
            (_FRAME_MS * index + delay, sequence, index, frame)
            for sequence, (index, frame, lost, delay) in enumerate(sent)
            if not (lost or delay == LOST)
        )
        return b"".join(
            as_packet(frame, index, sequence, ms) for ms, sequence, index, frame in arrivals
        )


@cache
def random_erasures(percent: float) -> tuple[bool, ...]:
    generator = Random("erasures")
    draws = [generator.random() for _ in range(_PATTERN_FRAMES)]
    limit = sorted(draws)[round(_PATTERN_FRAMES * percent / 100)]
    return tuple(draw < limit for draw in draws)


@cache
def own_delays(profile: str) -> tuple[int, ...]:
    jitter, spike, loss = OWN_PROFILES[profile]
    generator = Random(profile)

    def delay(index: int) -> int:
        backlog = max(0, spike - _FRAME_MS * (index % _FRAMES_BETWEEN_SPIKES))
        return backlog + round(jitter * generator.random() ** 2)

    return tuple(LOST if generator.random() < loss else delay(i) for i in range(_PATTERN_FRAMES))


def read_erasures(path: Path) -> tuple[bool, ...]:
    """Read a pattern of ITU-T's gen-patt: for each frame, a G.192 sync word or its low byte."""
    content = read_bytes(path, _MAX_PATTERN_BYTES)
    good, lost = struct.pack("<H", GOOD_SYNC), struct.pack("<H", LOST_SYNC)
    flags = content.replace(good, good[:1]).replace(lost, lost[:1])
    if set(flags) - {good[0], lost[0]} or good[0] not in flags:
        raise SetupError(f"{path}: not a G.192 erasure pattern of 0x6B21 and 0x6B20.")
    return tuple(flag == lost[0] for flag in flags)


def read_delays(path: Path) -> tuple[int, ...]:
    """Read a delay profile. Each line has a delay in ms, or -1 for a lost packet."""
    delays = []
    for number, line in enumerate(map(str.strip, read_text(path, _MAX_PATTERN_BYTES).split("\n"))):
        if re.fullmatch(r"-1|\d{1,9}", line) and int(line) <= _LONGEST_DELAY_MS:
            delays.append(int(line))
        elif line:
            raise SetupError(
                f"{path}, line {number + 1}: not a delay of 0 to {_LONGEST_DELAY_MS:,} ms, or -1."
            )
    if max(delays, default=LOST) == LOST:
        raise SetupError(f"{path}: no packet arrives in this delay profile.")
    return tuple(delays)


def _cycle_for(item: str, pattern: Sequence[T]) -> Iterator[T]:
    """Repeat the pattern, from a start that depends on the item's name."""
    return islice(cycle(pattern), int(Random(item).random() * len(pattern)), None)
