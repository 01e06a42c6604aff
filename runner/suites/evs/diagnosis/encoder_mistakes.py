"""Detecting common porting mistakes in a bitstream and in its decoded audio."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ctrun.runner.suites.evs.diagnosis.stream import frame_text, readable_frames
from ctrun.runner.suites.evs.package.bitstream import MIME_HEADER
from ctrun.runner.suites.evs.package.timing import frame_size
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.case import Form
from ctrun.runner.vectors.diagnosis.audio_mistakes import delay, delay_text

_MIN_GAIN_DB = 0.5
_MIN_FRAMES = 10
_MIN_ENERGY = 100.0**2  # quieter frames are ignored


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
        yield "swapped bytes: the G.192 words are big-endian"
    elif reference.startswith(output):
        lacking = count(len(reference) - len(output), "byte")
        yield f"a short tail: it equals the reference, and stops {lacking} early"
    elif actual and len(actual) < len(expected):
        yield f"a short tail: it has {count(len(expected) - len(actual), 'frame')} too few"
    changes = Counter(
        (frame_text(x), frame_text(y))
        for x, y in zip(expected, actual, strict=False)
        if x[:2] != y[:2]
    )
    for (expected_type, actual_type), times in changes.most_common(1):
        yield (
            f"other frame types: in {count(changes.total(), 'frame')}; "
            f"{times:,} of them {actual_type} where the reference has {expected_type}"
        )


def decoded_mistakes(reference: bytes, decoded: bytes, rate: int) -> Iterator[str]:
    """Detect a delay or a gain. Any change alters the coding noise, so that is not compared."""
    a, b = (np.frombuffer(each, "<i2").astype(np.float64) for each in (reference, decoded))
    if lag := delay(a, b, rate):
        early, late = (a[:-lag], b[lag:]) if lag > 0 else (a[-lag:], b[:lag])
        if np.sum((late - early) ** 2) < min(np.sum((b - a) ** 2), np.sum(a**2)) / 2:
            yield f"a constant delay: once decoded, {delay_text(lag, rate)}"
    energy_a, energy_b = (np.mean(x.reshape(-1, frame_size(rate)) ** 2, axis=1) for x in (a, b))
    gains = 10 * np.log10((energy_b + 1) / (energy_a + 1))[energy_a > _MIN_ENERGY]
    median = float(np.median(gains)) if len(gains) >= _MIN_FRAMES else 0
    if abs(median) > _MIN_GAIN_DB and np.mean(np.abs(gains - median) < abs(median) / 3) >= 0.8:
        yield f"a gain: most frames decode {median:+.1f} dB from the reference's"
