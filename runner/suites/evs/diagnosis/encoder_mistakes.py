"""The usual porting mistakes in a bitstream, and in what it decodes to."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ctrun.runner.suites.evs.diagnosis.stream import frame_text, frames_or_none
from ctrun.runner.suites.evs.package.bitstream import MIME_HEADER
from ctrun.runner.suites.evs.package.timing import frame_size
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.case import Form
from ctrun.runner.vectors.diagnosis.audio_mistakes import delay, delay_text

_LEAST_GAIN_DB = 0.5
_LEAST_FRAMES = 10
_QUIETEST = 100.0**2  # mean energy of a frame that counts


def bitstream_mistakes(reference: bytes, output: bytes, form: Form) -> Iterator[str]:
    wanted, given = frames_or_none(reference, form), frames_or_none(output, form)
    swapped = np.frombuffer(output, "<u2", len(output) // 2).byteswap().tobytes()
    if output[:4] == b"RIFF":
        yield "a WAV header: the bitstream starts with RIFF"
    elif form == "g192" and output.startswith(MIME_HEADER):
        yield "another format: it is MIME storage, not G.192"
    elif form == "mime" and frames_or_none(output, "g192"):
        yield "another format: it is G.192, not MIME storage"
    elif not given and form == "g192" and frames_or_none(swapped, form):
        yield "swapped bytes: the G.192 words are big-endian"
    elif reference.startswith(output):
        lacking = count(len(reference) - len(output), "byte")
        yield f"a short tail: it equals the reference, and stops {lacking} early"
    elif given and len(given) < len(wanted):
        yield f"a short tail: it has {count(len(wanted) - len(given), 'frame')} too few"
    changes = Counter(
        (frame_text(ours), frame_text(theirs))
        for ours, theirs in zip(wanted, given, strict=False)
        if ours[:2] != theirs[:2]
    )
    for (ours, theirs), times in changes.most_common(1):
        yield (
            f"other frame types: in {count(changes.total(), 'frame')}; "
            f"{times:,} of them {theirs} where the reference has {ours}"
        )


def decoded_mistakes(reference: bytes, decoded: bytes, rate: int) -> Iterator[str]:
    """Coding noise differs with any change, so only the level and the timing can be compared."""
    a, b = (np.frombuffer(each, "<i2").astype(np.float64) for each in (reference, decoded))
    if lag := delay(a, b, rate):
        early, late = (a[:-lag], b[lag:]) if lag > 0 else (a[-lag:], b[:lag])
        if np.sum((late - early) ** 2) < min(np.sum((b - a) ** 2), np.sum(a**2)) / 2:
            yield f"a constant delay: once decoded, {delay_text(lag, rate)}"
    ours, theirs = (np.mean(x.reshape(-1, frame_size(rate)) ** 2, axis=1) for x in (a, b))
    gains = 10 * np.log10((theirs + 1) / (ours + 1))[ours > _QUIETEST]
    usual = float(np.median(gains)) if len(gains) >= _LEAST_FRAMES else 0
    if abs(usual) > _LEAST_GAIN_DB and np.mean(np.abs(gains - usual) < abs(usual) / 3) >= 0.8:
        yield f"a gain: most frames decode {usual:+.1f} dB from the reference's"
