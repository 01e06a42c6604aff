"""The files that a launcher names, such as the script in `sh sim.sh`. Results rest on them."""

import re
from collections.abc import Sequence
from hashlib import sha256

from ctrun.targets.job import MIB
from ctrun.targets.shell.launch_line import launch_line
from ctrun.targets.shell.shell import Shell, command_line

_PATH_START = r"(?:~|\$HOME)?/"


class LauncherFiles:
    """Make it before the launcher is probed, so that it sees which files the launcher writes."""

    def __init__(self, shell: Shell, launcher: Sequence[str], programs: Sequence[str]) -> None:
        self._shell = shell
        names = _possible_names(launcher[1:])
        for program in programs:  # a file beside it, as in --map={program}.map
            filled = _possible_names(launch_line(launcher, program, [])[1:])
            names += (name for name in filled if name.startswith(program) and name != program)
        found = (shell.ask(command_line("find_file", name)) for name in names)
        paths = dict.fromkeys(path for is_file, path in found if is_file)
        self.stamps = {path: self._stamp(path) for path in paths}

    def checksums(self) -> list[str]:
        """Leave out a file that has changed since, such as a log. It is no input."""
        inputs = (path for path, stamp in self.stamps.items() if self._stamp(path) == stamp)
        return [checksum(self._shell, path) for path in inputs]

    def _stamp(self, path: str) -> str:
        has_stat, stamp = self._shell.ask(command_line("stat", "-L", "-c", "%s %y", path))
        return stamp if has_stat else checksum(self._shell, path)


def checksum(shell: Shell, path: str) -> str:
    size = shell.ask(command_line("size_of", path))[1]
    summed, said = shell.ask(command_line("checksum", path), int(size) if size.isdecimal() else 0)
    if summed:
        return said.split()[0]
    # The target has no tool for it, and its link may be slow.
    return sha256(size.encode() + (shell.get(path, MIB) or b"")).hexdigest()


def _possible_names(words: Sequence[str]) -> list[str]:
    """List the commands and paths in the words. A word may be an option, or a shell's script."""
    names = []
    for word in words:
        quoted = [inside for _, inside in re.findall(r"""(["'])(.*?)\1""", word)]
        for part in (word, *quoted, *re.split(r"""[\s;&|<>()"']+""", word)):
            names += re.findall(r"^\w[\w.+-]*$", part)
            # As in --config=/a, -T/a, LD_PRELOAD=/a:/b and -device loader,file=/a,addr=0
            for path in re.findall(rf"{_PATH_START}.*", part):
                names += [path, *re.findall(rf"{_PATH_START}[^,:=]*", path)]
    return list(dict.fromkeys(names))
