"""Seeded content for files."""

import random
import struct

import numpy as np


def g192(frames: int, bits: int = 264, seed: int = 0) -> bytes:
    dice, stream = random.Random(seed), b""
    for _ in range(frames):
        length = dice.choice([bits] * 8 + [48, 0])
        words = dice.choices([0x7F, 0x81], k=length)
        stream += struct.pack(
            f"<{2 + length}H", dice.choice([0x6B21] * 9 + [0x6B20]), length, *words
        )
    return stream


def speech_like(samples: int, seed: int = 0) -> bytes:
    return np.random.default_rng(seed).laplace(0, 2000, samples).astype("<i2").tobytes()


def nudged(audio: bytes, most: int) -> bytes:
    """Change each sample a little, as another compiler's rounding would."""
    samples = np.frombuffer(audio, "<i2")
    steps = np.random.default_rng(most).integers(-most, most + 1, len(samples))
    return np.asarray(samples + steps).astype("<i2").tobytes()
