"""Fetching audio that is close to the expected audio: only the low bits of each sample move."""

import hashlib
from itertools import islice, product
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from ctrun.targets.shell.shell import Shell, command_line
from ctrun.targets.shell.transfer.gzip_stream import gunzip

_BLOCK = 4096
_MAX_BLOCKS = 4096
_NAMES = [f"x{''.join(end)}" for end in islice(product(ascii_lowercase, repeat=3), _MAX_BLOCKS)]
_LOW_HALF, _HIGH_HALF, _WHOLE = "0123" * 4, "0000111122223333", "0123456789:;<=>?"
# Which hexadecimal digit from the right, what of it, and how many bits that gives.
_ROUNDS = (
    *((0, _LOW_HALF, 2), (0, _HIGH_HALF, 2), (1, _LOW_HALF, 2), (1, _HIGH_HALF, 2)),
    *((2, _WHOLE, 4), (3, _WHOLE, 4)),
)
_SLOWNESS = 10  # of od against a disk


def fetch_delta(
    shell: Shell, path: str, size: int, guess: bytes, algorithm: str, big_endian: bool
) -> bytes:
    """Fetch more bits of each block until its hash matches.

    The caller must check the result. It is wrong if the board lacks a tool or disk space.
    """
    guess = guess.ljust(size, b"\0")[:size]
    try:
        return b"".join(_blocks(shell, path, guess, algorithm, big_endian))
    finally:
        shell.run('erase "$folder/blocks"')


def _blocks(shell: Shell, path: str, guess: bytes, algorithm: str, big_endian: bool) -> list[bytes]:
    size = len(guess)
    step = _BLOCK * -(-size // (_BLOCK * _MAX_BLOCKS))
    guesses = [guess[start : start + step] for start in range(0, size, step)]
    listing = shell.capture(command_line("cut_up", path, step), 16 * len(guesses), 2 * size)
    digests = (listing or b"").decode(errors="replace").split()
    if len(digests) != len(guesses):
        return []

    def is_wrong(index: int) -> bool:
        return hashlib.new(algorithm, blocks[index]).hexdigest()[:8] != digests[index]

    blocks, bits = list(guesses), 0
    lows = {i: np.zeros(len(blocks[i]) // 2, np.uint16) for i in range(len(blocks)) if is_wrong(i)}
    for digit, mapping, gained in _ROUNDS:
        if not lows:
            break
        words = sum(map(len, lows.values()))
        names = (_NAMES[i] for i in lows)
        command = command_line("digits", *_od_columns(digit, big_endian), mapping, *names)
        text = gunzip(shell.capture(command, words + 2**10, _SLOWNESS * 2 * words), words)
        if len(text) != words:
            return []
        values = (np.frombuffer(text, np.uint8) & 15).astype(np.uint16) << bits
        bits += gained
        for index, low in lows.items():
            low |= values[: len(low)]
            values = values[len(low) :]
            blocks[index] = nearest(guesses[index], low, bits, big_endian)
        lows = {index: low for index, low in lows.items() if is_wrong(index)}
    return blocks


def _od_columns(digit: int, big_endian: bool) -> tuple[str, str]:
    """Return a type for od, and the columns of its lines that hold this digit of each sample."""
    if big_endian:  # as single bytes, since the machine may be little-endian and run an emulator
        return "x1", ",".join(str(6 * word + 6 - digit - digit // 2) for word in range(8))
    return "x2", ",".join(str(5 * word + 5 - digit) for word in range(8))


def nearest(guess: bytes, low: NDArray[np.uint16], bits: int, big_endian: bool = False) -> bytes:
    """Return the samples nearest to the guess whose lowest `bits` bits are those of `low`.

    The caller must check them with a hash. A guess that is too short is padded with silence.
    """
    size, word = 2 * len(low), ">u2" if big_endian else "<u2"
    guessed = np.frombuffer(guess[:size].ljust(size, b"\0"), word).astype(np.int32)
    half = 1 << (bits - 1)
    steps = (low - guessed + half) % (2 * half) - half
    return np.asarray(guessed + steps).astype(word).tobytes()
