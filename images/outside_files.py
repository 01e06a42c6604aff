"""The files outside the source tree that a build on the host names. Its cache must notice them."""

import hashlib
import io
import os
import re
import tarfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ctrun.images.compiler_calls import CompilerCall

# A path alone, or after an option: /x, -I/x, @/x, --sysroot=/x, -Wl,-T,/x
_ABSOLUTE_PATH = re.compile(r"(?:^-[A-Za-z]*|^@?|[=,])(/[^,]+)")


def outside_paths(
    calls: Sequence[CompilerCall], row_words: Sequence[str], tar: bytes, tree: PurePosixPath
) -> list[str]:
    """List the absolute paths in the compiler's arguments, and where the tree's links lead."""
    words = {*row_words, *(word for call in calls for word in call.words)}
    paths = {path for word in words if word[:2] != "-D" for path in _ABSOLUTE_PATH.findall(word)}
    # A source file that is outside may include the headers beside it.
    paths |= {os.path.dirname(path) for path in paths if path.endswith(".c")}
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        paths |= {entry.linkname for entry in archive if entry.linkname.startswith("/")}
    ours = (str(tree.parent), "/dev", "/proc")
    return sorted(path for path in paths if not any(map(PurePosixPath(path).is_relative_to, ours)))


def stamp_of(paths: Iterable[str]) -> str:
    """Hash the names, sizes and times of these files, and of all files in these folders."""
    digest = hashlib.sha256()
    for path in paths:
        inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        for file in sorted(inside) if Path(path).is_dir() else [Path(path)]:
            with suppress(FileNotFoundError, PermissionError):  # the compiler cannot read it either
                status = file.stat()
                digest.update(os.fsencode(f"{file}\0{status.st_size}\0{status.st_mtime_ns}\0"))
    return digest.hexdigest()
