"""What happens to a bitstream on its way to the decoder: lost frames, and late packets."""

from collections.abc import Sequence
from itertools import pairwise

from ctrun.runner.suites.evs.extra.dice import Dice
from ctrun.runner.suites.evs.package.bitstream import (
    AMR_WB_HEADER,
    MIME_AMRWB_IO,
    MIME_HEADER,
    MIME_LOST,
    TIMESTAMP_STEP,
    as_packet,
    frame_ends,
    frames_in,
)
from ctrun.runner.vectors.cases.g192 import G192_HEADER_BYTES, as_lost, g192_frames

LOSSES = ("bursts", "long-loss", "random-loss", "clean", "edge-loss", "heavy-loss")
NETWORKS = ("jitter", "spikes", "duplicates", "lossy", "drift", "outage", "reordering")
_MIME_GOOD_QUALITY = 0x10


def with_losses(dice: Dice, stream: bytes, loss: str) -> bytes:
    frames = g192_frames(stream)
    lost = _lost_frames(dice, [len(frame) for frame in frames], loss)
    return b"".join(as_lost(frame) if i in lost else frame for i, frame in enumerate(frames))


def mime_with_losses(dice: Dice, stream: bytes, loss: str, as_amr_wb: bool) -> bytes:
    """`as_amr_wb` gives the storage format of RFC 4867, which holds only AMR-WB IO frames."""
    starts = [len(MIME_HEADER), *frame_ends(stream, "mime")]
    lost = _lost_frames(dice, [frame.bits for frame in frames_in(stream, "mime")], loss)
    parts = [AMR_WB_HEADER if as_amr_wb else MIME_HEADER]
    for index, (start, end) in enumerate(pairwise(starts)):
        kind, payload = stream[start], stream[start + 1 : end]
        if index in lost:
            kind, payload = kind & (MIME_AMRWB_IO | _MIME_GOOD_QUALITY) | MIME_LOST, b""
        parts += [bytes([(kind & 0x0F) << 3 | 0x04 if as_amr_wb else kind]), payload]
    return b"".join(parts)


def _lost_frames(dice: Dice, sizes: Sequence[int], loss: str) -> set[int]:
    frames = range(len(sizes))
    share = {"clean": 0, "random-loss": 0.1, "heavy-loss": 0.35}.get(loss, 0.03)
    lost = {index for index in frames if dice.chance(share)}
    if loss == "bursts":
        for start in (index for index in frames if dice.chance(0.05)):
            lost.update(range(start, start + dice.whole(2, 8)))
    elif loss == "long-loss":
        for start, length in (dice.whole(15, 40), dice.whole(10, 25)), (len(sizes) // 2, 70):
            lost.update(range(start, start + length))
    elif loss == "edge-loss":  # at the start, and around each change of rate or pause
        lost.update(range(dice.whole(1, 3)))
        edges = (index for index in frames[1:] if sizes[index] != sizes[index - 1])
        lost.update(index + dice.whole(-1, 1) for index in edges if dice.chance(0.3))
    return lost


def as_packets(dice: Dice, stream: bytes, network: str) -> bytes:
    """Send each frame as a packet, and list the packets in order of arrival."""
    frames = g192_frames(stream)
    delays = _delays(dice, len(frames), network)
    loss = {"lossy": 0.25, "jitter": 0.03}.get(network, 0.01)
    # Some sequence numbers wrap around.
    sequence, first = dice.pick((0, dice.whole(1, 60000), 2**16 - 60)), dice.pick((0, 50_000))
    gap = dice.whole(40, len(frames) // 2)
    outage = range(gap, gap + dice.whole(25, 70) * (network == "outage"))
    arrivals: list[tuple[int, int, int]] = []
    for index, (frame, delay) in enumerate(zip(frames, delays, strict=True)):
        if len(frame) == G192_HEADER_BYTES:  # a no-data frame of DTX is not sent
            continue
        sequence, time = sequence + 1, TIMESTAMP_STEP * index + delay
        if not arrivals or not (dice.chance(loss) or index in outage):
            arrivals.append((time, sequence, index))
        if network in ("duplicates", "reordering") and dice.chance(0.1):
            arrivals.append((time + dice.pick((0, 5, 30, 200)), sequence, index))
    return b"".join(
        as_packet(frames[index], first + index, sequence, time)
        for time, sequence, index in sorted(arrivals)
    )


def _delays(dice: Dice, frames: int, network: str) -> list[int]:
    """The delay of each packet, in ms."""
    jitter = {"jitter": 120, "lossy": 60, "reordering": 250}.get(network, 25)
    drift = dice.pick((-2, -1, 1, 2)) * (network == "drift")
    delays, backlog = [], 0
    for index in range(frames):
        if network == "spikes" and dice.chance(0.015):
            backlog = dice.whole(100, 700)
        backlog = max(0, backlog - TIMESTAMP_STEP)
        # The network calms down half way, so that the buffer shrinks again.
        spread = jitter if index < frames // 2 or network == "lossy" else 10
        trend = drift * (index if drift > 0 else index - frames)
        delays.append(backlog + trend + int(spread * dice.between(0, 1) * dice.between(0, 1)))
    return delays
