"""Small helpers for the words that users read."""

import sys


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


def notify(news: str) -> None:
    print(printable(news), file=sys.stderr)
