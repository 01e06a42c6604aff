"""A lane that compresses files, sends each only once, and fetches only what the host lacks.

The board hashes every file, and the host accepts a file only if that hash matches. The host never
tells the board what it expects.
"""

import gzip
import hashlib
import re
import time
import zlib
from collections.abc import Iterator

from ctrun.targets.errors import LabFault
from ctrun.targets.program import Program, without_debug_information
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.shell import LOG_BYTES, Shell, command_line
from ctrun.targets.shell.transfer.gzip_stream import gunzip
from ctrun.targets.shell.transfer.state import TransferState

_SAMPLE = 2**16
_SMALL = 2**10  # a file that is not worth a process on the board


def make_lane(shell: Shell, folder: str, settings: TargetSettings, state: TransferState) -> Lane:
    """Make a TransferLane, or a plain lane if the board cannot hash files."""
    shell.load("shell/transfer/transfer.sh")
    tools = shell.run("working_tools")[1].split()
    if algorithm := next((a for a in ("sha256", "sha1", "md5") if f"{a}sum" in tools), None):
        return TransferLane(shell, folder, settings, state, algorithm, "gzip" in tools)
    return Lane(shell, folder, settings)


class TransferLane(Lane):
    def __init__(
        self,
        shell: Shell,
        folder: str,
        settings: TargetSettings,
        state: TransferState,
        algorithm: str,
        has_gzip: bool,
    ) -> None:
        super().__init__(shell, folder, settings)
        self._state, self._algorithm, self._has_gzip = state, algorithm, has_gzip
        shell.say(f"digest={algorithm}sum")
        if state.link_is_slow:  # a codec's frame counter would fill the whole log in every case
            shell.say(f"log_bytes={LOG_BYTES // 2}")

    @property
    def link_is_slow(self) -> bool:
        return self._state.link_is_slow

    def _send_program(self, path: str, program: Program) -> None:
        # Debug information can be most of the file. Keep it for a launcher, which may read it.
        strip = self._state.link_is_slow and self._has_gzip and not self.settings.launcher
        content = without_debug_information(program) if strip else program.content
        digest = self._digest(content)
        with self._state.lock_for(digest):
            if not self._copy_known(path, content, digest):
                self._upload(path, content, digest)
                self._state.keep(digest, path, 0)

    def _put(self, path: str, content: bytes, shared: bool = False) -> None:
        digest = self._digest(content)
        if not (shared and _SMALL < len(content) <= self._state.budget):
            self._upload(path, content, digest)
            return
        with self._state.lock_for(digest):
            if not self._copy_known(path, content, digest):
                self._upload(path, content, digest)
                copy = f"{self.folder}/{digest[:16]}"  # the job may change its own file
                removed = self._state.keep(digest, copy, len(content))
                self.shell.call("keep", path, copy, *removed, disk_bytes=len(content))

    def _copy_known(self, path: str, content: bytes, digest: str) -> bool:
        """Copy the content from a file that the board already has. Return whether that worked."""
        if known := self._state.find(digest):
            return digest in self.shell.call("copy", known, path, disk_bytes=len(content))[1]
        return False

    def _upload(self, path: str, content: bytes, digest: str) -> None:
        worth = 0.97 if self._state.link_is_slow else 0.6
        pack = self._has_gzip and len(content) > _SMALL and _compression_ratio(content) < worth
        sent = gzip.compress(content, 6) if pack else content
        started = time.monotonic()
        command = command_line("put_packed" if pack else "put", path, len(sent))
        stored = self.shell.feed(
            f"{command}; {command_line('digest_of', path)}", sent, len(content)
        )
        if not pack:
            self._state.note_transfer(len(sent), time.monotonic() - started)
        if digest not in stored:
            raise LabFault(f"{path} did not arrive as it was sent")

    def _fetch(self, path: str, limit: int, expected: bytes | None) -> bytes | None:
        succeeded, said = self.shell.call("describe", path, limit, disk_bytes=limit)
        if succeeded and not said:
            return None
        described = re.search(r"(?m)^(\d{1,18}) ([0-9a-f]{32,})( -)?$", said)
        if not (succeeded and described and int(described[1]) <= limit):
            raise LabFault(f"cannot read {path} on the target: {said}")
        size, digest = int(described[1]), described[2]
        self._history.note((path.rpartition("/")[2], self._algorithm), digest)
        for content in self._candidates(path, size, expected or b""):
            if len(content) == size and self._digest(content) == digest:
                return content
        raise LabFault(f"{path} did not arrive as the target has it")

    def _candidates(self, path: str, size: int, expected: bytes) -> Iterator[bytes]:
        """Yield what the file may hold, the cheapest guess first."""
        yield expected[:size]
        if self._has_gzip and size > _SMALL:
            packs_well = _compression_ratio(expected) < 0.2
            if self._state.link_is_slow and expected and not packs_well and size % 2 == 0:
                from ctrun.targets.shell.transfer import delta  # NumPy is slow to load

                is_big = self.settings.byte_order == "big"
                yield delta.fetch_delta(self.shell, path, size, expected, self._algorithm, is_big)
            if self._state.link_is_slow or packs_well:
                command = command_line("get_packed", path, size)
                yield gunzip(self.shell.capture(command, 2 * size), size)
        started = time.monotonic()
        content = self.shell.get(path, size) or b""
        self._state.note_transfer(len(content), time.monotonic() - started)
        yield content

    def _digest(self, content: bytes) -> str:
        return hashlib.new(self._algorithm, content).hexdigest()


def _compression_ratio(content: bytes) -> float:
    """Estimate the compression ratio from the middle, because audio starts with silence."""
    start = max(0, len(content) - _SAMPLE) // 2
    sample = content[start : start + _SAMPLE]
    return len(zlib.compress(sample, 1)) / len(sample) if sample else 1
