"""The usual porting mistakes in audio, each named only if it explains the difference."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ctrun.metrics.arrays import PerFrame, Signal
from ctrun.runner.execution.byte_order_advice import SWAPPED_BYTES
from ctrun.runner.text import count
from ctrun.runner.vectors.diagnosis.delay import best_alignment, delay_text, delayed, may_be_delayed

_EXPLAINED = 0.95  # of the error's energy, and of the frames
_ROUNDING = 4  # the largest difference that counts as rounding, in steps of 16 bits
_SOUND = 8 * _ROUNDING
_CLOSE = 1e-3  # of the signal's energy
_STRIDE = 8  # a quick test reads every eighth sample
_LEAST_SAMPLES = 100
_LEAST_LEVELS = 50  # with fewer different values, rounding alone can lean to one side
_RECOVERY_FRAMES = 3
_LEAKAGE_HZ = 100  # of the window
_BAND_EDGES = (16000, 8000, 6400, 4000)


@dataclass(frozen=True)
class _Guess:
    """A mistake, and the output that it would make of the reference."""

    text: str
    reference: Signal
    predicted: Signal
    output: Signal

    @property
    def left_over(self) -> float:
        """The mean error that it does not explain."""
        return energy(self.output - self.predicted) / len(self.output)

    def explains(self, frame: int) -> bool:
        """Whether it removes nearly all the error, and shows wherever it would have to."""
        before, after = (self.output - each for each in (self.reference, self.predicted))
        if energy(after) >= (1 - _EXPLAINED) * energy(before):
            return False
        shows = frame_energies(self.predicted - self.reference, frame) > frame / 2
        is_better = frame_energies(after, frame) < frame_energies(before, frame)
        return bool(is_better[shows].sum() >= _EXPLAINED * shows.sum())


def audio_mistakes(
    reference: bytes, output: bytes, rate: int, frame_seconds: float = 0.02
) -> list[str]:
    found = []
    if output[:4] == b"RIFF" != reference[:4] and (header := output.find(b"data", 0, 200) + 8) > 8:
        rest = "the reference's samples" if output[header:] == reference else "the samples"
        found.append(f"a WAV header: {header} bytes stand before {rest}")
        output = output[header:]
    length = min(len(reference), len(output)) // 2
    a, b = (np.frombuffer(each, "<i2", length).astype(np.float64) for each in (reference, output))
    if length < _LEAST_SAMPLES:
        return found
    equal = np.array_equal(a, b)
    extra = (len(output) - len(reference)) // 2
    if extra and _is_close(a, b) and _ends_in_step(reference, output):
        tail = f"{count(abs(extra), 'sample')} ({1000 * abs(extra) / rate:.1f} ms)"
        rest = f"the other samples are {'equal' if equal else 'close'}"
        return [*found, f"a {'long' if extra > 0 else 'short'} tail: by {tail}; {rest}"]
    return found if equal else [*found, *_causes(a, b, rate, round(rate * frame_seconds))]


def _ends_in_step(reference: bytes, output: bytes) -> bool:
    """Whether the last samples are in their place. A gap in the middle would have moved them."""
    a, b = (np.frombuffer(x, "<i2", len(x) // 2).astype(np.float64) for x in (reference, output))
    length = min(len(a), len(b))
    in_place, moved = a[:length] - b[:length], a[-length:] - b[-length:]
    # The best place for a gap is where the error before it and the moved error after it are least.
    with_a_gap = energy(moved) + np.cumsum(in_place**2 - moved**2).min()
    return bool(energy(in_place) <= 2 * with_a_gap + _LEAST_SAMPLES)


def _causes(a: Signal, b: Signal, rate: int, frame: int) -> list[str]:
    if not b.any():
        return ["silence: every sample is 0"] if _peak(a) > _ROUNDING else []
    error = b - a
    guesses = [guess for guess in _guesses(a, b, error, rate) if guess.explains(frame)]
    if guesses:
        best, *others = sorted(guesses, key=lambda guess: guess.left_over)
        # On a constant or a square wave, two mistakes can make the same output.
        is_clear = all(each.left_over > 2 * best.left_over + 1 for each in others)
        is_rounding = _peak(error) <= 1 and not _has_many_levels(a)
        return [best.text] if is_clear and not is_rounding else []
    return [*_truncation(a, b, error), *(_mutings(a, b, frame) or _band(a, error, rate, frame))]


def _guesses(a: Signal, b: Signal, error: Signal, rate: int) -> Iterator[_Guess]:
    """A sound build comes here for many of its files, so each guess has a quick test first."""
    left_over = (1 - _EXPLAINED) * energy(error)
    if _peak(a) >= 32767 - _ROUNDING:
        wrapped = (a >= 32767 - _ROUNDING) & (b < 0) | (a <= _ROUNDING - 32767) & (b > 0)
        if wrapped.any() and _has_many_levels(a):
            times = count(int(wrapped.sum()), "sample")
            text = f"wrap-around for saturation: {times} at full scale came out with the other sign"
            yield _Guess(text, a, np.where(wrapped, b, a), b)
    if np.count_nonzero(a != b) < _LEAST_SAMPLES:
        return
    # The error in some of the samples is never more than the error in all.
    may_be_swapped = energy(_swapped(b[::_STRIDE]) - a[::_STRIDE]) <= _CLOSE * energy(a)
    if may_be_swapped and _is_close(a, undone := _swapped(b)):
        # Swapping would make rounding errors 256 times as large, so they are added afterwards.
        yield _Guess(f"{SWAPPED_BYTES}: the samples are big-endian", a, b + a - undone, b)
    lag, _ = (may_be_delayed(a, b, rate, left_over) and best_alignment(a, b, rate)) or (0, 1)
    if lag and _is_close(*(signals := delayed(a, b, lag))[1:]):
        yield _Guess(f"a constant delay: {delay_text(lag, rate)}", *signals)
    unclipped = a if _peak(b) < 32767 else np.where((b > -32767) & (b < 32767), a, 0)
    gain = float(unclipped @ b) / max(energy(unclipped), 1)
    may_be_scaled = energy(_scaled(a[::_STRIDE], gain) - b[::_STRIDE]) < left_over
    if gain and may_be_scaled and _is_close(scaled := _scaled(a, gain), b):
        digits, decibels = 6 if abs(gain - 1) < 0.01 else 4, 20 * np.log10(abs(gain))
        text = f"a gain: the output is {gain:.{digits}g} times the reference ({decibels:+.2f} dB)"
        yield _Guess(text, a, scaled, b)
    offset = float(error.mean())
    if energy(error[::_STRIDE] - offset) < left_over:
        yield _Guess(f"an offset: {offset:+.1f} is added to the samples", a, a + offset, b)


def _swapped(signal: Signal) -> Signal:
    return signal.astype("<i2").byteswap().astype(np.float64)


def _scaled(signal: Signal, gain: float) -> Signal:
    return np.clip(gain * signal, -32768, 32767)


def _truncation(a: Signal, b: Signal, error: Signal) -> Iterator[str]:
    """Detect truncation. It biases all samples by half a step, and rounding does not."""
    if _bias(a[::_STRIDE], b[::_STRIDE]) > -0.15:  # the quick test that a sound build ends at
        return
    both = a + b
    level, is_slight = np.abs(both), np.abs(error) <= _ROUNDING
    usable = is_slight & (level > 2 * _ROUNDING)
    if np.count_nonzero(is_slight) < 0.7 * len(a) or np.count_nonzero(usable) < 10 * _LEAST_SAMPLES:
        return
    if not _has_many_levels(a[usable]):
        return
    is_loud = level[usable] > np.median(level[usable])
    if not is_loud.any() or level[usable][is_loud].mean() < 2 * level[usable][~is_loud].mean():
        return  # at one level, a slight gain looks the same
    for way, signed in (("nearer to 0", error * np.sign(both)), ("lower", error)):
        steps = -signed[usable]
        at_all_levels = all(abs(steps[half].mean() - 0.5) < 0.15 for half in (is_loud, ~is_loud))
        if at_all_levels and all(abs(part.mean() - 0.5) < 0.3 for part in np.array_split(steps, 4)):
            text = f"on average, samples are {steps.mean():.2f} of a step {way}"
            rest = ". The larger errors have another cause" * (_peak(error) > _SOUND)
            yield f"truncation for rounding: {text}{rest}"
            return


def _bias(a: Signal, b: Signal) -> float:
    """The mean of the slight errors, downwards or towards 0, whichever is more negative."""
    both, error = a + b, b - a
    usable = (np.abs(error) <= _ROUNDING) & (np.abs(both) > 2 * _ROUNDING)
    slight = error * usable
    return float(min(slight.sum(), slight @ np.sign(both))) / max(int(np.count_nonzero(usable)), 1)


def _mutings(a: Signal, b: Signal, size: int) -> list[str]:
    """Detect runs of zeros that last most of a frame, if most of the error is in or near them."""
    edges = np.flatnonzero(np.diff(b == 0, prepend=False, append=False)).reshape(-1, 2)
    long = edges[edges[:, 1] - edges[:, 0] >= 0.9 * size]
    runs = [(start, end) for start, end in long if _has_sound(a[start:end], size)]
    if not runs:
        return []
    near = np.zeros(len(a), bool)
    for start, end in runs:
        near[max(start - size, 0) : end + _RECOVERY_FRAMES * size] = True
    if energy((b - a)[near]) <= energy(b - a) / 2:
        return []
    times = count(len(runs), "time")
    return [f"muted frames: {times}, it is all zeros where the reference has sound"]


def _has_sound(signal: Signal, size: int) -> bool:
    """Whether it has more than a click, which may only have moved."""
    return bool(_peak(signal) > _SOUND and np.count_nonzero(signal) > size / 4)


def _band(a: Signal, error: Signal, rate: int, size: int) -> list[str]:
    """Detect an error that lies in one high band. Small errors are skipped as rounding noise."""
    if _peak(error) <= _SOUND:
        return []
    # An error above the lowest edge changes at least this fast from one sample to the next.
    least_change = 4 * np.sin(np.pi * min(_BAND_EDGES) / rate) ** 2 * energy(error)
    if energy(np.diff(error)) < least_change / 2:
        return []
    (hertz, signal), (_, wrong) = spectrum(a, rate, size), spectrum(error, rate, size)
    for edge in (edge for edge in _BAND_EDGES if edge < rate / 2):
        high = hertz >= edge - _LEAKAGE_HZ
        if wrong[high].sum() > 0.9 * wrong.sum() and signal[high].sum() < 0.5 * signal.sum():
            share = wrong[high].sum() / wrong.sum()
            return [f"one band: {share:.0%} of the error's energy lies above {edge / 1000:g} kHz"]
    return []


def spectrum(signal: Signal, rate: int, size: int) -> tuple[Signal, Signal]:
    """Frequencies, and the energy at each. The windows overlap, so all samples count the same."""
    hop = max(size // 2, 1)
    window = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop))
    frames = sliding_window_view(np.pad(signal, (hop, 2 * hop)), 2 * hop)[::hop]
    energies = np.sum(np.abs(np.fft.rfft(frames * window)) ** 2, axis=0)
    return np.fft.rfftfreq(2 * hop, 1 / rate).astype(np.float64), energies


def energy(signal: Signal) -> float:
    return float(signal @ signal)


def _peak(signal: Signal) -> float:
    return float(max(signal.max(), -signal.min()))


def frame_energies(signal: Signal, size: int) -> PerFrame:
    return np.add.reduceat(signal**2, np.arange(0, len(signal), size))


def _has_many_levels(signal: Signal) -> bool:
    return len(np.flatnonzero(np.bincount(np.abs(signal).astype(np.int32)))) >= _LEAST_LEVELS


def _is_close(a: Signal, b: Signal) -> bool:
    """Whether the error is at least 30 dB below the signal."""
    return energy(b - a) <= _CLOSE * energy(a)
