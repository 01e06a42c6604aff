"""The frame types of a case's bitstream: bit rates, DTX pauses and lost frames."""

from collections.abc import Sequence

from ctrun.runner.suites.evs.package.bitstream import MAX_SID_BITS, Frame, frames_in
from ctrun.runner.vectors.cases.case import Form
from ctrun.runner.vectors.cases.g192 import Malformed

_EFFECT_FRAMES = 3  # an event still affects this many frames after it
_NEAR = {
    "lost frames": "at or just after a lost frame",
    "DTX pause": "in or just after a DTX pause",
    "rate switch": "at or just after a rate switch",
}


def readable_frames(stream: bytes, form: Form | None) -> list[Frame]:
    try:
        return frames_in(stream, form) if form else []
    except Malformed:
        return []


def is_speech(frame: Frame) -> bool:
    return frame.bits > MAX_SID_BITS and not frame.lost


def is_pause(frame: Frame) -> bool:
    return frame.bits <= MAX_SID_BITS and not frame.lost


def rate_text(bits: int) -> str:
    return f"{bits / 20:g} kbit/s"


def frame_text(frame: Frame) -> str:
    if is_speech(frame):
        return rate_text(frame.bits)
    return "a lost frame" if frame.lost else "a SID frame" if frame.bits else "a no-data frame"


class Stream:
    def __init__(self, frames: Sequence[Frame]) -> None:
        self.frames = frames
        self._switched_from: dict[int, int] = {}
        rate = None
        for index, frame in enumerate(frames):
            if is_speech(frame):
                if rate not in (None, frame.bits):
                    self._switched_from[index] = rate or 0
                rate = frame.bits

    def context(self, index: int) -> str | None:
        if not 0 <= index < len(self.frames):
            return None
        parts = [frame_text(self.frames[index])]
        for back in range(min(_EFFECT_FRAMES, index) + 1):
            earlier = self.frames[index - back]
            when = ("at", "the frame after", f"{back} frames after")[min(back, 2)]
            if index - back in self._switched_from:
                before = rate_text(self._switched_from[index - back])
                parts.append(f"{when} a switch from {before}")
            elif back and frame_text(earlier) != parts[0] and not is_speech(earlier):
                parts.append(f"{when} {frame_text(earlier)}")
            if len(parts) > 1:
                break
        return ", ".join(parts + ["the first frame"] * (index == 0))

    def situations(self) -> dict[str, set[int]]:
        """The indices of the frames in each situation that may trigger a fault."""
        found = {
            _NEAR[mark]: {index + later for index in frames for later in range(_EFFECT_FRAMES + 1)}
            for mark, frames in self.marks().items()
        }
        for index, frame in enumerate(self.frames):
            if is_speech(frame):
                found.setdefault(f"at {rate_text(frame.bits)}", set()).add(index)
        return {name: frames for name, frames in found.items() if frames}

    def marks(self) -> dict[str, set[int]]:
        return {
            "lost frames": {index for index, frame in enumerate(self.frames) if frame.lost},
            "DTX pause": {index for index, frame in enumerate(self.frames) if is_pause(frame)},
            "rate switch": set(self._switched_from),
        }
