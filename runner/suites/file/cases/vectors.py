"""The files of a suite's vectors, as its cases ask for them."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from ctrun.runner.files.archive import MAX_DEPTH, MAX_FILE_BYTES, Member, inner_path
from ctrun.runner.files.links import AllowedLinks
from ctrun.runner.suites.file.cases.audio import HEADER_BYTES, Samples, described_samples, is_wav
from ctrun.runner.suites.file.cases.case import FileCase
from ctrun.runner.suites.file.cases.each import BadKey
from ctrun.runner.suites.file.cases.hashes import list_name, read_list
from ctrun.runner.suites.file.cases.tables import MAX_SUITE_BYTES, Audio, Listed
from ctrun.runner.vectors.cases.case import VectorSet
from ctrun.runner.vectors.cases.g192 import Malformed
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

_WILD = re.compile(r"[*?[]")


class SuiteVectors(VectorSet[FileCase]):
    def __init__(self, path: Path, suite: Path, links_into: Sequence[Path]) -> None:
        advice = f"Set vectors in {suite} to the folder or ZIP file of the vectors."
        super().__init__(path, advice, AllowedLinks(links_into, "links_into"))
        # A ZIP file often holds everything in one folder.
        names = self._names("")
        self._tops = ["", *names] if len(names) == 1 else [""]
        self.find, self.samples = cache(self._find), cache(self._samples)
        self._list = cache(self._read_list)

    def member(self, key: str, path: str) -> Member:
        if inner_path(path) is None:
            raise BadKey(key, f"{path} leaves the vectors. Give a path inside {self.path}.")
        try:
            member = self.find(path)
        except SetupError as error:
            raise BadKey(key, str(error)) from None
        if member is None:
            raise BadKey(key, f"{self.path} has no file {path}.")
        if not 0 < member.size <= MAX_FILE_BYTES:
            problem = f"over {MAX_FILE_BYTES // MIB} MiB" if member.size else "empty"
            raise BadKey(key, f"{self._archive.place(member.path)} is {problem}.")
        return member

    def stems(self, key: str, glob: str) -> list[str]:
        """The files that match, each less its last extension and the glob's fixed folders."""
        if (pattern := inner_path(glob)) is None:
            raise BadKey(key, f"{glob} leaves the vectors. Give a glob inside {self.path}.")
        parts = pattern.casefold().split("/")
        if "**" in pattern or len(parts) > MAX_DEPTH:
            raise BadKey(key, f"a glob has one * for each folder, and up to {MAX_DEPTH} parts.")
        fixed = next((n for n, part in enumerate(parts) if _WILD.search(part)), len(parts) - 1)
        for top in self._tops:
            try:
                found = [path for path in self._matches(top, parts) if self._archive.find(path)]
            except SetupError as error:
                raise BadKey(key, str(error)) from None
            if found:
                paths = ("/".join(path.split("/")[fixed + bool(top) :]) for path in found)
                return [posixpath.splitext(path)[0] for path in paths]
        raise BadKey(key, f"{glob} matches no file in {self.path}.")

    def listed_hash(self, key: str, listed: Listed) -> str:
        member = self.member(f"{key}.list", listed.list)
        if digits := self._list(key, member).get(list_name(listed.name)):
            return digits
        raise BadKey(key, f"{self._archive.place(member.path)} has no hash for {listed.name}.")

    def _matches(self, top: str, parts: list[str]) -> list[str]:
        paths = [top]
        for part in parts:
            paths = [
                posixpath.join(folder, name)
                for folder in paths
                for name in self._names(folder)
                if fnmatchcase(name.casefold(), part)
            ]
        return paths

    def _names(self, folder: str) -> list[str]:
        """List a folder, less the hidden files that macOS and version control leave there."""
        names = self._archive.names(folder)
        return sorted(name for name in names if not name.startswith((".", "__MACOSX")))

    def _find(self, path: str) -> Member | None:
        inner = inner_path(path)
        found = (self._archive.find(inner, top) for top in self._tops if inner)
        return next(filter(None, found), None)

    def _samples(self, key: str, member: Member, audio: Audio) -> Samples:
        head = self._archive.read_start(member, 12)
        if is_wav(head):
            head = self._archive.read_start(member, HEADER_BYTES)
        try:
            if member.path.lower().endswith(".wav") and not is_wav(head):
                raise Malformed("it has no WAV header")
            return described_samples(head, member.size, audio)
        except Malformed as problem:
            advice = 'To compare only its bytes, give it the format "binary".'
            raise BadKey(key, f"{self._archive.place(member.path)}: {problem}.\n{advice}") from None

    def _read_list(self, key: str, member: Member) -> dict[str, str]:
        try:
            if member.size > MAX_SUITE_BYTES:
                raise ValueError(f"it may be at most {MAX_SUITE_BYTES // MIB} MiB")
            return read_list(self.read(member).decode("utf-8-sig"))
        except ValueError as problem:
            cause = "not UTF-8 text" if isinstance(problem, UnicodeError) else problem
            raise BadKey(key, f"{self._archive.place(member.path)}: {cause}.") from None
