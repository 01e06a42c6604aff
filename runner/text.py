"""Small helpers for the words that users read."""

import re
import sys

_USAGE = re.compile(r"\s*usage\b", re.IGNORECASE)
_ERROR = re.compile(r"\b(error|fatal)\s*:", re.IGNORECASE)


def printable(text: str) -> str:
    """Escape the characters that could control a terminal or break XML."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration_text(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.{seconds < 10 * size:d}f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def log_excerpt(log: str | None) -> list[str]:
    """Quote the three lines of a program's output that most likely say why it failed."""
    lines = (log or "").splitlines()
    usage = next((at for at, line in enumerate(lines) if _USAGE.match(line)), None)
    # Most programs print the error before their usage, but some print it after.
    if usage is not None and not any(map(_ERROR.search, lines[usage:][-3:])):
        lines = [line for line in lines[: usage + 1] if any(map(str.isalnum, line))]
    return [f"| {line}" for line in lines[-3:]]


def notify(news: str) -> None:
    print(printable(news), file=sys.stderr)
