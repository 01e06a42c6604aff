"""Where a row's compiler runs: in a container of the row's image, or on the host."""

import fcntl
import os
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ctrun.images.matrix import Row
from ctrun.images.settings import ImagesSettings
from ctrun.targets.errors import SetupError
from ctrun.targets.files import cache_home, write_whole
from ctrun.targets.job import MIB, DiskBudget, Job, Outcome
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.kinds.local.settings import LocalSettings
from ctrun.targets.program import MAX_PROGRAM_BYTES, load_program
from ctrun.targets.registry import make_target
from ctrun.targets.settings import TargetSettings

if TYPE_CHECKING:  # a row on the host never loads the Docker SDK
    from ctrun.images.toolchains import Toolchains

SCRIPTS = files("ctrun.images")
_FILE_LIMIT_MIB = MAX_PROGRAM_BYTES // MIB
_PROCESSES = 16384
_VERSION_SECONDS = 60
# Make and the compilers read these, so they are part of what a build on the host depends on.
_BUILD_VARIABLES = (
    *("CFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH"),
    *("COMPILER_PATH", "GCC_EXEC_PREFIX"),
)


@dataclass(frozen=True)
class Place(ABC):
    row: Row
    limits: ImagesSettings
    jobs: int | None

    @property
    @abstractmethod
    def toolchain_id(self) -> str:
        """A text that changes when the toolchain does."""

    @property
    @abstractmethod
    def source_folder(self) -> PurePosixPath:
        """Where the source tree is while it is built."""

    @abstractmethod
    def _script(self) -> AbstractContextManager[tuple[Path, TargetSettings]]:
        """Give the build script, and the settings of the target that runs it."""

    def run(
        self, tar: bytes, command: str, wanted: Mapping[str, PurePosixPath], record: bool = False
    ) -> Outcome:
        """Run `command` in a source tree. The outputs have the `wanted` files under their keys.

        With `record`, they also have each call of the compiler ("commands").
        """
        with self._script() as (path, settings):
            script = load_program(path, "ctrun's installation")
            with closing(make_target("build", settings, {"build": script})) as target:
                try:
                    identity = target.open(DiskBudget.of([len(tar)] * 2, [], None))
                except SetupError as error:
                    named = str(error).replace("targets.build.memory_mib", "images.memory_mib")
                    row = f"rows.{self.row.name}"
                    raise SetupError(named.replace("targets.build", row)) from None
                variables = self._variables(command, self.jobs or identity.processors)
                hook = SCRIPTS.joinpath("record.sh").read_bytes() if record else b""
                inputs = {
                    "source.tar": tar,
                    "cc.sh": SCRIPTS.joinpath("cc.sh").read_bytes(),
                    "row.sh": os.fsencode(variables) + hook,
                }
                arguments = [word for pair in wanted.items() for word in map(str, pair)]
                outputs = dict.fromkeys(["log", "version", "calls", "commands", *wanted], 0)
                return target.run(Job("build", arguments, inputs, outputs, self.limits.timeout))

    def _variables(self, command: str, jobs: int) -> str:
        settings = self.row.settings
        compiler, *prefix = settings.compiler
        variables = {
            "compiler": compiler,
            "prefix": shlex.join(prefix),
            "flags": shlex.join(settings.flags),
            "link_flags": shlex.join(settings.link_flags),
            "version_flag": settings.version_flag,
            "binutils": settings.binutils,
            "command": command,
            "jobs": str(jobs),
        }
        return "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())


@dataclass(frozen=True)
class Container(Place):
    toolchains: "Toolchains"

    @cached_property
    def toolchain_id(self) -> str:
        return self.toolchains.provide(self.row)

    @property
    def source_folder(self) -> PurePosixPath:
        return PurePosixPath("/tmp/source")

    @contextmanager
    def _script(self) -> Iterator[tuple[Path, TargetSettings]]:
        yield (
            Path(str(SCRIPTS.joinpath("build.sh"))),
            DockerSettings(
                image=self.toolchain_id,
                network=self.row.settings.network,
                memory_mib=self.limits.memory_mib,
                processes=_PROCESSES,
                file_limit_mib=_FILE_LIMIT_MIB,
                slots=1,
            ),
        )


@dataclass(frozen=True)
class Host(Place):
    """Every build has the same folder, so that equal sources give equal programs."""

    @cached_property
    def toolchain_id(self) -> str:
        name, settings = self.row.name, self.row.settings
        if not (path := host_compiler(self.row)):
            raise SetupError(
                f"this machine has no compiler {settings.compiler[0]}.\n"
                f"Check rows.{name}.compiler, or set rows.{name}.image to an image that has it."
            )
        # The file may be a wrapper that stays the same when the compiler is upgraded.
        command = [path, *settings.compiler[1:], settings.version_flag]
        try:
            said = subprocess.run(
                command, input=b"", capture_output=True, timeout=_VERSION_SECONDS, check=False
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SetupError(f"{path} does not run: {error}.") from None
        status, environment = Path(path).stat(), [*map(os.environ.get, _BUILD_VARIABLES)]
        return repr([path, status.st_size, status.st_mtime_ns, said.stdout, environment])

    @property
    def source_folder(self) -> PurePosixPath:
        return PurePosixPath(cache_home().resolve(), "building", "source")

    @contextmanager
    def _script(self) -> Iterator[tuple[Path, TargetSettings]]:
        folder = Path(self.source_folder.parent)
        # Released build caches are found by the text of build.sh, so that file keeps its /tmp.
        text = SCRIPTS.joinpath("build.sh").read_text()
        text = text.replace('"/tmp/', '"$top/').replace("/tmp/", '"$top"/')
        start = f"#!/bin/sh\ntop={shlex.quote(str(folder))}\nunset MAKEFLAGS MFLAGS MAKELEVEL\n"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():  # an earlier build was killed
                shutil.rmtree(folder)
            try:
                write_whole(script := folder / "build.sh", os.fsencode(start + text))
                script.chmod(0o755)
                yield script, LocalSettings(file_limit_mib=_FILE_LIMIT_MIB, slots=1)
            finally:
                shutil.rmtree(folder)


def host_compiler(row: Row) -> str | None:
    return shutil.which(row.settings.compiler[0])
