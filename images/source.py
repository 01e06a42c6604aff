"""A snapshot of a source tree, as a tar file."""

import hashlib
import io
import os
import tarfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MAX_SOURCE_BYTES = 512 * MIB
MAX_SOURCE_FILES = 100_000
_MAX_DEPTH = 100
_HISTORY = {".git", ".hg", ".svn"}
_BESIDE_AN_OBJECT = (".o", ".d", ".P")
_OTHER_OBJECTS = (".obj", ".lo")
_TIME = 946684800


@dataclass(frozen=True)
class SourceArchive:
    path: Path
    tar: bytes = field(repr=False)
    sha256: str
    """Of the names, modes and contents. The tar file also holds the order of the files' times."""


def read_source(
    root: Path, leave_out: Collection[Path], setting: str, marker: str
) -> SourceArchive:
    """Pack the tree, without `leave_out` and without folders that hold a file named `marker`."""
    content, size, paths, digest = io.BytesIO(), 0, [], hashlib.sha256()
    try:
        unwanted = {Path(os.path.realpath(path.parent), path.name) for path in leave_out}
        top = root.resolve()
        for path in _walk(top, unwanted, marker, 0):
            paths.append(path)
            size += path.lstat().st_size
            if size > MAX_SOURCE_BYTES or len(paths) > MAX_SOURCE_FILES:
                raise SetupError(
                    f"{root}: over {MAX_SOURCE_BYTES // MIB} MiB or {MAX_SOURCE_FILES:,} files."
                    f"\nSet {setting} to the folder that holds the code alone."
                )
        # Make must see that a generated file is older than what it is made from.
        times = {path: 0 if path.is_dir() else path.lstat().st_mtime_ns for path in paths}
        ranks = {time: rank for rank, time in enumerate(sorted(set(times.values())))}
        with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for path in paths:
                entry, data = _entry(path, str(path.relative_to(top)))
                digest.update(entry.tobuf(tarfile.GNU_FORMAT) + data)
                entry.mtime += ranks[times[path]]
                tar.addfile(entry, io.BytesIO(data))
    except OSError as error:
        raise SetupError(f"{error.filename or root}: {error.strerror}.\nCheck {setting}.") from None
    return SourceArchive(root, content.getvalue(), digest.hexdigest())


def _walk(folder: Path, unwanted: Collection[Path], marker: str, depth: int) -> Iterator[Path]:
    if depth > _MAX_DEPTH:
        raise SetupError(f"{folder}: a source tree may be at most {_MAX_DEPTH} folders deep.")
    for path in sorted(folder.iterdir()):
        # Make would take another compiler's objects for up to date.
        stale = path.suffix in _BESIDE_AN_OBJECT and path.with_suffix(".o").is_file()
        stale |= path.suffix in _OTHER_OBJECTS and path.is_file()
        if stale or path in unwanted or path.name in _HISTORY:
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and not (path / marker).exists():
            yield path
            yield from _walk(path, unwanted, marker, depth + 1)


def _entry(path: Path, name: str) -> tuple[tarfile.TarInfo, bytes]:
    entry, content = tarfile.TarInfo(name), b""
    entry.mtime, entry.mode = _TIME, 0o755
    if path.is_symlink():  # never followed: a stranger's tree may point at your files
        entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(path)
    elif path.is_dir():
        entry.type = tarfile.DIRTYPE
    else:
        content = path.read_bytes()
        entry.size, entry.mode = len(content), 0o755 if path.stat().st_mode & 0o100 else 0o644
    return entry, content
