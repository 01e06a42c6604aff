"""What a build on the host reads outside its source tree. Its cache must notice a change there."""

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
_PATH_IN_A_TEXT = re.compile(r"(?<![\w./)}])/[\w./+-]+")
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH")
_NOT_BUILD_FILES = (".c", ".h", ".s", ".S", ".cc", ".cpp", ".md")
_MOST_BUILD_FILE_BYTES = 2**20
_SET_BY_THE_SHELL = {"PWD", "OLDPWD", "SHLVL", "_"}


def named_variables(text: str) -> dict[str, str]:
    """The environment variables that a `build_text` names, and so may read."""
    names = {*re.findall(r"\w+", text)} - _SET_BY_THE_SHELL
    return {name: value for name, value in os.environ.items() if name in names}


def build_text(tar: bytes, command: str) -> str:
    """The command, and every small text file of the tree that is not code."""
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        files = (
            archive.extractfile(entry)
            for entry in archive
            if entry.isfile() and entry.size < _MOST_BUILD_FILE_BYTES
            if not entry.name.endswith(_NOT_BUILD_FILES)
        )
        texts = [content for file in files if file and b"\0" not in (content := file.read())]
    return "\n".join([command, *map(os.fsdecode, texts)])


def outside_paths(
    calls: Sequence[CompilerCall],
    row_words: Sequence[str],
    tar: bytes,
    text: str,
    tree: PurePosixPath,
) -> list[str]:
    """List the absolute paths that the compiler or a `build_text` names, and where links lead."""
    words = {*row_words, *(word for call in calls for word in call.words)}
    paths = {path for word in words if word[:2] != "-D" for path in _ABSOLUTE_PATH.findall(word)}
    # A source file that is outside may include the headers beside it.
    paths |= {os.path.dirname(path) for path in paths if path.endswith(".c")}
    paths |= {call.folder for call in calls}  # as with `make -C /opt/library`
    folders = (os.environ.get(name, "").split(os.pathsep) for name in _SEARCH_PATHS)
    paths |= {folder for each in folders for folder in each if folder.startswith("/")}
    # A folder that a Makefile names may be as large as /usr, so only files count.
    paths |= set(filter(os.path.isfile, _PATH_IN_A_TEXT.findall(text)))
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
