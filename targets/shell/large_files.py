"""Moving files between the host's disk and a shell, a piece at a time."""

import hashlib
import os
import re
from pathlib import Path

from ctrun.targets.errors import LabFault
from ctrun.targets.job import MIB
from ctrun.targets.output_dir import MAX_DEPTH, MAX_FILES, MAX_LISTING_BYTES
from ctrun.targets.shell.shell import NOISE, Shell, command_line

PIECE = 16 * MIB


def upload(shell: Shell, source: Path, path: str) -> None:
    digest = hashlib.sha256()
    with source.open("rb") as file:
        while piece := file.read(PIECE):
            digest.update(piece)
            shell.feed(command_line("append", path, len(piece), file.tell()), piece, len(piece))
        _verify(shell, path, file.tell(), digest.hexdigest())


def download(shell: Shell, path: str, size: int, destination: Path) -> None:
    digest = hashlib.sha256()
    with destination.open("wb") as file:
        for start in range(0, size, PIECE):
            length = min(PIECE, size - start)
            reading = command_line("piece_of", path, start + 1, length)
            piece = shell.capture(reading, length + 1, size)
            if piece and len(piece) > length:
                raise LabFault(f"{NOISE} while {path} was fetched")
            if piece is None or len(piece) != length:
                raise LabFault(f"cannot read {path} on the target")
            digest.update(piece)
            file.write(piece)
    _verify(shell, path, size, digest.hexdigest())


def sizes_in(shell: Shell, folder: str) -> dict[str, int | None]:
    """Return each file's size by its path. It is None for what cannot be fetched, such as links."""
    walk = command_line("tree", folder, MAX_DEPTH, MAX_FILES)
    listing = shell.capture(f"{walk} | take {MAX_LISTING_BYTES}", MAX_LISTING_BYTES, 64 * PIECE)
    if listing is None:
        raise LabFault(f"cannot list {folder} on the target")
    if len(listing) >= MAX_LISTING_BYTES:
        return {"too many names to list": None}
    entries = [os.fsdecode(entry).partition(" ") for entry in listing.split(b"\0") if entry]
    is_whole = not listing or listing.endswith(b"\0")
    if not (is_whole and all(size.isdecimal() or size == "none" for size, _, _ in entries)):
        raise LabFault(f"{NOISE} while {folder} was listed")
    return {path: int(size) if size.isdecimal() else None for size, _, path in entries}


def _verify(shell: Shell, path: str, size: int, sha256: str) -> None:
    theirs = re.match(r"[0-9a-f]{64}", shell.ask(command_line("checksum", path), size)[1])
    if theirs and theirs[0] != sha256:
        raise LabFault(f"{path} was damaged in the transfer")
