"""The checks before a lane's first job. A wrong set-up must never look like a bad IUT."""

import re
from collections.abc import Iterable, Sequence

from ctrun.targets.errors import SetupError
from ctrun.targets.identity import Identity
from ctrun.targets.job import MIB
from ctrun.targets.program import Program, cannot_run, canonical_machine
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell.launch_line import launch_line
from ctrun.targets.shell.launcher import emulated_by
from ctrun.targets.shell.launcher_files import checksum
from ctrun.targets.shell.shell import Shell, command_line

_LOADER_COMPLAINT = re.compile(
    r".*(not found|cannot open shared|Could not open|Error (load|reloc)).*"
)


class Preflight:
    def __init__(self, name: str, settings: TargetSettings, shell: Shell) -> None:
        self._table = f"targets.{name}"
        self._settings = settings
        self._shell = shell
        self._workdir = settings.workdir or "the temporary folder"

    def identify(self) -> Identity:
        if missing := self._shell.ask("missing_tools")[1].split():
            raise SetupError(
                f"the target has no {', '.join(missing)}.\nInstall busybox or coreutils there."
            )
        said = self._shell.ask("uname -m; uname -sr; uname -n; nproc || getconf _NPROCESSORS_ONLN")
        machine, system, hostname, processors = f"{said[1]}\n\n\n".split("\n", 3)
        count = re.search(r"^[1-9]\d*$", processors, re.MULTILINE)
        return Identity(
            canonical_machine(machine),
            system,
            hostname,
            int(count[0]) if count else 1,
            self._check_launcher(),
        )

    def enter_folder(self, dead_tokens: Iterable[str]) -> str:
        workdir = re.sub(r"^~(?=/|$)", ".", self._settings.workdir or "")  # a login starts at home
        entered, said = self._shell.call("enter", workdir, " ".join(dead_tokens))
        if not entered:
            raise self._bad_workdir(f"cannot work in {self._workdir}: {said}")
        return self._shell.ask('printf %s "$folder"')[1]

    def check_room(self, needed: int) -> int | None:
        """Check the disk space. Return the free bytes, if the file system reports them."""
        columns = re.search(r"\s[1-9]\d*\s+\d+\s+(\d+)\s+\d+%", self._shell.ask("df -Pk .")[1])
        free = int(columns[1]) * 1024 if columns else None
        if free is None and self._shell.call("has_room", needed, disk_bytes=needed)[0]:
            return None
        if free is None or free < needed:
            amount = "too little" if free is None else f"{free / MIB:.1f} MiB"
            raise SetupError(
                f"{self._workdir} has {amount} free, but the programs and the largest case "
                f"need {needed / MIB:.1f} MiB.\nChange {self._table}.{self._settings.room_key}."
            )
        return free

    def check_execution(self) -> None:
        self._shell.put("probe", b":\n")  # no #! line, since an older Android has no /bin/sh
        if not self._shell.run("can_execute ./probe && rm probe")[0]:
            raise self._bad_workdir(f"programs cannot run in {self._workdir} (is it noexec?)")

    def check_architecture(
        self, program: Program, identity: Identity, launcher: Sequence[str]
    ) -> None:
        name, machine, runner = program.path.name, identity.machine, "the target"
        if launcher:
            if not (emulated := emulated_by(launcher)):
                return  # only the user knows what a simulator runs
            machine, runner = emulated, "the launcher"
        if program.machine and cannot_run(machine, program.machine):
            raise SetupError(
                f"{name} is an {program.machine} program, but {runner} is {machine}.\n"
                f"Set {program.setting} to an {machine} build."
            )
        if identity.system.startswith("Linux") and not (program.machine or program.interpreter):
            raise SetupError(
                f"{name} is neither a Linux program nor a script that starts with #!, "
                "nor a Windows program.\n"
                f"Check {program.setting}, or set {self._table}.launcher to what runs it."
            )

    def check_loadable(self, program: Program, path: str, launcher: Sequence[str]) -> None:
        """Ask the loader, without running the program, whether it would start."""
        if not program.interpreter or (launcher and not emulated_by(launcher)):
            return
        name, interpreter = program.path.name, program.interpreter
        if interpreter.endswith("\r"):
            raise SetupError(f"{name} has Windows line endings.\nSave it with Unix ones (LF).")
        advice = "Link it statically, or install" if program.machine else "Install"
        if launcher:
            query = [
                "env",
                "QEMU_SET_ENV=LD_TRACE_LOADED_OBJECTS=1",
                *launch_line(launcher, path, []),
            ]
        elif self._shell.call("runnable", interpreter)[0]:
            query = [interpreter, "--list", path]
        else:
            raise SetupError(f"{name} needs {interpreter}, which the target lacks.\n{advice} that.")
        if program.machine and (lack := _LOADER_COMPLAINT.search(self._shell.call(*query)[1])):
            raise SetupError(f"{name} cannot start: {lack[0].strip()}.\n{advice} what it needs.")

    def _check_launcher(self) -> str | None:
        if not (launcher := self._settings.launcher):
            return None
        found, path = self._shell.ask(command_line("command", "-v", launcher[0]))
        if not found:
            raise SetupError(
                f"the launcher {launcher[0]} is not on the target.\n"
                f"Install it, or change {self._table}.launcher."
            )
        return checksum(self._shell, path) if "/" in path else None

    def _bad_workdir(self, problem: str) -> SetupError:
        return SetupError(f"{problem}.\nSet {self._table}.workdir to another folder.")
