"""Running jobs on a program whose files are big-endian. On the host they are little-endian."""

from array import array
from collections.abc import Callable, Mapping
from dataclasses import replace

from ctrun.targets.job import Job, Outcome, Swap


def swap_16(content: bytes) -> bytes:
    """Swap a file of 16-bit words, such as audio or a G.192 bitstream."""
    return _swap_words(array("H"), content)


def swap_32(content: bytes) -> bytes:
    """Swap a file of 32-bit words."""
    return _swap_words(array("I"), content)


def swapped(files: Mapping[str, bytes], swaps: Mapping[str, Swap]) -> dict[str, bytes]:
    return {name: swaps[name](file) if name in swaps else file for name, file in files.items()}


def run_swapped(run: Callable[[Job], Outcome], job: Job) -> Outcome:
    """Swap a job's files on the way in and out. `run` sees them as the program does."""
    inputs, expected = swapped(job.inputs, job.swaps), swapped(job.expected, job.swaps)
    outcome = run(replace(job, inputs=inputs, expected=expected))
    return replace(outcome, outputs=swapped(outcome.outputs, job.swaps))


def _swap_words(words: "array[int]", content: bytes) -> bytes:
    """A last word that is cut short stays as it is, so a damaged output stays damaged."""
    whole = len(content) - len(content) % words.itemsize
    words.frombytes(memoryview(content)[:whole])
    words.byteswap()
    return words.tobytes() + content[whole:]
