"""What the contract tests need: a machine to open targets on, and a second way to look at it."""

import secrets
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import pytest

from ctrun.targets.job import DiskBudget, Job
from ctrun.targets.program import load_program
from ctrun.targets.registry import find_kind, make_target
from ctrun.targets.target import Target

IUT = Path(__file__).with_name("iut.c")
T = TypeVar("T")


class Bench:
    """One machine, with a work folder for one test. `sh` runs a script there without ctrun."""

    def __init__(
        self,
        table: Mapping[str, Any],
        sh: Callable[[str], str],
        host_folder: Path,
        workdir: str | None,
        exclusive: bool = False,
    ) -> None:
        self.table, self.sh, self.host_folder = dict(table), sh, host_folder
        self.workdir, self.exclusive = workdir, exclusive
        self.targets: list[Target] = []
        self.nap = f"sleep 9{secrets.randbelow(10**6):06}"
        """A command that hangs, and that no other test runs."""

    def open(self, program: Path | str, budget: DiskBudget | None = None, **keys: Any) -> Target:
        """Open a target for a file, or for the body of a script. `keys` are more settings."""
        if self.targets and self.exclusive:
            self.targets[-1].close()
        if isinstance(program, str):
            script, program = program, self.host_folder / f"iut{len(self.targets)}"
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o755)
        table = {**self.table, "workdir": self.workdir, **keys}
        settings = find_kind(table["kind"]).settings.model_validate(table)
        target = make_target("bench", settings, {"iut": load_program(program, "the.setting")})
        self.targets.append(target)
        target.open(budget or DiskBudget.of([1000], [1000], None))
        return target

    def napping(self) -> bool:
        return self.nap in self.sh("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '")

    def files(self) -> list[str]:
        return self.sh(f"find '{self.workdir}' -mindepth 1 2>/dev/null").splitlines()

    def close(self) -> None:
        for target in self.targets:
            target.close()


class Contract:
    """The settings of the tests. A subclass sets them, or replaces the fixtures."""

    table: ClassVar[Mapping[str, Any]]
    """The `[targets.NAME]` table."""
    shell: ClassVar[Sequence[str]] = ()
    """A command that starts `sh` on the machine without ctrun. Some tests look through it."""
    workdir = "/tmp"
    """A folder on the machine. Each test makes its work folder in it."""
    exclusive = False
    """Whether only one target can be open at a time, as on a serial line."""

    @pytest.fixture
    def bench(self, tmp_path: Path) -> Iterator[Bench]:
        workdir = f"{self.workdir}/work {secrets.token_hex(4)}"
        with closing(Bench(self.table, self._sh, tmp_path, workdir, self.exclusive)) as bench:
            yield bench
        if self.shell:
            self._sh(f"rm -rf '{workdir}'")

    def _sh(self, script: str) -> str:
        if not self.shell:
            pytest.skip(f"set {type(self).__name__}.shell, so that the test can see the machine")
        # A shell that cannot start prints nothing, and that must not look like a clean machine.
        script = f"echo ready\n{script}\n"
        printed = subprocess.run(self.shell, input=script, stdout=subprocess.PIPE, text=True).stdout
        if not printed.startswith("ready\n"):
            pytest.fail(f"{self.shell} does not start a shell")
        return printed.removeprefix("ready\n")


def job(
    *arguments: str,
    inputs: Mapping[str, bytes] | None = None,
    outputs: Sequence[str] = ("out",),
    size: int = 10,
    deadline: float = 60,
    **more: Any,
) -> Job:
    return Job("iut", arguments, inputs or {}, dict.fromkeys(outputs, size), deadline, **more)


def eventually(condition: Callable[[], T], seconds: float = 30) -> T:
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.05)
    return result
