"""A power function and Fourier transforms, for use in kernels."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.simd.kernel import Array, Code, Complex, Kernel, Value

_Index = TypeVar("_Index", int, Value)

FFT_SIZE = 512
_RADIX = 8
_MANTISSA_BITS = 23
_SQRT_HALF_BITS = int(np.float32(np.sqrt(0.5)).view(np.int32))
_ROUNDER = 1.5 * (1 << _MANTISSA_BITS)  # adding it rounds a number into the lowest bits


def power(x: Value, exponent: float) -> Value:
    """`x ** exponent` for a positive x and an exponent below 1/4, to within 1e-6 of itself."""
    octaves = (x.bits() - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = (x.bits() - (octaves << _MANTISSA_BITS)).as_floats()
    scaled = octaves.to_floats() * exponent
    whole = scaled + _ROUNDER
    product = _polynomial(mantissa - 1, lambda m: (m + 1) ** exponent, 0.5**0.5 - 1, 2**0.5 - 1, 6)
    product *= _polynomial(scaled - (whole - _ROUNDER), np.exp2, -0.5, 0.5, 5)
    return (product.bits() + (whole.bits() << _MANTISSA_BITS)).as_floats()


def _polynomial(
    x: Value,
    function: Callable[[NDArray[np.float64]], NDArray[np.float64]],
    low: float,
    high: float,
    degree: int,
) -> Value:
    """Approximate a function by the polynomial that equals it at Chebyshev's nodes."""
    angles = np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1)
    nodes = low + (high - low) * (1 + np.cos(angles)) / 2
    first, *others = np.linalg.solve(np.vander(nodes), function(nodes)).tolist()
    total = x.like(first)
    for coefficient in others:
        total = total * x + coefficient
    return total


def dft(x: Sequence[Complex]) -> list[Complex]:
    """The transform of a few values, written out. Their number is a power of two."""
    if len(x) == 1:
        return list(x)
    low, high = [], []
    for k, (even, odd) in enumerate(zip(dft(x[::2]), dft(x[1::2]), strict=True)):
        if 4 * k == len(x):
            odd = Complex(odd.imag, -odd.real)
        elif k:
            angle = -2 * np.pi * k / len(x)
            odd = odd.rotated(np.cos(angle), np.sin(angle))
        low.append(even + odd)
        high.append(even - odd)
    return low + high


def twiddles(code: Code, count: int, radix: int) -> Array:
    """The factors that join `radix` transforms of `count` bins, as [bin, transform, cos or sin]."""
    angles = -2 * np.pi * np.outer(np.arange(count), np.arange(radix)) / (count * radix)
    return code.table(np.stack([np.cos(angles), np.sin(angles)], axis=-1))


def joined(parts: Sequence[Complex], factors: Array, k: Value) -> list[Complex]:
    """From bin k of the transforms of a signal's phases, make all its bins that alias to k."""
    turned = (
        part.rotated(factors.broadcast(k, n, 0), factors.broadcast(k, n, 1)) if n else part
        for n, part in enumerate(parts)
    )
    return dft(list(turned))


def fft_place(index: _Index) -> _Index:
    """Where `fft` wants this input: at the index with its three octal digits reversed."""
    return ((index & 0o7) << 6) + (index & 0o70) + ((index >> 6) & 0o7)


@Kernel
def fft(code: Code, rows: Array) -> None:
    """Transform each row of [row, `FFT_SIZE` or more, real or imaginary, lane] in place."""
    for row in code.loop(rows.shape[0]):
        for span in (1, _RADIX, _RADIX**2):
            factors = twiddles(code, span, _RADIX)
            for start in code.loop(FFT_SIZE, step=span * _RADIX):
                for k in code.loop(span):
                    places = [start + k + n * span for n in range(_RADIX)]
                    parts = [rows.complex(row, place) for place in places]
                    bins = joined(parts, factors, k) if span > 1 else dft(parts)
                    for place, value in zip(places, bins, strict=True):
                        rows.put(value, row, place)
