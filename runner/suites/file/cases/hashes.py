"""Expected outputs that are given as hashes: in the suite file, or in a list among the vectors."""

import re

from ctrun.runner.vectors.cases.case import Hashed

_DIGITS = {"md5": 32, "sha256": 64}
_HEX = "[0-9a-fA-F]{32}|[0-9a-fA-F]{64}"
_LINES = (
    re.compile(rf"(?P<digits>{_HEX})[ \t]+\*?(?P<name>.+)"),
    re.compile(rf"(?:MD5|SHA256) ?\((?P<name>.+)\) ?= (?P<digits>{_HEX})"),
    # The lists of LC3plus lack the first digit of each MD5 hash.
    re.compile(rf"(?P<name>.+): ?(?P<digits>{_HEX}|[0-9a-fA-F]{{31}})"),
)


def hash_in(text: str) -> str | None:
    """The digits of "md5:..." or "sha256:...". None for a path. Raises ValueError."""
    algorithm, colon, digits = text.lower().partition(":")
    if not (colon and re.fullmatch(r"md\d|sha-?\d+|crc\d*", algorithm)):
        return None
    if algorithm not in _DIGITS:
        raise ValueError(f"a hash starts with {' or '.join(f'{name}:' for name in _DIGITS)}")
    if not re.fullmatch(f"[0-9a-f]{{{_DIGITS[algorithm]}}}", digits := digits.strip()):
        raise ValueError(f"{algorithm}: takes {_DIGITS[algorithm]} hexadecimal digits")
    return digits


def read_list(text: str) -> dict[str, str]:
    """The digits for each name of a list, with the names in lower case. Raises ValueError."""
    hashes: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        if not (found := next(filter(None, (form.fullmatch(line) for form in _LINES)), None)):
            raise ValueError(f"line {number} is not a name with an MD5 or SHA-256 hash")
        name, digits = list_name(found["name"]), found["digits"].lower()
        if hashes.setdefault(name, digits) != digits:
            raise ValueError(f"line {number} gives a second hash for {found['name']}")
    return hashes


def list_name(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").casefold()


def hashed(digits: str, size: int) -> Hashed:
    algorithm = "md5" if len(digits) <= _DIGITS["md5"] else "sha256"
    return Hashed(f"{algorithm}:{digits}", size, algorithm, digits)
