"""Which of the host's files go to the target, and what the arguments call them there.

The target gets the host's tree, cut down to what is named. So a relative path stays as it is, and
an argument that only happens to equal a file's name does no harm.
"""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from os.path import basename, dirname, exists, isdir, join, normpath, realpath, relpath

from ctrun.targets.call import MAX_ENTRIES
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

STDIN, STDOUT, STDERR = STREAMS = "/dev/stdin", "/dev/stdout", "/dev/stderr"
"""A board may lack these, so each is a plain file in the mirror."""
_BEFORE_A_PATH = re.compile(r"[\w.-]+=|@|-[A-Za-z](?=.*[/.])")
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_TARGETS_OWN = re.compile(r"/(dev(?!/shm\b)|proc|sys)(/.*)?")
_MAX_LINKS = 40


class Mirror:
    def __init__(self, folder: str, limit: int, read_stdin: Callable[[], bytes]) -> None:
        self.folder = folder
        self.files: dict[str, bytes] = {}
        self.folders: set[str] = set()
        self.executables: set[str] = set()
        self.aliases: dict[str, set[str]] = defaultdict(set)
        """For a path in the mirror, the other named paths that lead to the same file."""
        self._writable = {folder}
        self._places: dict[object, str] = {}
        self._limit, self._size, self._read_stdin = limit, 0, read_stdin
        self._add_folders(folder)

    def translate(self, argument: str) -> str:
        """Add what an argument names. Return the argument for the target."""
        cut = 0
        while (key := _BEFORE_A_PATH.match(argument, cut)) and not self._is_there(argument[cut:]):
            cut = key.end()
        return argument[:cut] + self.add(argument[cut:])

    def add(self, name: str) -> str:
        """Add a file or folder, which need not exist. Return its name for the target."""
        path = join(self.folder, name)
        if device := _device(path):
            return self._add_stream(device) if device in STREAMS else device
        if not self._may_be_a_path(name):
            return name
        is_plain = self._is_plain(name)
        place = normpath(path) if is_plain else location(path)
        is_here = dirname(place) == self.folder and not os.path.islink(place)
        self._writable |= {place} if is_here else {location(place), realpath(place)}
        first = self._places.setdefault(_identity(place), place)
        if first == place:
            self.include(place)
        else:
            self.aliases[first].add(place)
        return name if is_plain and first == place else self._relative(first, name.endswith("/"))

    def include(self, path: str) -> None:
        """Send what is at this path, but do not count it as named."""
        self._add_folders(dirname(path))
        if exists(path):
            if not (isdir(path) or os.path.isfile(path)):
                raise SetupError(_not_a_file(path))
            self._copy(path, frozenset())

    def may_write(self, real_path: str) -> bool:
        """Tell whether a path is in the current folder, is named, or is in a named folder."""
        return any(is_within(real_path, place) for place in self._writable)

    def _is_there(self, name: str) -> bool:
        path = join(self.folder, name)
        return exists(path) or ("/" in name and isdir(dirname(path)))

    def _may_be_a_path(self, name: str) -> bool:
        """`/` and `/q` are more likely text. So is a path through a folder that does not exist."""
        if not name.strip("/"):
            return False
        if name.startswith("/") and not exists("/" + name.lstrip("/").partition("/")[0]):
            return False
        before, up, _ = f"/{name}/".rpartition("/../")
        return not up or isdir(join(self.folder, before[1:], ".."))

    def _is_plain(self, name: str) -> bool:
        """Tell whether a name leads to the same place on the target, which has no links."""
        parts = [part for part in name.split("/") if part not in ("", ".")]
        ups = parts.count("..")
        depth = self.folder.rstrip("/").count("/")
        return not name.startswith("/") and parts[:ups] == [".."] * ups and ups <= depth

    def _relative(self, place: str, ends_in_slash: bool = False) -> str:
        name = relpath(place, self.folder) + "/" * ends_in_slash
        return f"./{name}" if name.startswith(("-", "@")) else name

    def _add_stream(self, stream: str) -> str:
        self._add_folders(dirname(stream))
        self.files[stream] = self._read_stdin() if stream == STDIN else b""
        return self._relative(stream)

    def _add_folders(self, path: str) -> None:
        while path not in self.folders:
            if isdir(path):
                self.folders.add(_checked(path))
            path = dirname(path)

    def _copy(self, path: str, inside: frozenset[object]) -> None:
        if len(self.files) + len(self.folders) > MAX_ENTRIES:
            raise SetupError(
                f"{path}: the arguments name more than {MAX_ENTRIES:,} files and folders.\n"
                "Name the files that the program needs, and not their folder."
            )
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode) and (identity := _identity(path)) not in inside:
            self.folders.add(_checked(path))
            for entry in os.listdir(path):
                if exists(child := join(path, entry)) and not _device(child):
                    with suppress(FileNotFoundError):  # a parallel call has just removed it
                        self._copy(child, inside | {identity})
        elif stat.S_ISREG(status.st_mode) and path not in self.files:
            self._size += status.st_size
            if self._size > self._limit:
                raise SetupError(
                    f"{path}: the arguments name more than {self._limit // MIB:,} MiB, which is "
                    "the limit for one call.\nName less, or raise the target's file_limit_mib."
                )
            with open(_checked(path), "rb") as file:
                self.files[path] = file.read()
            if status.st_mode & stat.S_IXUSR:
                self.executables.add(path)


def location(path: str) -> str:
    """Follow the links in a path, except for its last part."""
    path = path.rstrip("/")
    return normpath(join(realpath(dirname(path) or "/"), basename(path)))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _identity(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return realpath(path)
    return status.st_dev, status.st_ino


def _device(path: str) -> str | None:
    """Return the stream, or the target's own device, that a path leads to."""
    for _ in range(_MAX_LINKS):
        name = "/" + normpath(path).lstrip("/")
        if descriptor := _DESCRIPTOR.fullmatch(name):
            if int(descriptor[1]) >= len(STREAMS):
                raise SetupError(_not_a_file(name))
            return STREAMS[int(descriptor[1])]
        if _TARGETS_OWN.fullmatch(name):
            return name
        if not os.path.islink(path):
            break
        path = join(realpath(dirname(path)), os.readlink(path))
    return None


def _not_a_file(path: str) -> str:
    return f"{path}: a pipe or a device cannot go to the target.\nUse a file, or standard input."


def _checked(path: str) -> str:
    if "\n" in path:
        raise SetupError(f"{path!r}: a name with a line break cannot go to the target.")
    return path
