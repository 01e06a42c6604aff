"""Doing to the host's files what the program did to their copies. The target is not trusted."""

import os
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from os.path import dirname, isdir, isfile, islink, join, lexists, normpath, realpath

from ctrun.runner.exec.mirror import STREAMS, Mirror, is_within, location
from ctrun.targets.call import Effects
from ctrun.targets.errors import LabFault, SetupError

_NOTHING = "No file was changed."


class Delivery:
    """Making one checks everything, and changes nothing."""

    def __init__(self, effects: Effects, mirror: Mirror) -> None:
        self._effects, self._mirror = effects, mirror
        self.remarks: list[str] = []
        self.unnamed: set[str] = set()
        """Files that the program wrote without having seen them, although they exist here."""
        self._contents: dict[str, bytes] = {}
        self._executables: set[str] = set()
        for path in (*effects.files, *effects.folders, *effects.removed, *effects.others):
            if path != "/" + normpath(path).lstrip("/") or "\0" in path:
                raise LabFault(f"the target gave a path that makes no sense: {path[:200]!r}")
        self._removals = set(self._plan_removals())
        for path in effects.others:
            self._leave_out(path, "it is not a readable file")
        for path in sorted(effects.files.keys() - STREAMS):
            self._plan_file(path)
        self._folders = sorted(filter(mirror.may_write, map(realpath, effects.folders)))
        for folder in self._folders:
            self._existing_folder(folder)

    def carry_out(self, umask: int) -> None:
        """Write every file under another name first, so that a full disk changes nothing."""
        staged: dict[str, str] = {}
        try:
            for path in self._contents:
                name = f".ctrun-{secrets.token_hex(8)}.partial"
                staged[path] = join(self._existing_folder(dirname(path)), name)
                self._stage(path, staged[path], umask)
            for path in sorted(self._removals, reverse=True):
                _remove(path)
            for folder in (*self._folders, *map(dirname, staged)):
                _make_folder(folder, umask)
            for path in list(staged):
                os.replace(staged[path], path)
                del staged[path]
        finally:
            for partial in staged.values():
                with suppress(FileNotFoundError):
                    os.unlink(partial)

    def _plan_removals(self) -> Iterable[str]:
        mirror = self._mirror
        removed = set(self._effects.removed) & (mirror.files.keys() | mirror.folders)
        # The target had a folder in the place of a link to it. Only the link may go.
        links = list(filter(islink, removed))
        for path in removed - set(STREAMS):
            if any(is_within(dirname(path), link) for link in links):
                continue
            if mirror.aliases.get(path):
                raise SetupError(
                    f"{path}: the program removed it, but the arguments name it by two paths. "
                    f"{_NOTHING}"
                )
            if mirror.may_write(location(path)):
                yield location(path)
            elif not isdir(path):
                self._leave_out(path, "it is outside the current folder and the named paths")

    def _plan_file(self, path: str) -> None:
        mirror, content = self._mirror, self._effects.files[path]
        for real in map(realpath, (path, *mirror.aliases.get(path, ()))):
            if not mirror.may_write(real):
                self._leave_out(path, "it is outside the current folder and the named paths")
                continue
            if lexists(real) and real not in self._removals:
                if not (isfile(real) and os.access(real, os.W_OK)):
                    raise SetupError(f"{real}: not a file that may be written. {_NOTHING}")
                if path not in mirror.files and os.path.getsize(real):
                    self.unnamed.add(path)
            if self._contents.setdefault(real, content) != content:
                raise SetupError(f"{real}: the program wrote it by two paths. {_NOTHING}")
            if path in self._effects.executables:
                self._executables.add(real)
            self._existing_folder(dirname(real))

    def _leave_out(self, path: str, reason: str) -> None:
        if lexists(path):  # the old file would look like the program's
            raise SetupError(
                f"{path}: the program changed it, but it cannot come back, because {reason}. "
                f"{_NOTHING}"
            )
        self.remarks.append(f"{path} did not come back, because {reason}.")

    def _existing_folder(self, path: str) -> str:
        """Return the nearest folder on the way up that exists, and will stay."""
        while not isdir(path) or path in self._removals:
            if lexists(path) and path not in self._removals:
                raise SetupError(f"{path}: the program made a folder in its place. {_NOTHING}")
            path = dirname(path)
        return path

    def _stage(self, path: str, partial: str, umask: int) -> None:
        mode = (0o777 if path in self._executables else 0o666) & ~umask
        if isfile(path):
            mode = stat.S_IMODE(os.stat(path).st_mode) & 0o777
        try:
            with open(partial, "xb") as file:
                os.fchmod(file.fileno(), mode)
                file.write(self._contents[path])
        except OSError as error:
            raise LabFault(f"{path}: {error.strerror}. {_NOTHING}") from None


def _remove(path: str) -> None:
    if islink(path) or isfile(path):
        os.unlink(path)
    elif isdir(path) and not os.listdir(path):  # here it may hold files that were never sent
        os.rmdir(path)


def _make_folder(path: str, umask: int) -> None:
    if not isdir(path):
        _make_folder(dirname(path), umask)
        with suppress(FileExistsError):  # a parallel call may have made it
            os.mkdir(path)
            os.chmod(path, 0o777 & ~umask)
