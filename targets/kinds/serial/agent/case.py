"""Serving one job to the agent: its command line, its files and its end."""

import hashlib
import os
import signal
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import Cost, DiskBudget, ExitStatus, Job, Outcome, OutputDir
from ctrun.targets.kinds.serial.agent.chunks import ChunkFetcher
from ctrun.targets.kinds.serial.agent.frames import WireFrame
from ctrun.targets.kinds.serial.agent.link import AgentLink, ResetByFault, Silence
from ctrun.targets.kinds.serial.agent.packing import pack
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.output_dir import MAX_FILES, prepare_destination, problem_with

VERSION = 1
_GREETING = struct.Struct("<BBHH4x32s")
_READ = struct.Struct("<BI")
_WRITE = struct.Struct("<BIH")
_EXIT = struct.Struct("<HIHH")
_COST = struct.Struct("<QIII?")
_WRITE_CHECK, _EXIT_CHECK = 4, 32
_CREATE, _TRUNCATE = 4, 8
_TIMED_OUT = 0xFFFF
_MAX_FILES = 64
_NONE_FREE = 255
_SEEK_COST = 256  # bytes of the traffic budget, for opening a file or seeking back


@dataclass(frozen=True)
class Greeting:
    payload: bytes
    max_words: int
    buffer: int
    longest_command: int
    firmware: bytes

    @classmethod
    def read(cls, payload: bytes) -> Self:
        if len(payload) != _GREETING.size or payload[0] != VERSION:
            raise SetupError(
                f"the board's agent does not speak version {VERSION} of the protocol.\n"
                "Build the firmware with the sources that `ctrun agent` writes."
            )
        return cls(payload, *_GREETING.unpack(payload)[1:])


class _Stopped(Exception):
    """The host ends the job, with this status."""

    def __init__(self, status: int | None) -> None:
        self.status = status


class AgentCase:
    def __init__(
        self,
        link: AgentLink,
        greeting: Greeting,
        job: Job,
        budget: DiskBudget,
        history: AttemptHistory,
        big_endian: bool = False,
    ) -> None:
        self._history = history
        self._writes = 0
        self._offsets: dict[int, int] = {}
        self._link, self._greeting, self._job, self._budget = link, greeting, job, budget
        self._files = {name: bytearray(content) for name, content in job.inputs.items()}
        self._files |= {name: bytearray(path.read_bytes()) for name, path in job.files.items()}
        self._max_files = len(self._files) + (MAX_FILES if job.output_dir else _MAX_FILES)
        self._open: dict[int, str] = {}
        self._transcript = hashlib.sha256(greeting.payload)
        self._chunks = ChunkFetcher(link, big_endian)
        # The agent's clock stops during transfers, so a loop that only reads needs another limit.
        self._traffic_left = 8 * budget.needed + 2 * budget.file_limit

    def run(self, deadline: float) -> Outcome:
        began = time.monotonic()
        try:
            exit_status = self._serve(deadline, began)
        except _Stopped as stopped:
            exit_status = ExitStatus(stopped.status, time.monotonic() - began, b"")
        except ResetByFault:
            said = b"A watchdog or a lock-up reset the board."
            exit_status = ExitStatus(128 + signal.SIGSEGV, time.monotonic() - began, said)
        except (struct.error, KeyError, IndexError):
            raise LabFault("the agent sent a request that makes no sense") from None
        except Silence as silence:
            if self._link.ticks or time.monotonic() - began < deadline:
                raise
            raise LabFault(
                f"{silence}. Without ctrun_tick, a hang looks the same as a dead line"
            ) from None
        if self._job.output_dir:
            exit_status = replace(
                exit_status, limit_hit=self._fetch_output_dir(self._job.output_dir)
            )
        names = self._files.keys() & self._job.outputs.keys()
        for name in names:
            self._link.log.received(f"({len(self._files[name])} bytes of {name})")
        return Outcome(exit_status, {name: bytes(self._files[name]) for name in names})

    def _fetch_output_dir(self, output_dir: OutputDir) -> str | None:
        """Write the output folder on the host. If that is refused, return the reason."""
        start = f"{output_dir.folder}/"
        made = {
            n.removeprefix(start): data for n, data in self._files.items() if n.startswith(start)
        }
        problem = problem_with({n: len(data) for n, data in made.items()}, self._budget.file_limit)
        prepare_destination(output_dir)
        for name, content in () if problem else made.items():
            write_whole(output_dir.destination / name, bytes(content))
        return problem

    def _serve(self, deadline: float, began: float) -> ExitStatus:
        make: Callable[[], bytes] = partial(self._command, deadline)
        while True:
            taken, request = self._link.answer(make, deadline)
            self._transcript.update(taken)
            if request.kind == b"x":
                return self._exit(request, began)
            serve = {b"o": self._open_file, b"r": self._read, b"w": self._write}[request.kind]
            make = serve(request.payload)
            self._traffic_left -= len(taken)
            if self._traffic_left < 0:
                raise _Stopped(None)

    def _command(self, deadline: float) -> bytes:
        words = [self._job.program, *self._job.arguments]
        line = b"".join(os.fsencode(word) + b"\0" for word in words)
        if len(words) > self._greeting.max_words or len(line) > self._greeting.longest_command:
            raise SetupError(
                f"the command has {len(words)} words in {len(line)} bytes, but the agent takes "
                f"{self._greeting.max_words} in {self._greeting.longest_command}.\n"
                "Build the firmware with a larger CTRUN_ARGUMENTS."
            )
        return struct.pack("<I", min(round(1000 * deadline), 2**32 - 2**16)) + line

    def _open_file(self, fields: bytes) -> Callable[[], bytes]:
        self._transcript.update(fields)
        number, flags, name = fields[0], fields[1], self._find_file(os.fsdecode(fields[2:]))
        self._link.log.received(f"open {name}")
        if number == _NONE_FREE:
            raise SetupError(
                f"the agent has no room to open {name}.\n"
                "Unless the program leaks files, build the firmware with a larger CTRUN_FILES."
            )
        self._traffic_left -= _SEEK_COST
        if name is not None and flags & _CREATE and len(self._files) < self._max_files:
            self._files.setdefault(name, bytearray())
        if name is None or name not in self._files:
            return bytes
        if flags & _TRUNCATE:
            self._files[name].clear()
        self._open[number] = name
        return lambda: struct.pack("<I", len(self._files[name]))

    def _find_file(self, name: str) -> str | None:
        """Return the key of a file that the program names, or None if it cannot exist."""
        return name.removeprefix("./")

    def _read(self, fields: bytes) -> Callable[[], bytes]:
        self._transcript.update(fields)
        number, offset = _READ.unpack(fields)
        content = self._files[self._open[number]]
        self._move(number, offset)
        return lambda: pack(content, offset, min(self._greeting.buffer, self._link.pace.size))

    def _write(self, payload: bytes) -> Callable[[], bytes]:
        fields, check = payload[:-_WRITE_CHECK], payload[-_WRITE_CHECK:]
        self._transcript.update(fields)
        number, offset, size = _WRITE.unpack(fields)
        name = self._open[number]

        def is_right(candidate: bytes) -> bool:
            transcript = self._transcript.copy()
            transcript.update(candidate)
            return transcript.digest().startswith(check)

        expected = self._job.expected.get(name, b"")[offset : offset + size]
        chunk = self._chunks.learn(size, expected, is_right)
        self._transcript.update(chunk)
        self._writes += 1
        self._history.note(self._writes, hash((name, offset, chunk)))
        self._move(number, offset)
        self._traffic_left -= size
        content, limit = self._files[name], self._budget.file_limit
        content += bytes(max(0, min(offset, limit) - len(content)))
        content[offset : offset + size] = chunk
        if offset + size > limit:
            del content[limit:]
            raise _Stopped(128 + signal.SIGXFSZ)
        return bytes

    def _move(self, number: int, offset: int) -> None:
        if offset <= self._offsets.get(number, -1):
            self._traffic_left -= _SEEK_COST
        self._offsets[number] = offset

    def _exit(self, request: WireFrame, began: float) -> ExitStatus:
        fields, digest = request.payload[:-_EXIT_CHECK], request.payload[-_EXIT_CHECK:]
        self._transcript.update(fields)
        if self._transcript.digest() != digest:
            raise LabFault("the agent and the host disagree on what was read and written")
        status, milliseconds, kept, oldest = _EXIT.unpack_from(fields)
        ring = self._fetch_log(status, kept, oldest)
        seconds = milliseconds / 1000 or time.monotonic() - began
        code, log = None if status == _TIMED_OUT else status, ring[oldest:] + ring[:oldest]
        return ExitStatus(code, seconds, log, cost=_cost_in(fields[_EXIT.size :]))

    def _fetch_log(self, status: int, kept: int, oldest: int) -> bytes:
        whole = all(len(self._files.get(name, b"")) >= n for name, n in self._job.outputs.items())
        with suppress(LabFault):  # the result is sure, with or without its log
            return b"" if status == 0 and whole else self._chunks.whole(kept)
        return b""


def _cost_in(fields: bytes) -> Cost | None:
    """Read the cost that follows the exit status, if the port measures any. A 0 means: unknown."""
    if not fields:
        return None
    cycles, clock_hz, stack, memory, is_emulated = _COST.unpack(fields)
    return Cost(
        cpu_seconds=cycles / clock_hz if cycles and clock_hz else None,
        peak_kib=-(-memory // 1024) or None,
        cycles=cycles or None,
        stack_bytes=stack or None,
        emulation="as the firmware reports" if is_emulated else None,
    )
