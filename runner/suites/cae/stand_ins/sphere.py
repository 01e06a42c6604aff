"""An example, not a real AIM: the open sphere of microphones, and spherical harmonics."""

from math import factorial

import numpy as np

from ctrun.runner.suites.cae.stand_ins.kit import Array

_RADIUS = 0.042
_SOUND_SPEED = 343


def even_directions(count: int) -> Array:
    """Return unit vectors that cover the sphere almost evenly."""
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), height], axis=1)


MICROPHONES = _RADIUS * even_directions(19)


def plane_waves(hertz: Array, directions: Array) -> Array:
    """Return the pressure by frequency, microphone and direction. It is 1 at the centre."""
    lead = MICROPHONES @ directions.T / _SOUND_SPEED
    return np.asarray(np.exp(2j * np.pi * hertz[:, None, None] * lead))


def harmonics_fit(positions: Array, order: int) -> Array:
    """Return the least-squares fit of complex orthonormal harmonics, at index n * n + n + m."""
    x, y, z = (positions / np.linalg.norm(positions, axis=1, keepdims=True)).T
    columns = []
    for n in range(order + 1):
        for m in range(-n, n + 1):
            size = np.sqrt(
                (2 * n + 1) / (4 * np.pi) * factorial(n - abs(m)) / factorial(n + abs(m))
            )
            upper = size * np.polynomial.Legendre.basis(n).deriv(abs(m))(z) * (x + 1j * y) ** abs(m)
            columns.append((-1) ** m * upper if m >= 0 else upper.conj())
    return np.linalg.pinv(np.stack(columns, axis=1))
