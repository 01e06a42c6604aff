"""Detecting common porting mistakes in a bitstream and in its decoded audio."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.runner.execution.byte_order_advice import SWAPPED_BYTES
from ctrun.runner.suites.evs.diagnosis.stream import (
    frame_text,
    is_pause,
    is_speech,
    readable_frames,
)
from ctrun.runner.suites.evs.package.bitstream import MIME_HEADER, Frame
from ctrun.runner.suites.evs.package.timing import frame_size
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.case import Form
from ctrun.runner.vectors.diagnosis.audio_mistakes import energy, frame_energies, spectrum
from ctrun.runner.vectors.diagnosis.delay import best_alignment, delay_text, delayed

_MIN_GAIN_DB = 0.5
_MIN_FRAMES = 10
_MIN_ENERGY = 100.0**2  # quieter frames are ignored
_MOST = 0.8  # of the frames or the bands
_EXPLAINED = 0.9  # of the error's energy
_BAND_STARTS = (0, 250, 500, 1000, 2000, 4000, 8000)
_MIN_BANDS = 4
_VARIABLE_RATE_BITS = {56, 144, 160}  # the frames of 5.9 kbit/s
_TIPPED = 0.1  # the share of frames whose type rounding may change


def bitstream_mistakes(reference: bytes, output: bytes, form: Form) -> Iterator[str]:
    expected, actual = readable_frames(reference, form), readable_frames(output, form)
    swapped = np.frombuffer(output, "<u2", len(output) // 2).byteswap().tobytes()
    if output[:4] == b"RIFF":
        yield "a WAV header: the bitstream starts with RIFF"
    elif form == "g192" and output.startswith(MIME_HEADER):
        yield "another format: it is MIME storage, not G.192"
    elif form == "mime" and readable_frames(output, "g192"):
        yield "another format: it is G.192, not MIME storage"
    elif not actual and form == "g192" and readable_frames(swapped, form):
        yield f"{SWAPPED_BYTES}: the G.192 words are big-endian"
    elif reference.startswith(output):
        lacking = count(len(reference) - len(output), "byte")
        yield f"a short tail: it equals the reference, and stops {lacking} early"
    elif len(actual) < len(expected) and _ends_in_step(reference, output, actual):
        yield f"a short tail: it has {count(len(expected) - len(actual), 'frame')} too few"
    changed = [(x, y) for x, y in zip(expected, actual, strict=False) if x[:2] != y[:2]]
    if len(changed) < _TIPPED * len(expected) and _follow_the_signal(changed, expected, actual):
        return
    changes = Counter((frame_text(x), frame_text(y)) for x, y in changed)
    for (expected_type, actual_type), times in changes.most_common(1):
        yield (
            f"other frame types: in {count(changes.total(), 'frame')}; "
            f"{times:,} of them {actual_type} where the reference has {expected_type}"
        )


def _follow_the_signal(changed: Sequence[tuple[Frame, Frame]], *streams: Sequence[Frame]) -> bool:
    """Whether DTX or the variable rate chose these frames' types. Rounding can tip that choice."""
    has_dtx = all(any(map(is_pause, frames)) for frames in streams)
    varies = all(any(x.bits == min(_VARIABLE_RATE_BITS) for x in frames) for frames in streams)
    return not any(x.lost or y.lost for x, y in changed) and all(
        (has_dtx and (is_pause(x) or is_pause(y)))
        or (varies and {x.bits, y.bits} <= _VARIABLE_RATE_BITS)
        for x, y in changed
    )


def _ends_in_step(reference: bytes, output: bytes, frames: Sequence[Frame]) -> bool:
    """Whether one of the output's last speech frames is the reference's frame at that place."""
    spans = [(x.payload, y.payload) for x, y in pairwise(frames) if is_speech(x)]
    return any(output[start:end] == reference[start:end] for start, end in spans[-_MIN_FRAMES:])


def decoded_mistakes(reference: bytes, decoded: bytes, rate: int) -> Iterator[str]:
    """Detect a delay, an inverted signal or a gain, through the coding noise of both signals."""
    a, b = (np.frombuffer(each, "<i2").astype(np.float64) for each in (reference, decoded))
    size = frame_size(rate)
    if np.sum(frame_energies(a, size) > _MIN_ENERGY * size) < _MIN_FRAMES:
        return
    lag, sign = best_alignment(a, b, rate) or (0, 1)
    if lag and _explains(*delayed(a, b, lag), size):
        yield f"a constant delay: once decoded, {delay_text(lag, rate)}"
    elif sign < 0 and _explains(a, -a, b, size):
        yield "inverted polarity: once decoded, the output is the negative of the reference"
    if decibels := _gain(a, b, rate):
        yield f"a gain: most loud frames decode {decibels:+.1f} dB from the reference's"


def _explains(reference: Signal, predicted: Signal, output: Signal, size: int) -> bool:
    """Whether the prediction removes half of the error, and fits better in most loud frames."""
    before, after = (frame_energies(output - each, size) for each in (reference, predicted))
    energies = frame_energies(reference, size)
    loud = energies > max(_MIN_ENERGY * size, energies.mean() / 10)
    is_halved = after.sum() < min(before.sum(), energies.sum()) / 2
    better = np.sum(loud & (after < before))
    return bool(is_halved and better >= max(_MOST * loud.sum(), _MIN_FRAMES))


def _gain(a: Signal, b: Signal, rate: int) -> float | None:
    """The gain in dB, if it is the same in most frames and in most bands."""
    size = frame_size(rate)
    in_a, in_b = (frame_energies(x, size) for x in (a, b))
    gains = _decibels(in_b, in_a)[in_a > _MIN_ENERGY * size]
    gain = float(np.median(gains))
    if abs(gain) <= _MIN_GAIN_DB or np.mean(np.abs(gains - gain) < abs(gain) / 3) < _MOST:
        return None
    if energy(b - a * 10 ** (gain / 20)) < (1 - _EXPLAINED) * min(energy(b - a), energy(b)):
        return gain
    # A fault in coding often changes the level of one band, which is all that a tone has.
    (hertz, of_a), (_, of_b) = (spectrum(x, rate, size) for x in (a, b))
    starts = np.searchsorted(hertz, [edge for edge in _BAND_STARTS if edge < rate / 2])
    of_a, of_b = (np.add.reduceat(each, starts) for each in (of_a, of_b))
    by_band = _decibels(of_b, of_a)[of_a > of_a.max() / 1000]
    is_even = np.mean(np.abs(by_band - gain) < abs(gain) / 2) >= _MOST
    return gain if len(by_band) >= _MIN_BANDS and is_even else None


def _decibels(energies: Signal, against: Signal) -> Signal:
    return 10 * np.log10((energies + 1) / (against + 1))
