"""Running a `Call` on a lane. The shell's side is call.sh.

Only a hash tells whether the program changed a file. A board's clock is too coarse for that.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ctrun.targets.call import MAX_ENTRIES, Call, Effects, too_much_written
from ctrun.targets.errors import Inconclusive, LabFault
from ctrun.targets.job import MIB, ExitStatus, Job, Outcome
from ctrun.targets.lifecycle.driver import Slot
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.shell.lane import KILLED_STATUSES, Lane
from ctrun.targets.shell.shell import LOG_BYTES, NOISE, command_line

_TREE = "fs"
_NAMES_AT_ONCE = 100
_MAX_LISTING_BYTES = 4 * MIB
_STOPPING_GRACE = 1.0


@dataclass
class _Survey:
    """What a job's folder holds, by the paths inside it."""

    sizes: dict[str, int] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)
    stdin_unread: int | None = None
    has_room: bool = True


class CallRunner:
    """Runs the calls of one lane."""

    def __init__(self, lane: Lane) -> None:
        self._lane, self._shell = lane, lane.shell
        self._shell.load("shell/call.sh")
        tool = re.search(r"\b(md5|sha1|sha256)sum\b", self._shell.ask("digest_tool")[1])
        self._algorithm = tool[1] if tool else None

    def run(self, job: Job, call: Call, slot: Slot, history: AttemptHistory) -> Outcome:
        lane = self._lane
        with call.cancellation.stops_with(self._stop), lane.scratch_folder() as folder:
            self._send(folder, call)
            command = ["sh", "-c", _wrapper(call), f"./{_TREE}{call.folder}"]
            command += lane.command(job.program, job.arguments)
            budget = job.disk_budget(None)
            with slot:
                self._shell.log.step(f"job started: {command_line(job.program, *job.arguments)}")
                status = lane.execute(
                    folder, command, budget, lane.settings.timeout or job.deadline
                )
            self._shell.log.step(f"job {status}")
            if status.code not in KILLED_STATUSES:
                history.note(("status",), status.code)
            try:
                effects = self._collect(folder, call, status, history)
            except Inconclusive:
                lane.reusable = False  # closing it removes the job's folder
                raise
            if status.code != 0:
                lane.rule_out_lab_faults(job.program, budget, history)
        printed = effects.stdout[-LOG_BYTES:] + effects.stderr[-LOG_BYTES:]
        status = replace(status, log=printed[-LOG_BYTES:])
        return Outcome(status, {}, output_dir_bytes=effects.size, effects=effects)

    def _stop(self) -> None:
        self._lane.reusable = False
        self._lane.close(_STOPPING_GRACE)

    def _send(self, folder: str, call: Call) -> None:
        parents = {path.rpartition("/")[0] or "/" for path in call.folders if path != "/"}
        self._for_all(folder, "mkdir -p", _in_tree(set(call.folders) - parents))
        for path, content in call.files.items():
            self._lane.send(f"{folder}/{_TREE}{path}", content)
        self._for_all(folder, "chmod +x", _in_tree(call.executables))
        if call.stdin:
            self._lane.send(f"{folder}/stdin", call.stdin)

    def _for_all(self, folder: str, command: str, names: Iterable[str]) -> None:
        for batch in _batches(names):
            paths = command_line(*(f"{folder}/{name}" for name in batch))
            succeeded, said = self._shell.run(f"{command} {paths}")
            if not succeeded:
                raise LabFault(said or f"{command} failed")

    def _collect(
        self, folder: str, call: Call, status: ExitStatus, history: AttemptHistory
    ) -> Effects:
        sent = {f"{_TREE}{path}": content for path, content in call.files.items()}
        sent_folders = set(_in_tree(call.folders)) - {f"{_TREE}/"}
        found = self._survey(folder, len(sent) + len(sent_folders), sum(map(len, sent.values())))
        resized = {n: s for n, s in found.sizes.items() if n not in sent or s != len(sent[n])}
        if sum(resized.values()) >= call.limit:
            raise too_much_written(call.limit)
        if not found.has_room:
            history.retract()
            raise LabFault(f"no room is left in {self._lane.folder}")
        digests = self._digests(folder, {n: size for n, size in found.sizes.items() if size})
        wanted = resized | {
            name: len(sent[name])
            for name in found.sizes.keys() - resized.keys()
            if sent[name] and (name not in digests or digests[name] != self._digest(sent[name]))
        }
        if status.code not in KILLED_STATUSES:
            history.note(("files",), {n: digests.get(n) for n in found.sizes if n != "stderr"})
        fetched = self._fetch(folder, wanted, digests)
        stdout, stderr = fetched.pop("stdout", None), fetched.pop("stderr", None)
        if stdout is None or stderr is None:
            raise LabFault(f"what the program printed has gone from {folder}")
        removed = (
            (sent.keys() - found.sizes.keys()) | (sent_folders - found.folders)
        ) - found.others
        self._confirm_removed(folder, removed - found.sizes.keys() - found.folders)
        unread = found.stdin_unread
        if unread is None and call.stdin and status.code not in (None, *KILLED_STATUSES):
            raise LabFault("cannot tell how much of its input the program read")
        return Effects(
            stdout,
            stderr,
            stdin_read=0 if unread is None else max(0, len(call.stdin) - unread),
            files={
                _on_host(n): content for n, content in fetched.items() if content != sent.get(n)
            },
            executables=set(map(_on_host, found.executables)),
            folders=set(map(_on_host, found.folders - sent_folders)),
            removed=set(map(_on_host, removed)),
            others=set(map(_on_host, found.others)),
        )

    def _survey(self, folder: str, entries_sent: int, bytes_sent: int) -> _Survey:
        script = command_line("survey", folder, entries_sent + MAX_ENTRIES + 2)
        listing = self._shell.capture(script, _MAX_LISTING_BYTES, bytes_sent)
        if listing is None:
            raise LabFault(f"cannot list {folder} on the target")
        if len(listing) == _MAX_LISTING_BYTES or listing.endswith(b"\0m \0"):
            raise Inconclusive(
                f"the program left more than {MAX_ENTRIES:,} files and folders, or their paths "
                f"are longer than {_MAX_LISTING_BYTES // 2 // MIB} MiB in all"
            )
        try:
            return _read_survey(os.fsdecode(listing))
        except ValueError:
            raise LabFault(f"{NOISE} while {folder} was listed") from None

    def _digests(self, folder: str, sizes: Mapping[str, int]) -> dict[str, str]:
        digests: dict[str, str] = {}
        for batch in _batches(sizes if self._algorithm else ()):
            script = _inside(folder, f"{self._algorithm}sum", *batch)
            most = sum(2 * len(os.fsencode(name)) + 70 for name in batch)
            said = self._shell.capture(script, most, sum(sizes[name] for name in batch))
            found = re.findall(rb"(?m)^\\?([0-9a-f]{32,64}) ", said or b"")
            if len(found) != len(batch):
                raise LabFault(f"cannot hash the files in {folder} on the target")
            digests |= zip(batch, map(bytes.decode, found), strict=True)
        return digests

    def _fetch(
        self, folder: str, sizes: Mapping[str, int], digests: Mapping[str, str]
    ) -> dict[str, bytes]:
        """Fetch many files with one process. Only on a slow link is it worth packing each."""
        contents = {name: b"" for name, size in sizes.items() if not size}
        for batch in _batches(() if self._lane.link_is_slow else sizes.keys() & digests.keys()):
            total, start = sum(sizes[name] for name in batch), 0
            joined = self._shell.capture(_inside(folder, "cat", *batch), total) or b""
            for name in batch:
                content = joined[start : (start := start + sizes[name])]
                if self._digest(content) == digests[name]:
                    contents[name] = content
        for name in sizes.keys() - contents.keys():
            content = self._lane.receive(f"{folder}/{name}", sizes[name]) or b""
            is_damaged = name in digests and self._digest(content) != digests[name]
            if is_damaged or len(content) != sizes[name]:
                raise LabFault(f"{folder}/{name} did not arrive as the target has it")
            contents[name] = content
        return contents

    def _confirm_removed(self, folder: str, names: Iterable[str]) -> None:
        """Look again, because the host will remove them too. A damaged list must not cause that."""
        for batch in _batches(names):
            checks = (command_line("test", "!", "-e", f"{folder}/{name}") for name in batch)
            is_whole = command_line("test", "-f", f"{folder}/stdout")
            if not self._shell.run(" && ".join([*checks, is_whole]))[0]:
                raise LabFault(f"the files in {folder} changed after the program had ended")

    def _digest(self, content: bytes) -> str:
        return hashlib.new(str(self._algorithm), content, usedforsecurity=False).hexdigest()


def _wrapper(call: Call) -> str:
    """A script that runs "$@" in the folder "$0", with its streams in files."""
    merging = " 2>&1" if call.merges_streams else ""
    program = f'exec >>stdout 2>>stderr{merging}; cd "$0" && exec "$@"'
    if not call.stdin:
        return program
    counting = f"{{ ({program}); status=$?; cat | wc -c >unread; exit $status; }}"
    if call.stdin_is_pipe:
        return f"{{ cat stdin || rm stdout; }} | {counting}"  # no stdout means a lab fault
    return f"{counting} <stdin"


def _read_survey(listing: str) -> _Survey:
    found, sizeless = _Survey(), []
    *records, rest = listing.split("\0")
    for record in records:
        kind, value = record.split(" ", 1)
        if kind in ("f", "x", "d", "o") and not re.match(f"{_TREE}/|std(out|err)$", value):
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
    if rest or sizeless:
        raise ValueError(rest)
    return found


def _in_tree(paths: Iterable[str]) -> list[str]:
    return [f"{_TREE}{path}" for path in paths]


def _on_host(name: str) -> str:
    return name.removeprefix(_TREE)


def _inside(folder: str, *words: str) -> str:
    return f"({command_line('cd', folder)} && {command_line('exec', *words)})"


def _batches(names: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(names)
    for start in range(0, len(ordered), _NAMES_AT_ONCE):
        yield ordered[start : start + _NAMES_AT_ONCE]
