"""The call to the PESQ library. It runs in a separate process, so it imports little."""

import math

import numpy as np

from ctrun.metrics.arrays import Signal

RATE = 16000
WORST = -0.5


def raw_score(reference: Signal, degraded: Signal) -> float | None:
    """Returns None if the reference has no utterance."""
    import pesq

    try:
        # The library scales both signals together to float32, which can erase a quiet one.
        scaled = (signal / np.abs(signal).max() for signal in (reference, degraded))
        mapped = pesq.pesq(RATE, *scaled, "nb")
    except pesq.NoUtterancesError:
        return None
    except ValueError:  # the library raises this for an almost silent output
        return WORST
    return (4.6607 - math.log(4 / (mapped - 0.999) - 1)) / 1.4945
