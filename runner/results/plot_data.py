"""What the report shows of a case that is not bit-exact. It is too large for the record."""

from typing import Literal

from ctrun.runner.results.record import Entry


class Curve(Entry):
    """A metric over time, with one point for every `step` seconds."""

    name: str
    unit: str
    step: float
    values: list[float]
    corridor: list[float] | None = None
    headroom: float
    """From the corridor to the limit, with its sign."""
    frames: list[int] | None = None
    """The frame that each point shows."""
    frame_seconds: float | None = None
    worst: int | None = None
    """This is the index of a point, as are the numbers in `failing` and `passed_at`."""
    failing: list[int] | None = None
    passed_at: dict[str, list[int]] | None = None
    """The points that are beyond the limit but did not fail, by the step that they passed."""


class Waveform(Entry):
    """The lowest and highest sample of every `step` seconds."""

    step: float
    low: list[int]
    high: list[int]


class Clip(Entry):
    """16-bit little-endian samples, in base64."""

    rate: int
    start: float
    reference: str
    test: str


class PlotData(Entry):
    format: Literal[1] = 1
    output_sha256: str
    curve: Curve | None = None
    difference: Waveform
    marks: dict[str, list[tuple[float, float]]]
    """Stretches of time, by what happens in them."""
    clip: Clip | None = None

    def as_json(self, indent: int | None = None) -> bytes:
        """It holds no path, so Pydantic's own encoder will do, which is several times as fast."""
        return self.model_dump_json(indent=indent, exclude_none=True).encode() + b"\n"
