"""Standard streams that survive any character, and being closed, full or without a terminal."""

import io
import os
import select
import sys
from typing import Any, TextIO


class Unbreakable(io.FileIO):
    """A write never fails. Otherwise a run would stop, and Python would exit with 1 or 120."""

    problem: str | None = None
    """Why output was lost. A reader that stops early, as `head` does, is no problem."""

    def write(self, data: Any, /) -> int:
        try:
            while (written := super().write(data)) is None:  # another process made it non-blocking
                select.select([], [self], [])
            return written
        except BrokenPipeError:
            return len(data)
        except OSError as error:
            self.problem = error.strerror
            return len(data)


def harden_streams() -> Unbreakable:
    """Replace stdout and stderr. Returns the file behind stdout."""
    # A closed stream's number would go to the next file that is opened, such as the journal.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    output, errors = (Unbreakable(number, "w", closefd=False) for number in (1, 2))
    sys.stdin = sys.stdin or io.TextIOWrapper(io.FileIO(0, closefd=False))
    sys.stdout, sys.stderr = _text(output, sys.stdout), _text(errors, sys.stderr)
    return output


def _text(file: Unbreakable, replaced: TextIO | None) -> TextIO:
    encoding = replaced.encoding if replaced else None
    buffered = io.BufferedWriter(file)
    return io.TextIOWrapper(buffered, encoding, "backslashreplace", line_buffering=True)
