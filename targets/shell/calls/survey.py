"""Reading what `survey` in calls.sh says of a call's folder."""

import re
from dataclasses import dataclass, field

TREE = "fs"
"""The folder that stands for the host's root."""


@dataclass
class Survey:
    """What a call's folder holds, by the paths inside it."""

    sizes: dict[str, int] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)
    stdin_unread: int | None = None
    has_room: bool = True


def read_survey(listing: str) -> Survey:
    """Raise ValueError if the listing is damaged."""
    found, sizeless = Survey(), []
    *records, rest = listing.split("\0")
    for record in records:
        kind, value = record.split(" ", 1)
        if kind in ("f", "x", "d", "o") and not re.match(f"{TREE}/|std(out|err)$", value):
            raise ValueError(record)
        if kind in ("f", "x"):
            sizeless.append(value)
            found.executables.update([value] if kind == "x" else [])
        elif kind == "s":
            sizes = re.findall(r"(?m)^ *(\d{1,18}) ", value)[: len(sizeless)]  # less the total
            found.sizes |= zip(sizeless, map(int, sizes), strict=True)
            sizeless = []
        elif kind in ("d", "o"):
            (found.folders if kind == "d" else found.others).add(value)
        elif kind == "u":
            found.stdin_unread = int(value) if value else None
        elif kind == "n":
            found.has_room = False
        else:
            raise ValueError(record)
    if rest or sizeless or not {"stdout", "stderr"} <= found.sizes.keys():
        raise ValueError(rest)
    return found
