"""Standard output and error that survive a closed pipe and any character."""

import io
import sys
from typing import Any, TextIO


class _Unbreakable(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:  # `ctrun evs | head`: typer and rich would exit 1, the IUT's code
            return len(data)


def harden_streams() -> None:
    sys.stdout, sys.stderr = _hardened(sys.stdout), _hardened(sys.stderr)


def _hardened(stream: TextIO) -> TextIO:
    file = io.BufferedWriter(_Unbreakable(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(file, stream.encoding, "backslashreplace", line_buffering=True)
