"""Trying out the user's launcher, which stands between ctrun and the program's exit status."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from ctrun.targets.config_table import PROGRAM
from ctrun.targets.errors import SetupError
from ctrun.targets.job import DiskBudget, ExitStatus, Job, deadline_for
from ctrun.targets.program import Program, cannot_run, canonical_machine
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.launch_line import CannotJoin, launch_line
from ctrun.targets.shell.launcher_files import LauncherFiles

# A launcher may pass on an exit status and lose a signal, or the other way round.
_BAD_ENDINGS = {"exited with status 7": "exit 7", "crashed": "kill -ABRT $$"}
_WRONG_CALLS = (("--ctrun-probe", "no-such-folder/in", "no-such-folder/out"), ())
_DEADLINE = deadline_for(5)
_COMPARED_LINES = 10


def emulated_by(launcher: Sequence[str]) -> str | None:
    """Return the architecture, if the launcher is QEMU's emulator of Linux programs."""
    qemu = re.fullmatch(r"qemu-(\w+)(-static)?", PurePosixPath(launcher[0]).name)
    return canonical_machine(qemu[1]) if qemu else None


class Launcher:
    """The launcher on one lane, with the programs that it starts."""

    def __init__(
        self, lane: Lane, programs: Mapping[str, Program], machine: str, budget: DiskBudget
    ) -> None:
        self._lane, self._programs, self._budget = lane, programs, budget
        self._words = lane.settings.launcher
        self.is_trusted = bool(emulated_by(self._words))
        """QEMU passes on the status, and its own complaints are easy to recognise."""
        self._deadline = lane.settings.timeout or _DEADLINE
        # A simulator or a debug probe must not be given a shell script to load.
        loader = self._words[[*self._words, PROGRAM].index(PROGRAM) - 1]
        is_a_shell = bool(re.fullmatch(r"(.*/)?(ba|da|k|z)?sh", loader))
        is_native = all(_is_native(each, machine) for each in programs.values())
        self._may_run_scripts = is_a_shell or is_native

    def probe(self, table: str) -> list[str]:
        """Refuse a launcher that hides a failure. Return the checksums of the files it names."""
        paths = [self._lane.path_of(role) for role in self._programs]
        files = LauncherFiles(self._lane.shell, self._words, paths)
        if self.is_trusted or self._lane.settings.launcher_hides_status:
            if files.stamps and not self._run_script(""):  # only to see which files it writes
                self._run_program(next(iter(self._programs)), _WRONG_CALLS[0])
        elif evidence := self._hidden_failure():
            raise SetupError(
                f"the launcher {evidence}. So a crash could pass.\n"
                "Make the launcher exit with the program's status. If it cannot, set "
                f"{table}.launcher_hides_status = true, which every report then states."
            )
        return files.checksums()

    def starts_programs(self, job: Job, failure: ExitStatus) -> bool:
        """Tell whether the launcher works now, after a job that left no output."""
        if self._run_script(""):
            return True
        # A launcher that fails by itself says the same, whatever the program's arguments are.
        for arguments in _WRONG_CALLS:
            other = self._run_program(job.program, arguments)
            echoed = _words([*job.arguments, *arguments])
            different = last_words(failure) ^ last_words(other)
            if other.code == failure.code and different <= echoed:
                return False
        return True

    def _hidden_failure(self) -> str | None:
        # A script of ours is the better witness: a sound program may exit with 0 on a wrong call.
        for ending, script in _BAD_ENDINGS.items():
            if (exit_status := self._run_script(script)) is None:
                break
            if exit_status.code == 0:
                return f"hides the exit status: it exited with 0 after a test program {ending}"
        else:
            return None
        calls = ((role, arguments) for arguments in _WRONG_CALLS for role in self._programs)
        if any(self._run_program(*call).code != 0 for call in calls):
            return None
        names = " and ".join(program.path.name for program in self._programs.values())
        return (
            f"seems to hide the exit status: it exited with 0 when it ran {names} with wrong "
            "arguments, and with none"
        )

    def _run_script(self, script: str) -> ExitStatus | None:
        """Launch a shell script in the place of a program. None if the script did not start."""
        if not self._may_run_scripts:
            return None
        with self._lane.scratch_folder() as folder:
            shell, path = self._lane.shell, f"{folder}/ctrun-probe"
            try:
                command = launch_line(self._words, path, [])
            except CannotJoin:  # on the host, only this script is in the workdir
                return None
            shell.put(path, f"#!/bin/sh\n: >started\n{script}\n".encode())
            shell.call("chmod", "+x", path)
            exit_status = self._run(folder, command)
            return exit_status if shell.call("test", "-e", f"{folder}/started")[0] else None

    def _run_program(self, role: str, arguments: Sequence[str]) -> ExitStatus:
        with self._lane.scratch_folder() as folder:
            return self._run(folder, self._lane.command(role, arguments))

    def _run(self, folder: str, command: list[str]) -> ExitStatus:
        exit_status = self._lane.execute(folder, command, self._budget, self._deadline)
        self._lane.shell.log.step(f"a probe of the launcher {exit_status}")
        return exit_status


def last_lines(exit_status: ExitStatus) -> list[str]:
    lines = re.split(r"[\r\n\b]+", exit_status.log.decode(errors="replace"))
    return [line.strip() for line in lines if line.strip()][-_COMPARED_LINES:]


def last_words(exit_status: ExitStatus) -> frozenset[str]:
    return _words(last_lines(exit_status))


def _words(lines: Sequence[str]) -> frozenset[str]:
    """Leave out what has a digit or a slash, since a time or a path changes from call to call."""
    words = re.findall(r"[\w/.]+", " ".join(lines))
    return frozenset(word for word in words if not re.search(r"[\d/]", word))


def _is_native(program: Program, machine: str) -> bool:
    if program.machine:
        return not (program.is_windows or cannot_run(machine, program.machine))
    return bool(program.interpreter)
