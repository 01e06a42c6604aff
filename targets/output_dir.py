"""Checking a program's output folder before it is fetched. Its file names are not trusted."""

import shutil
from collections.abc import Mapping

from ctrun.targets.job import MIB, OutputDir

MAX_FILES = 10_000
MAX_DEPTH = 8
MAX_LISTING_BYTES = 4 * MIB
_MAX_NAME_BYTES = 200


def problem_with(sizes: Mapping[str, int | None], limit: int) -> str | None:
    """Return why the files must not be fetched, if so. A size of None means: not a file."""
    if len(sizes) > MAX_FILES:
        return f"left more than {MAX_FILES:,} files"
    folders = {path[:at] for path in sizes for at, sign in enumerate(path) if sign == "/"}
    for path, size in sizes.items():
        parts = path.split("/")
        if len(parts) > MAX_DEPTH:
            return f"left folders more than {MAX_DEPTH} deep"
        if path in folders or not all(map(_is_name, parts)):
            return f"left a file whose name cannot be used: {path[:80]!r}"
        if size is None:
            return f"left a link, or something else that is not a readable file: {path}"
    if sum(size or 0 for size in sizes.values()) > limit:
        return f"left more than the limit of {limit / MIB:.0f} MiB"
    return None


def prepare_destination(output_dir: OutputDir) -> None:
    shutil.rmtree(output_dir.destination, ignore_errors=True)
    output_dir.destination.mkdir(parents=True)


def _is_name(part: str) -> bool:
    return (
        part not in ("", ".", "..") and part.isprintable() and len(part.encode()) <= _MAX_NAME_BYTES
    )
