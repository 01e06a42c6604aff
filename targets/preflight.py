"""What is checked before a lane takes a job, so that a wrong set-up never looks like a bad IUT."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB
from ctrun.targets.program import Program, cannot_run, canonical_machine
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell import Shell


@dataclass(frozen=True)
class Identity:
    machine: str
    system: str
    hostname: str
    processors: int


class Preflight:
    def __init__(self, name: str, settings: TargetSettings, shell: Shell) -> None:
        self._table = f"targets.{name}"
        self._settings = settings
        self._shell = shell
        self._workdir = settings.workdir or "the temporary folder"

    def identify(self) -> Identity:
        if missing := self._shell.run("missing_tools")[1].split():
            raise SetupError(
                f"the target has no {', '.join(missing)}.\nInstall busybox or coreutils there."
            )
        machine, system, hostname, processors = (
            self._shell.run(query)[1]
            for query in ("uname -m", "uname -sr", "uname -n", "nproc || getconf _NPROCESSORS_ONLN")
        )
        count = re.search(r"^[1-9]\d*$", processors, re.MULTILINE)
        return Identity(canonical_machine(machine), system, hostname, int(count[0]) if count else 1)

    def enter_folder(self, dead_tokens: Iterable[str]) -> str:
        entered, said = self._shell.call(
            "enter", self._settings.workdir or "", " ".join(dead_tokens)
        )
        if not entered:
            raise self._bad_workdir(f"cannot work in {self._workdir}: {said}")
        return self._shell.run('printf %s "$folder"')[1]

    def check_room(self, needed: int) -> int | None:
        """Return the free bytes, where the file system tells."""
        columns = re.search(r"\s[1-9]\d*\s+\d+\s+(\d+)\s+\d+%", self._shell.run("df -Pk .")[1])
        free = int(columns[1]) * 1024 if columns else None
        if free is None and self._shell.call("has_room", needed, moving=needed)[0]:
            return None
        if free is None or free < needed:
            amount = "too little" if free is None else f"{free / MIB:.1f} MiB"
            raise self._bad_workdir(
                f"{self._workdir} has {amount} free, but the programs and the largest case "
                f"need {needed / MIB:.1f} MiB"
            )
        return free

    def check_execution(self) -> None:
        self._shell.put("probe", b"#!/bin/sh\n")
        if not self._shell.run("can_execute ./probe && rm probe")[0]:
            raise self._bad_workdir(f"programs cannot run in {self._workdir} (is it noexec?)")

    def check_launcher(self) -> None:
        launcher = self._settings.launcher
        if launcher and not self._shell.call("command", "-v", launcher[0])[0]:
            raise SetupError(
                f"the launcher {launcher[0]} is not on the target.\n"
                f"Install it, or change {self._table}.launcher."
            )

    def check_architecture(self, program: Program, identity: Identity) -> None:
        name, machine, runner = program.path.name, identity.machine, "the target"
        if launcher := self._settings.launcher:
            qemu = re.fullmatch(r"qemu-(\w+)(-static)?", PurePosixPath(launcher[0]).name)
            if not qemu:
                return  # only the user knows what a simulator runs
            machine, runner = canonical_machine(qemu[1]), "the launcher"
        if program.machine and cannot_run(machine, program.machine):
            raise SetupError(
                f"{name} is an {program.machine} program, but {runner} is {machine}.\n"
                f"Set {program.setting} to an {machine} build."
            )
        if identity.system.startswith("Linux") and not (program.machine or program.interpreter):
            raise SetupError(
                f"{name} is neither a Linux program nor a script that starts with #!.\n"
                f"Check {program.setting}, or set {self._table}.launcher to what runs it."
            )

    def check_loadable(self, program: Program, path: str) -> None:
        """Ask the loader, without running the program, whether it would start."""
        if self._settings.launcher or not program.interpreter:
            return
        name, interpreter = program.path.name, program.interpreter
        if interpreter.endswith("\r"):
            raise SetupError(f"{name} has Windows line endings.\nSave it with Unix ones (LF).")
        advice = "Link it statically, or install" if program.machine else "Install"
        if not self._shell.call("test", "-x", interpreter)[0]:
            raise SetupError(f"{name} needs {interpreter}, which the target lacks.\n{advice} that.")
        if program.machine:
            listing = self._shell.call(interpreter, "--list", path)[1]
            if lack := re.search(r".*(not found|cannot open shared|Error (load|reloc)).*", listing):
                raise SetupError(
                    f"{name} cannot start: {lack[0].strip()}.\n{advice} what it needs."
                )

    def _bad_workdir(self, problem: str) -> SetupError:
        return SetupError(f"{problem}.\nSet {self._table}.workdir to another folder.")
