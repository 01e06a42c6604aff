"""A tree of files in a folder or a ZIP, looked up as Windows would. No path leads out of it."""

import os
import posixpath
import re
import stat
import threading
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from lzma import LZMAError
from pathlib import Path

from ctrun.runner.files.links import NO_LINKS_OUT, AllowedLinks, refuse_broken_link
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MAX_FILE_BYTES = 256 * MIB
MAX_MEMBERS = 200_000
MAX_DEPTH = 8
ZIP_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, LZMAError, EOFError, OSError, ValueError),
    RuntimeError,  # an encrypted member, or an unknown method
)


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    """As the archive spells it."""
    size: int

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


def inner_path(path: str) -> str | None:
    """The path in normal form, or None if it points out of the folder that it starts in."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    return None if re.match(r"/|[A-Za-z]:|\.\.(/|$)", normal) else normal


class Archive(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._spellings: dict[str, dict[str, list[str]]] = {}

    def find(self, path: str, start: str = "") -> Member | None:
        """The file at an inner path, in any letter case."""
        found = start
        for part in path.split("/"):
            spellings = self._listing(found).get(part.casefold(), [])
            if not spellings:
                return None
            if part not in spellings and len(spellings) > 1:
                raise SetupError(
                    f"{self.place(found)}: {part} could be {' or '.join(sorted(spellings))}."
                )
            found = posixpath.join(found, part if part in spellings else spellings[0])
        if (size := self._size(found)) is None:
            self._check_link(found)
            return None
        return Member(found, size)

    def walk(self, folder: str = "") -> Iterator[Member]:
        """The files down to MAX_DEPTH, which also ends a loop of links."""
        for name in sorted(self.names(folder)):
            path = posixpath.join(folder, name)
            if (size := self._size(path)) is not None:
                yield Member(path, size)
            elif path.count("/") < MAX_DEPTH:
                yield from self.walk(path)

    def read(self, member: Member) -> bytes:
        if member.size > MAX_FILE_BYTES:
            raise SetupError(f"{self.place(member.path)}: over {MAX_FILE_BYTES // MIB} MiB.")
        return self._read(member)

    def place(self, path: str) -> str:
        """Give the full path, for messages."""
        return str(self.path / path)

    def close(self) -> None:
        self._spellings.clear()

    @abstractmethod
    def names(self, folder: str) -> Iterable[str]:
        """List a folder. For a file, the list is empty."""

    @abstractmethod
    def read_start(self, member: Member, limit: int) -> bytes: ...

    @abstractmethod
    def _size(self, path: str) -> int | None:
        """The size of a regular file. None for anything else."""

    def _check_link(self, path: str) -> None:  # noqa: B027
        """Raise SetupError if this is a link to a file that is not there."""

    @abstractmethod
    def _read(self, member: Member) -> bytes: ...

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._spellings:
            listing = defaultdict(list)
            for name in self.names(folder):
                listing[name.casefold()].append(name)
            self._spellings[folder] = listing
        return self._spellings[folder]


class Folder(Archive):
    def __init__(self, path: Path, links: AllowedLinks = NO_LINKS_OUT) -> None:
        super().__init__(path)
        self._links = links
        self._real_folder = cache(os.path.realpath)
        self._root = os.path.join(os.path.realpath(path), "")

    def names(self, folder: str) -> Iterable[str]:
        try:
            return os.listdir(self._root + folder)
        except (NotADirectoryError, FileNotFoundError):
            return []
        except OSError as error:
            raise SetupError(f"{self.place(folder)}: {error.strerror}.") from None

    def _size(self, path: str) -> int | None:
        folder, name = posixpath.split(self._root + path)
        real = posixpath.join(self._real_folder(folder), name)
        if os.path.islink(real):
            real = os.path.realpath(real)
        if not (f"{real}/".startswith(self._root) or self._links.allow(real)):
            raise SetupError(
                f"{self.place(path)}: a link that leads out of {self.path}, to {real}.\n"
                f"{self._links.advice(Path(self._root), real)}"
            )
        try:
            status = os.lstat(real)
        except OSError:
            return None
        return status.st_size if stat.S_ISREG(status.st_mode) else None

    def _check_link(self, path: str) -> None:
        refuse_broken_link(self.path / path)

    def read_start(self, member: Member, limit: int) -> bytes:
        try:
            with Path(self._root + member.path).open("rb") as file:
                return file.read(limit)
        except OSError as error:
            raise SetupError(f"{self.place(member.path)}: {error.strerror}.") from None

    def _read(self, member: Member) -> bytes:
        content = self.read_start(member, member.size + 1)
        if len(content) != member.size:
            raise SetupError(f"{self.place(member.path)}: it changed during the run.")
        return content


class Zip(Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self._zip = zipfile.ZipFile(path)
        except ZIP_ERRORS as error:
            raise SetupError(
                f"{path}: neither a folder nor a whole ZIP file ({error}).\nDownload it again."
            ) from None
        self._opening = threading.Lock()
        self._files: dict[str, zipfile.ZipInfo] = {}
        self._folders: dict[str, set[str]] = defaultdict(set)
        try:
            self._index()
        except SetupError:
            self.close()
            raise

    def close(self) -> None:
        super().close()
        self._zip.close()

    def names(self, folder: str) -> Iterable[str]:
        return self._folders.get(folder, ())

    def _index(self) -> None:
        if len(self._zip.infolist()) > MAX_MEMBERS:
            raise SetupError(f"{self.path}: more than {MAX_MEMBERS:,} members.")
        for info in self._zip.infolist():
            path = inner_path(info.filename)
            if path is None:
                raise SetupError(f"{self.path}: the member {info.filename} points out of it.")
            if info.filename.endswith(("/", "\\")) or stat.S_ISLNK(info.external_attr >> 16):
                continue
            if self._files.setdefault(path, info) is not info:
                raise SetupError(f"{self.path}: two members are both named {path}.")
            while path:
                path, name = posixpath.split(path)
                self._folders[path].add(name)

    def _size(self, path: str) -> int | None:
        return self._files[path].file_size if path in self._files else None

    def _read(self, member: Member) -> bytes:
        return self.read_start(member, member.size + 1)

    def read_start(self, member: Member, limit: int) -> bytes:
        try:
            # ZipFile counts its open members without a lock. Inflating needs none.
            with self._opening:
                file = self._zip.open(self._files[member.path])
            try:
                content = file.read(limit)
            finally:
                with self._opening:
                    file.close()
            if len(content) != min(member.size, limit):
                raise EOFError("it ends early")
        except ZIP_ERRORS as error:
            raise SetupError(
                f"{self.place(member.path)}: damaged ({error}).\nDownload the package again."
            ) from None
        return content


def open_archive(path: Path, links: AllowedLinks = NO_LINKS_OUT) -> Archive:
    return Folder(path, links) if path.is_dir() else Zip(path)
