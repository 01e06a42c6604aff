"""The folder of a lane's calls: filling it, looking at it, fetching from it and clearing it."""

import hashlib
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from ctrun.targets.call import MAX_ENTRIES
from ctrun.targets.errors import Inconclusive, LabFault
from ctrun.targets.job import MIB
from ctrun.targets.shell.calls.survey import Survey, read_survey
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.shell import NOISE, command_line

_NAMES_AT_ONCE = 100
_MAX_LISTING_BYTES = 4 * MIB
_WORTH_PACKING = MIB
_HASH = r"\\?([0-9a-f]{32,64}) "  # the backslash says that the file's name is escaped
_HASH_LINE = re.compile(rf"{_HASH}[^\n]*\n".encode())


class CallFolder:
    def __init__(self, lane: Lane) -> None:
        self._lane, self._shell = lane, lane.shell
        self._shell.load("shell/calls/calls.sh")
        tool = re.search(r"\b(md5|sha1|sha256)sum\b", self._shell.ask("digest_tool")[1])
        self._algorithm = tool[1] if tool else None
        self._paths = (f"{lane.folder}/calls/{number}" for number in itertools.count())
        self.path = ""
        self._prepared: list[str] | None = None
        """The folders that `clear` is making for the next call."""
        self._bytes_held = 0
        self._sent_digests: dict[str, str] = {}

    def fill(self, folders: Collection[str], files: Mapping[str, bytes]) -> None:
        leaves = _leaves(folders)
        if self._prepared is not None and self._shell.expect("cleared", self._bytes_held) != "0":
            raise LabFault(f"cannot remove the files of the last call from {self._lane.folder}")
        if leaves != self._prepared:
            self.path = next(self._paths)
            self.for_all("mkdir -p", leaves)
        self._prepared = None
        small = []
        if self._algorithm:
            self._sent_digests = {name: self._digest(data) for name, data in files.items()}
            if not self._lane.link_is_slow:
                small = [name for name, data in files.items() if len(data) < _WORTH_PACKING]
        for batch in _batches(small):
            self._send_together({name: files[name] for name in batch})
        for name in files.keys() - small:
            self._lane.send(f"{self.path}/{name}", files[name])
        self._bytes_held = sum(map(len, files.values()))

    def clear(self, folders: Collection[str]) -> None:
        """Start to clear up, and to make the same folders for the next call. Do not wait."""
        self.path = next(self._paths)
        self._prepared = _leaves(folders)[:_NAMES_AT_ONCE]
        self._shell.say(self._on_files("clear_calls", self._prepared))
        self._shell.flush()

    def for_all(self, command: str, names: Iterable[str]) -> None:
        for batch in _batches(names):
            succeeded, said = self._shell.run(self._on_files(command, batch))
            if not succeeded:
                raise LabFault(said or f"{command} failed")

    def survey(self, entries_sent: int) -> Survey | None:
        """Return None if the folder has gone."""
        script = command_line("survey", self.path, entries_sent + MAX_ENTRIES + 2)
        listing = self._shell.capture(script, _MAX_LISTING_BYTES, self._bytes_held)
        if listing is None:
            return None
        if len(listing) == _MAX_LISTING_BYTES or listing.endswith(b"\0m \0"):
            raise Inconclusive(
                f"the program left more than {MAX_ENTRIES:,} files and folders, or their paths "
                f"are longer than {_MAX_LISTING_BYTES // 2 // MIB} MiB in all"
            )
        try:
            found = read_survey(os.fsdecode(listing))
        except ValueError:
            raise LabFault(f"{NOISE} while {self.path} was listed") from None
        self._bytes_held = sum(found.sizes.values())
        return found

    def fetch_changed(
        self, sizes: Mapping[str, int], sent: Mapping[str, bytes]
    ) -> dict[str, bytes]:
        """Only a hash tells whether a file has changed. A board's clock is too coarse for that."""
        resized = {
            name for name, size in sizes.items() if name not in sent or size != len(sent[name])
        }
        contents = {name: b"" for name in resized if not sizes[name]}
        for batch in _batches(filter(sizes.get, sizes)):
            unsure = {name: sizes[name] for name in batch}
            digests: dict[str, str] = {}
            if self._algorithm:
                early = () if self._lane.link_is_slow else resized & unsure.keys()
                digests, came = self._hash_and_fetch(unsure, early)
                contents |= came
                for name in batch:
                    if name in came or self._sent_digests.get(name) == digests[name]:
                        del unsure[name]
            contents |= {n: self._fetch(n, size, digests.get(n)) for n, size in unsure.items()}
        return {name: content for name, content in contents.items() if content != sent.get(name)}

    def confirm_removed(self, names: Iterable[str]) -> None:
        """Look again, because the host will remove them too. A damaged list must not cause that."""
        for batch in _batches(names):
            checks = [self._on_files("test ! -e", [name]) for name in batch]
            checks.append(self._on_files("test -f", ["stdout"]))
            if not self._shell.run(" && ".join(checks))[0]:
                raise LabFault(f"the files in {self.path} changed after the program had ended")

    def _send_together(self, files: Mapping[str, bytes]) -> None:
        """Send files, and check them all with one process."""
        said, total = "", sum(map(len, files.values()))
        for number, (name, content) in enumerate(files.items(), 1):
            command = f"{self._on_files('store', [name])} {len(content)}"
            if number == len(files):
                command += f"; {self._on_files(f'{self._algorithm}sum', files)}"
            said = self._shell.feed(command, content, total)
        if re.findall(rf"(?m)^{_HASH}", said) != [self._sent_digests[name] for name in files]:
            raise LabFault(f"the files in {self.path} did not arrive as they were sent")

    def _hash_and_fetch(
        self, sizes: Mapping[str, int], wanted: Collection[str]
    ) -> tuple[dict[str, str], dict[str, bytes]]:
        """Return the hash of each file, and those wanted files that arrived whole."""
        script = self._on_files(f"{self._algorithm}sum", sizes)
        most = 2 * len(os.fsencode(script)) + 70 * len(sizes) + sum(sizes[n] for n in wanted)
        script += f" && {self._on_files('cat', wanted)}" if wanted else ""
        said = self._shell.capture(script, most, sum(sizes.values())) or b""
        digests, contents, position = {}, {}, 0
        for name in sizes:
            if not (line := _HASH_LINE.match(said, position)):
                raise LabFault(f"cannot hash the files in {self.path} on the target")
            digests[name], position = line[1].decode(), line.end()
        for name in wanted:
            content = said[position : (position := position + sizes[name])]
            if self._digest(content) == digests[name]:
                contents[name] = content
        return digests, contents

    def _fetch(self, name: str, size: int, digest: str | None) -> bytes:
        content = self._lane.receive(f"{self.path}/{name}", size) or b""
        if len(content) != size or (digest and self._digest(content) != digest):
            raise LabFault(f"{self.path}/{name} did not arrive as the target has it")
        return content

    def _digest(self, content: bytes) -> str:
        return hashlib.new(str(self._algorithm), content, usedforsecurity=False).hexdigest()

    def _on_files(self, command: str, names: Iterable[str]) -> str:
        return f"{command} {command_line(*(f'{self.path}/{name}' for name in names))}"


def _leaves(folders: Collection[str]) -> list[str]:
    return sorted(set(folders) - {folder.rpartition("/")[0] for folder in folders})


def _batches(names: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(names)
    for start in range(0, len(ordered), _NAMES_AT_ONCE):
        yield ordered[start : start + _NAMES_AT_ONCE]
