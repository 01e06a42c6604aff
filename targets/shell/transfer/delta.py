"""Rebuilding 16-bit samples from their low bits, and samples that are known to be near them."""

import numpy as np
from numpy.typing import NDArray


def nearest(guess: bytes, low: NDArray[np.uint16], bits: int) -> bytes:
    """The samples nearest to the guess that end in the `bits` bits of `low`. Only a hash can tell
    whether they are the right ones. A guess that is too short goes on with silence."""
    size = 2 * len(low)
    guessed = np.frombuffer(guess[:size].ljust(size, b"\0"), "<u2").astype(np.int32)
    half = 1 << (bits - 1)
    steps = (low - guessed + half) % (2 * half) - half
    return np.asarray(guessed + steps).astype("<u2").tobytes()
