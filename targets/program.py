"""A program on the host, and what it needs from the machine that runs it."""

import hashlib
import io
import re
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MAX_PROGRAM_BYTES = 512 * MIB
_ELF_MACHINES = {"EM_386": "i686", "EM_X86_64": "x86_64", "EM_ARM": "arm", "EM_AARCH64": "aarch64"}
_ELF_DATA, _ELF_BIG_ENDIAN = 5, 2
_WINDOWS_MACHINES = {0x014C: "i686", 0x8664: "x86_64", 0x01C4: "arm", 0xAA64: "aarch64"}
_IS_A_DLL = 0x2000
_MACHINE_SPELLINGS = {
    "i686": r"i[3-6]86",
    "x86_64": r"x86_64|amd64",
    "aarch64": r"aarch64(_be)?|arm64",
    "arm": r"arm(v\w+|eb)?",
}
_ALSO_RUNS = {"x86_64": "i686", "aarch64": "arm"}


@dataclass(frozen=True)
class Program:
    path: Path
    setting: str
    """The config key that selects it, for messages."""
    content: bytes = field(repr=False)
    sha256: str
    stamp: tuple[int, int]
    machine: str | None = None
    """The architecture, if it is an ELF file or a Windows program."""
    interpreter: str | None = None
    """An ELF file's loader, or a script's #! program."""
    compilers: tuple[str, ...] = ()
    """The notes that compilers left in it."""
    is_windows: bool = False
    uses_only_files: bool = False
    """Whether it is known to need no device and no network. An IUT may, for its licence."""

    @property
    def byte_order(self) -> str | None:
        """Its processor's byte order, "little" or "big", if its header tells."""
        if self.content.startswith(b"\x7fELF"):
            return "big" if self.content[_ELF_DATA] == _ELF_BIG_ENDIAN else "little"
        return "little" if self.is_windows else None

    def needs_execute_bit(self, has_launcher: bool) -> bool:
        """Tell whether the file must be executable. Wine and simulators only read it."""
        for_linux = bool(self.interpreter) or is_linux_machine(self.machine or "")
        return not self.is_windows and (for_linux or not has_launcher)

    def unchanged(self) -> bool:
        try:
            return _stamp(self.path) == self.stamp
        except OSError:
            return False


def load_program(path: Path, setting: str) -> Program:
    try:
        stamp = _stamp(path)
        if not path.is_file() or not 0 < stamp[0] <= MAX_PROGRAM_BYTES:
            raise SetupError(
                f"{path}: not a program (a file of 1 byte to {MAX_PROGRAM_BYTES // MIB} MiB).\n"
                f"Check {setting}."
            )
        content = path.read_bytes()
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.\nBuild it, or check {setting}.") from None
    known = (path, setting, content, hashlib.sha256(content).hexdigest(), stamp)
    if content.startswith(b"\x7fELF"):
        try:
            return Program(*known, *_read_elf(content))
        except (ELFError, ValueError, OverflowError) as error:
            raise SetupError(f"{path}: a damaged ELF file ({error}).\nBuild it again.") from None
    try:
        if machine := _windows_machine(content):
            return Program(*known, machine, is_windows=True)
    except ValueError as error:
        raise SetupError(f"{path}: {error}.\nCopy it again, or check {setting}.") from None
    if shebang := re.match(rb"#![ \t]*(?:\S*/env[ \t]+(?=\w))?([^ \t\n]+)", content):
        return Program(*known, interpreter=shebang[1].decode(errors="replace"))
    return Program(*known)


def canonical_machine(name: str) -> str:
    """Return ctrun's name for an architecture, which `uname -m` and QEMU spell in many ways."""
    spellings = _MACHINE_SPELLINGS.items()
    return next((known for known, pattern in spellings if re.fullmatch(pattern, name)), name)


def is_linux_machine(machine: str) -> bool:
    return machine in _MACHINE_SPELLINGS


def cannot_run(machine: str, program_machine: str) -> bool:
    """Return True only if that is certain. Two unknown names may mean one architecture."""
    if machine not in _MACHINE_SPELLINGS and program_machine not in _MACHINE_SPELLINGS:
        return False
    return program_machine not in (machine, _ALSO_RUNS.get(machine))


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _read_elf(content: bytes) -> tuple[str, str | None, tuple[str, ...]]:
    elf = ELFFile(io.BytesIO(content))
    machine = str(elf["e_machine"])
    segments = list(elf.iter_segments())
    if any(part["p_offset"] + part["p_filesz"] > len(content) for part in segments):
        raise ValueError("it is cut short")
    loaders = (part.get_interp_name() for part in segments if isinstance(part, InterpSegment))
    comment = elf.get_section_by_name(".comment")
    notes = comment.data().decode(errors="replace").split("\0") if comment else []
    return (
        _ELF_MACHINES.get(machine, machine.removeprefix("EM_").lower()),
        next(loaders, None),
        tuple(dict.fromkeys(filter(None, notes))),
    )


def _windows_machine(content: bytes) -> str | None:
    """Return the architecture of a Windows program (a PE file), or None for any other file."""
    start = int.from_bytes(content[0x3C:0x40], "little")
    if not (content.startswith(b"MZ") and content.startswith(b"PE\0\0", start)):
        return None
    try:
        machine, sections, skipped, flags = struct.unpack_from("<HH12xHH", content, start + 4)
        headers = (start + 24 + skipped + 40 * section for section in range(sections))
        end = max((sum(struct.unpack_from("<16xII", content, at)) for at in headers), default=0)
    except struct.error:
        end = len(content) + 1
    if end > len(content):
        raise ValueError("a Windows program that is cut short")
    if flags & _IS_A_DLL:
        raise ValueError("a Windows library (DLL), not a program")
    return _WINDOWS_MACHINES.get(machine, f"{machine:#x}")


def without_debug_information(program: Program) -> bytes:
    """Return the content with zeros in its debug sections, so that it compresses well."""
    content = bytearray(program.content)
    with suppress(ELFError, ValueError, OverflowError):
        elf = ELFFile(io.BytesIO(program.content))
        loaded = max((p["p_offset"] + p["p_filesz"] for p in elf.iter_segments()), default=0)
        for section in elf.iter_sections("SHT_PROGBITS"):
            start, end = section["sh_offset"], section["sh_offset"] + section["sh_size"]
            if section.name.startswith(".debug_") and loaded <= start <= end <= len(content):
                content[start:end] = bytes(end - start)
    return bytes(content)
