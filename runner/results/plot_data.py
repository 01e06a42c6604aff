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
