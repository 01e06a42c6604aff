"""Writing stand-ins, and stopping their server."""

import ast
import hashlib
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctrun.runner.config.config import Config
from ctrun.runner.exec import stand_in
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.program import load_program

_MARK = "# A stand-in that `ctrun shim` wrote."
_CALL = "main(**"
_LONGEST_FIRST_LINE = 127
_UNFINISHED = "the stand-in was killed, or has not ended."


@dataclass(frozen=True)
class Place:
    """Where programs run. All calls for one config and target share a server."""

    config: Path
    target: str
    jobs: int | None

    @property
    def server_name(self) -> str:
        key = repr([sys.prefix, os.path.realpath(self.config), self.target])
        return hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


def find_program(name: str) -> str:
    """Return the absolute path of a file, or else of a command on the PATH."""
    found = name if "/" in name or os.path.isfile(name) else shutil.which(name) or name
    path = Path(found).absolute()
    if _settings_of(path):
        raise SetupError(f"{path}: this is a stand-in.\nName the program itself.")
    return str(path)


def write_shims(
    folder: Path, names: Sequence[str], place: Place, extras: list[str], idle: float, verbose: int
) -> list[Path]:
    Config(place.config, optional=place.target == "local").target(place.target)
    programs: dict[Path, str] = {}
    for program in map(find_program, names):
        path = folder / load_program(Path(program), "PROGRAM").path.name
        if programs.setdefault(path, program) != program:
            raise SetupError(
                f"{programs[path]} and {program} have the same name.\nUse a folder for each."
            )
        if os.path.lexists(path) and not _settings_of(path):
            raise SetupError(f"{path}: it exists, and is not a stand-in.\nMove it away first.")
    if folder.exists() and not folder.is_dir():
        raise SetupError(f"{folder}: not a folder.\nGive the folder first, and then the programs.")
    log = folder.absolute() / stand_in.FAILURES
    common = {"name": place.server_name, "config": str(place.config.absolute())}
    common |= {"target": place.target, "log": str(log)}
    for path, program in programs.items():
        call = {"program": program, "others": [*programs.values()], "extras": extras}
        numbers = {"jobs": place.jobs, "idle": idle, "verbose": verbose}
        write_whole(path, os.fsencode(_script({**common, **call, **numbers})))
        path.chmod(path.stat().st_mode | (path.stat().st_mode & 0o444) >> 2)
    return list(programs)


def stop_servers(folder: Path) -> list[str]:
    """Wait until the targets are free. Return the calls that failed since the last stop."""
    found = map(_settings_of, folder.iterdir() if folder.is_dir() else ())
    if not (names := {settings["name"] for settings in found if settings}):
        raise SetupError(f"{folder}: no stand-ins are there.")
    for name in names:
        stand_in.ask(place := stand_in.place_of(name), {"stop": True})
        with suppress(FileNotFoundError), stand_in.Lock(place):
            pass  # the server may have been ending already
    failures = []
    for marker in folder.glob(f"{stand_in.UNFINISHED}*"):
        with suppress(FileNotFoundError):  # that call has just ended
            command, when = marker.read_text("utf-8").split("\0"), marker.stat().st_mtime
            marker.unlink()
            failures.append(stand_in.failure_line(command, _UNFINISHED, when))
    if (log := folder / stand_in.FAILURES).exists():
        failures += log.read_text(errors="replace").splitlines()
        log.unlink()
    return sorted(failures)


def _script(settings: dict[str, object]) -> str:
    first = f"#!{sys.executable} -IS"
    if len(os.fsencode(first)) > _LONGEST_FIRST_LINE or len(first.split()) > 2:
        first = f"#!/bin/sh\n'''exec' {shlex.quote(sys.executable)} -IS \"$0\" \"$@\"\n'''"
    return (
        f"{first}\n{_MARK}\nimport sys\n"
        f"sys.path.insert(0, {str(Path(stand_in.__file__).parent)!a})\n"
        "try:\n    from stand_in import main\nexcept ImportError:\n"
        '    print("ctrun has moved. Run `ctrun shim` again.", file=sys.stderr)\n'
        f"    sys.exit({stand_in.FAILED})\n"
        f"{_CALL}{settings!a})\n"
    )


def _settings_of(path: Path) -> dict[str, Any] | None:
    """Return a stand-in's settings, or None for any other file."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return None
    with path.open(errors="replace") as file:
        start = file.read(2**13)
        if not start.startswith("#!") or f"\n{_MARK}\n" not in start:
            return None
        call = (start + file.read()).rpartition(f"\n{_CALL}")[2].strip().removesuffix(")")
    try:
        return dict(ast.literal_eval(call))
    except (SyntaxError, ValueError, TypeError):
        return None
