"""Files with no name, which `ssh` opens through /proc. They go with ctrun, however it ends."""

import codecs
import os
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from ctrun.targets.errors import LabFault


class UnnamedFile:
    """It exists for as long as this object does. Only this user can read it."""

    def __init__(self, content: bytes = b"") -> None:
        try:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._file.write(content)
        except OSError as error:
            raise LabFault(f"cannot make a temporary file on the host: {error.strerror}") from None
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        weakref.finalize(self, self._file.close)

    def text(self) -> str:
        descriptor = self._file.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")


def content_of(path: str | Path) -> bytes:
    """Return nothing for a file that cannot be read. ssh reports that, or does without it."""
    with suppress(OSError):
        if os.path.isfile(path):
            return Path(path).read_bytes()
    return b""


def copy_for_ssh(path: str) -> UnnamedFile | None:
    """Return a clean copy of a key or of known_hosts, if ssh would not read the file itself.

    A key from git is readable by all. One from a variable of a CI job may have CRLF, or no last LF.
    """
    content = content_of(path)
    clean, is_too_open = content.removeprefix(codecs.BOM_UTF8), False
    if b"PRIVATE KEY" in content:
        clean = clean.replace(b"\r\n", b"\n").strip() + b"\n"
        is_too_open = bool(os.stat(path).st_mode & 0o077)
    has_variable = "${" in path and bool(content)  # ssh would expand it, and has no escape
    return UnnamedFile(clean) if clean != content or is_too_open or has_variable else None
