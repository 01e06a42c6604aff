"""The ear model step by step in float64, with none of the product's shortcuts."""

import numpy as np
from scipy.signal import lfilter

from ctrun.metrics.filter_bank import CENTRES, LENGTHS

DIST = 0.92185144


def plain_loudness(pcm):
    x = np.pad(pcm / 32767 * 10 ** (92 / 20), (0, -len(pcm) % 96))
    khz = CENTRES / 1000
    weight = -0.6 * 3.64 * khz**-0.8 + 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) - 0.001 * khz**3.6
    spread = np.zeros((40, len(x) // 16), complex)
    for band, (fc, length) in enumerate(zip(CENTRES, LENGTHS, strict=True)):
        n = np.arange(length)
        carrier = np.exp(2j * np.pi * fc * (n - length / 2) / 48000)
        taps = np.pad(
            4 / length * np.sin(np.pi * n / length) ** 2 * carrier, (729 - length // 2, 0)
        )
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, (len(taps) - 1, 0)), len(taps))
        y = 10 ** (weight[band] / 20) * (windows[::16] @ taps[::-1])
        with np.errstate(divide="ignore"):
            slope = np.maximum(4, 24 + 230 / fc - 0.2 * 10 * np.log10(abs(y) ** 2))
        a = np.exp(-16 / 4800)
        c = lfilter([a], [1, a - 1], DIST**slope)
        spread[band:] += y * c ** np.arange(40 - band)[:, None]
    for band in range(38, -1, -1):
        spread[band] += DIST**31 * spread[band + 1]
    backward = 0.9761 / 12 * np.cos(np.pi * (np.arange(24) - 11) / 24) ** 2
    level = lfilter(backward, [1], abs(spread) ** 2)[:, 5::6]
    level += 10 ** (0.4 * 0.364 * khz[:, None] ** -0.8)
    for band, f in enumerate(np.exp(-96 / (48000 * (0.008 + 0.042 * 100 / CENTRES)))):
        level[band] = lfilter([1 - f], [1, -f], level[band])
    threshold = 10 ** (0.364 * khz**-0.8)
    s = 10 ** (0.1 * (-2 - 2.05 * np.arctan(khz / 4) - 0.75 * np.arctan((khz / 1.6) ** 2)))
    excess = np.maximum((1 - s + s * level.T / threshold) ** 0.23 - 1, 0)
    return 1.26539 * 24 / 40 * (threshold / (1e4 * s)) ** 0.23 * excess


def plain_mld(reference, test):
    difference = abs(plain_loudness(reference) - plain_loudness(test)).sum(axis=1)[1:]
    return np.array([difference[i : i + 10].max() for i in range(0, len(difference), 10)])
