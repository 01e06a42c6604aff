"""Seeded content for files."""

import random
import struct

import numpy as np


def g192(frames, bits=264, seed=0):
    dice, stream = random.Random(seed), b""
    for _ in range(frames):
        length = dice.choice([bits] * 8 + [48, 0])
        words = dice.choices([0x7F, 0x81], k=length)
        stream += struct.pack(
            f"<{2 + length}H", dice.choice([0x6B21] * 9 + [0x6B20]), length, *words
        )
    return stream


def speech_like(samples, seed=0):
    return np.random.default_rng(seed).laplace(0, 2000, samples).astype("<i2").tobytes()


def nudged(audio, most):
    """As another compiler would round it."""
    samples = np.frombuffer(audio, "<i2")
    steps = np.random.default_rng(most).integers(-most, most + 1, len(samples))
    return (samples + steps).astype("<i2").tobytes()
