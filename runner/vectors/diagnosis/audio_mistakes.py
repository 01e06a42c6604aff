"""The usual porting mistakes in audio, each named only if it explains nearly all the error."""

from collections.abc import Iterator

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.runner.text import count

_EXPLAINED = 0.95  # of the error's energy
_ROUNDING = 4  # the largest difference that counts as rounding, in steps of 16 bits
_LEAST_SAMPLES = 100
_LONGEST_DELAY_SECONDS = 0.25
_SEARCHED_SAMPLES = 2**19
_LEAKAGE_HZ = 100  # of the window
_BAND_EDGES = (16000, 8000, 6400, 4000)


def audio_mistakes(
    reference: bytes, output: bytes, rate: int, frame_seconds: float = 0.02
) -> list[str]:
    found = []
    if output[:4] == b"RIFF" and (header := output.find(b"data", 0, 200) + 8) > 8:
        rest = "the reference's samples" if output[header:] == reference else "the samples"
        found.append(f"a WAV header: {header} bytes stand before {rest}")
        output = output[header:]
    length = min(len(reference), len(output)) // 2
    wanted, given = (np.frombuffer(each, "<i2", length) for each in (reference, output))
    a, b = wanted.astype(np.float64), given.astype(np.float64)
    if length < _LEAST_SAMPLES:
        return found
    if (extra := (len(output) - len(reference)) // 2) and _is_close(a, b):
        tail = f"{count(abs(extra), 'sample')} ({1000 * abs(extra) / rate:.1f} ms)"
        start = "equal" if np.array_equal(a, b) else "close"
        return [
            *found,
            f"a {'long' if extra > 0 else 'short'} tail: by {tail}; the other samples are {start}",
        ]
    if np.array_equal(a, b):
        return found
    causes = _causes(a, b, given.byteswap().astype(np.float64), rate, round(rate * frame_seconds))
    return [*found, *filter(None, [next(causes, None)])]


def _causes(a: Signal, b: Signal, swapped: Signal, rate: int, frame: int) -> Iterator[str]:
    error = b - a
    allowed = (1 - _EXPLAINED) * _energy(error)
    if not b.any():
        yield "silence: every sample is 0"
    if _energy(swapped - a) < allowed and _is_close(a, swapped):
        yield "swapped bytes: the samples are big-endian"
    wrapped = (np.abs(a) >= 32767 - _ROUNDING) & (a * b < 0)
    if _energy(error[~wrapped]) < allowed:
        times = count(int(wrapped.sum()), "sample")
        yield f"wrap-around for saturation: {times} at full scale came out with the other sign"
    yield from _truncation(a, b)
    if lag := delay(a, b, rate):
        early, late = (a[:-lag], b[lag:]) if lag > 0 else (a[-lag:], b[:lag])
        if _energy(late - early) < allowed and _is_close(early, late):
            yield f"a constant delay: {delay_text(lag, rate)}"
    gain = float(a @ b) / max(_energy(a), 1)
    scaled = np.clip(gain * a, -32768, 32767)
    if gain and _energy(b - scaled) < allowed and _is_close(scaled, b):
        decibels = 20 * np.log10(abs(gain))
        yield f"a gain: the output is {gain:.4g} times the reference ({decibels:+.2f} dB)"
    if _energy(error - error.mean()) < allowed:
        yield f"an offset: {error.mean():+.1f} is added to every sample"
    if runs := _mutings(a, b, frame):
        yield f"muted frames: {count(runs, 'time')}, it is all zeros where the reference has sound"
    yield from _band(a, error, rate, frame)


def _truncation(a: Signal, b: Signal) -> Iterator[str]:
    """Detect truncation. It biases soft and loud samples by half a step, and rounding does not."""
    error, level = b - a, np.abs(a + b)
    is_slight = np.abs(error) <= _ROUNDING
    usable = is_slight & (level > 2 * _ROUNDING)
    if is_slight.mean() < 0.7 or usable.sum() < 10 * _LEAST_SAMPLES:
        return
    is_loud = level[usable] > np.median(level[usable])
    for way, signed in (("nearer to 0", error * np.sign(a + b)), ("lower", error)):
        halves = (signed[usable][half] for half in (is_loud, ~is_loud))
        if all(len(half) and abs(half.mean() + 0.5) < 0.15 for half in halves):
            steps = -signed[usable].mean()
            yield f"truncation for rounding: on average, samples are {steps:.2f} of a step {way}"


def _mutings(a: Signal, b: Signal, size: int) -> int:
    """Count the runs of zeros that last most of a frame, wherever they start."""
    edges = np.flatnonzero(np.diff(b == 0, prepend=False, append=False)).reshape(-1, 2)
    runs = edges[edges[:, 1] - edges[:, 0] >= 0.9 * size]
    return sum(bool(np.abs(a[start:end]).max() > 8 * _ROUNDING) for start, end in runs)


def _band(a: Signal, error: Signal, rate: int, size: int) -> Iterator[str]:
    """Detect an error that lies in one high band. Small errors are skipped as rounding noise."""
    if len(a) < size or np.abs(error).max() <= 8 * _ROUNDING:
        return
    window, hertz = np.hanning(size), np.fft.rfftfreq(size, 1 / rate)
    signal, wrong = (
        np.sum(
            np.abs(np.fft.rfft(x[: len(x) // size * size].reshape(-1, size) * window)) ** 2, axis=0
        )
        for x in (a, error)
    )
    for edge in (edge for edge in _BAND_EDGES if edge < rate / 2):
        high = hertz >= edge - _LEAKAGE_HZ
        if wrong[high].sum() > 0.9 * wrong.sum() and signal[high].sum() < 0.5 * signal.sum():
            share = wrong[high].sum() / wrong.sum()
            yield f"one band: {share:.0%} of the error's energy lies above {edge / 1000:g} kHz"


def delay(a: Signal, b: Signal, rate: int) -> int:
    """The lag, in samples, at which `b` is most like `a`."""
    a, b = a[:_SEARCHED_SAMPLES], b[:_SEARCHED_SAMPLES]
    reach = min(int(_LONGEST_DELAY_SECONDS * rate), len(a) // 2)
    size, lags = 1 << (len(a) + reach).bit_length(), np.arange(-reach, reach + 1)
    return int(
        lags[np.fft.irfft(np.fft.rfft(a, size).conj() * np.fft.rfft(b, size))[lags].argmax()]
    )


def delay_text(lag: int, rate: int) -> str:
    amount = f"{count(abs(lag), 'sample')} ({1000 * abs(lag) / rate:.2f} ms)"
    return f"the output is {amount} {'late' if lag > 0 else 'early'}"


def _energy(signal: Signal) -> float:
    return float(signal @ signal)


def _is_close(a: Signal, b: Signal) -> bool:
    """Whether the error is at least 30 dB below the signal."""
    return _energy(b - a) <= _energy(a) / 1000
