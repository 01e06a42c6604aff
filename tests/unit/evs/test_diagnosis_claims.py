"""On seeded random signals, the diagnosis names no mistake that was not made."""

import numpy as np
import pytest

from ctrun.runner.suites.evs.diagnosis.encoder_mistakes import decoded_mistakes
from ctrun.runner.vectors.diagnosis.audio_mistakes import audio_mistakes

RATE, FRAME, LENGTH, SEEDS = 16_000, 320, 12_800, 4
TIME = np.arange(LENGTH)


def level(chance, low, high):
    return np.exp(chance.uniform(np.log(low), np.log(high)))


def speech(chance):
    """Coloured noise whose level changes all the time."""
    sound = np.convolve(chance.normal(size=LENGTH), [1, 1.6, 1.2, 0.5], "same")
    envelope = np.interp(TIME, np.linspace(0, LENGTH, 9), np.exp(chance.uniform(-2, 0, 9)))
    return level(chance, 1000, 3000) * sound * envelope


def tone(chance):
    period = chance.choice([chance.integers(4, 200), chance.uniform(4, 200)])
    return level(chance, 20, 20_000) * np.sin(2 * np.pi * TIME / period + chance.uniform(0, 7))


SIGNALS = {
    "speech": speech,
    "tone": tone,
    "square wave": lambda chance: level(chance, 20, 32_767) * np.sign(tone(chance)),
    "buzz": lambda chance: np.resize(speech(chance)[: chance.integers(20, 400)], LENGTH),
    "constant": lambda chance: np.full(LENGTH, level(chance, 1, 9000)),
    "nearly silent": lambda chance: level(chance, 0.2, 3) * chance.normal(size=LENGTH),
    "clicks": lambda chance: 9000.0 * (TIME % chance.integers(100, 2000) == 50),
    "loud, then soft": lambda chance: speech(chance) * np.where(TIME < LENGTH / 3, 1, 0.01),
}


def delay(signal, chance):
    lag = int(level(chance, 1, 2000)) * chance.choice([-1, 1])
    moved = np.pad(signal, abs(lag))[abs(lag) - lag :][:LENGTH]
    # In a periodic signal, a delay of whole periods shows only in the zeros at one end.
    amount = f"is {abs(lag):,} sample", "late" if lag > 0 else "early"
    return moved, [("a constant delay", *amount), ("muted frames",)]


def gain(signal, chance):
    return signal * chance.choice([0.25, 0.5, 0.8, 1.25]), [("a gain",)]


def offset(signal, chance):
    return signal + chance.choice([-1, 1]) * int(level(chance, 3, 300)), [("an offset",)]


def truncation(signal, chance):
    return chance.choice([np.trunc, np.floor])(signal), [("truncation",), ("an offset",)]


def muting(signal, chance):
    return signal * (chance.integers(2, 12) != TIME // FRAME), [("muted frames",)]


def short_tail(signal, chance):
    return signal[:-FRAME], [("a short tail",)]


MISTAKES = [delay, gain, offset, truncation, muting, short_tail]


def rounding(signal, chance):
    return signal + level(chance, 0.01, 1) * chance.normal(size=LENGTH), []


def noise(signal, chance):
    return signal + level(chance, 3, 3000) * speech(chance) / 3000, []


def bad_frames(signal, chance):
    is_hit = np.isin(TIME // FRAME, chance.integers(0, LENGTH // FRAME, chance.integers(1, 6)))
    return np.where(is_hit, speech(chance), signal), []


def dropped_frame(signal, chance):
    start = chance.integers(LENGTH // 3, 2 * LENGTH // 3)
    output = np.delete(signal, slice(start, start + FRAME))
    is_the_tail = np.array_equal(np.rint(output), np.rint(signal[:-FRAME]))
    return output, [("a short tail",)] * is_the_tail


def in_one_part(mistake):
    def make(signal, chance):
        is_hit = (chance.uniform(0.4, 0.6) * LENGTH > TIME) == chance.choice([True, False])
        return np.where(is_hit, mistake(signal, chance)[0], signal), [("muted frames",)]

    make.__name__ = f"{mistake.__name__}_in_one_part"
    return make


OTHERS = [rounding, noise, bad_frames, dropped_frame, *map(in_one_part, (delay, gain, offset))]


def pcm(signal):
    return np.clip(np.rint(signal), -32768, 32767).astype("<i2").tobytes()


def as_a_decoder(reference, output, chance):
    return audio_mistakes(pcm(reference), pcm(output), RATE)


def as_an_encoder(reference, output, chance):
    """Each signal has its own coding noise, which follows the signal's level."""
    depth = level(chance, 0.01, 0.2)
    coded = (x[:LENGTH] * (1 + depth * chance.normal(size=LENGTH)) for x in (reference, output))
    return list(decoded_mistakes(*map(pcm, coded), RATE))


def trials(diagnose, kind, change, seeds):
    """Yield the seed, the claims, and those of them that are false."""
    for seed in range(seeds):
        chance = np.random.default_rng([seed, *f"{kind}{change.__name__}".encode()])
        reference = SIGNALS[kind](chance)
        output, true = change(reference, chance)
        claims = diagnose(reference, output, chance)
        yield seed, claims, [c for c in claims if not any(all(w in c for w in t) for t in true)]


def changes_for(diagnose):
    """An encoder's output is decoded only if it has the right length."""
    resizing = (short_tail, dropped_frame) if diagnose is as_an_encoder else ()
    return [change for change in MISTAKES + OTHERS if change not in resizing]


# The codec removes a constant, and only the loud frames of an encoder are compared.
CODED = [kind for kind in SIGNALS if kind not in ("constant", "loud, then soft")]
PAIRS = [*((as_a_decoder, kind) for kind in SIGNALS), *((as_an_encoder, kind) for kind in CODED)]


@pytest.mark.parametrize(("diagnose", "kind"), PAIRS)
def test_no_claim_is_false(diagnose, kind):
    for change in changes_for(diagnose):
        for seed, _, false in trials(diagnose, kind, change, SEEDS):
            assert false == [], (change.__name__, seed)


@pytest.mark.parametrize(
    ("diagnose", "mistake"),
    [*((as_a_decoder, each) for each in MISTAKES), (as_an_encoder, delay), (as_an_encoder, gain)],
)
def test_each_mistake_is_found_in_speech(diagnose, mistake):
    assert all(claims for _, claims, _ in trials(diagnose, "speech", mistake, SEEDS))
