"""A target that stays open between calls, and opens again if a program or the config changes."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.provision import Provisioner
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB, DiskBudget
from ctrun.targets.program import Program, load_program
from ctrun.targets.target import Target

DEFAULT_LIMIT_MIB = 1024
# The calls are not known in advance. This decides only how many lanes the target's disk allows.
_USUAL_CALL = DiskBudget(needed=0, file_limit=4 * MIB, worst=4 * MIB)


class Session:
    def __init__(self, config: Path, target: str) -> None:
        self._path, self._name = config, target
        self._config: tuple[object, Config] | None = None
        self._target: Target | None = None
        self._opened_with: object = None
        self._programs: dict[str, tuple[str, object]] = {}
        """The role and the stamp of each program that the target has, by its path."""
        self._reading, self._entering = threading.Lock(), threading.Lock()
        self._changed = threading.Condition()
        self._users = 0
        self._is_closed = False
        self.unnamed_outputs: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=16))
        """For each program, the last files that it wrote over, though no argument named them."""

    @property
    def limit(self) -> int:
        """The most bytes that one call may move each way."""
        return (self._read_config().target(self._name).file_limit_mib or DEFAULT_LIMIT_MIB) * MIB

    @contextmanager
    def target_for(
        self,
        program: str,
        others: Sequence[str],
        environment: Mapping[bytes, bytes],
        jobs: int | None,
    ) -> Iterator[tuple[Target, str]]:
        """Give an open target and the program's role. `others` are likely to be called later."""
        with self._entering:
            wanted = self._read_config(), jobs
            _, stamp = self._programs.get(program, ("", ()))
            is_current = wanted == self._opened_with and stamp == _stamp(program)
            if not (is_current and self._target and self._target.lanes):
                with self._changed:
                    self._changed.wait_for(lambda: not self._users)
                # A password or an agent's socket comes from the caller, not from an earlier one.
                for name in os.environb.keys() - environment.keys():
                    del os.environb[name]
                os.environb.update(environment)
                self._reopen(program, [*others, *self._programs], *wanted)
            assert self._target
            entered = self._target, self._programs[program][0]
            with self._changed:
                self._users += 1
        try:
            yield entered
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """Calls that still run end in a LabFault."""
        self._is_closed = True
        if target := self._target:
            target.close()

    def _read_config(self) -> Config:
        with self._reading:
            stamp = _stamp(self._path)
            if not (self._config and self._config[0] == stamp):
                self._config = stamp, Config(self._path, optional=self._name == "local")
            return self._config[1]

    def _reopen(
        self, program: str, others: Sequence[str], config: Config, jobs: int | None
    ) -> None:
        stamps = {path: _stamp(path) for path in (program, *others)}  # before they are read
        loaded = {program: load_program(Path(program), "PROGRAM")}
        for path in [*stamps][1:]:
            with suppress(SetupError):  # a call of that program will say what is wrong with it
                loaded[path] = load_program(Path(path), "PROGRAM")
        try:
            roles = self._open(loaded, config, jobs)
        except SetupError:
            if len(loaded) == 1:
                raise
            roles = self._open({program: loaded[program]}, config, jobs)
        self._programs = {path: (role, stamps[path]) for path, role in roles.items()}
        self._opened_with = config, jobs

    def _open(
        self, programs: Mapping[str, Program], config: Config, jobs: int | None
    ) -> dict[str, str]:
        self._opened_with = None
        if self._target:
            self._target.close()
        roles: dict[str, str] = {}
        for number, (path, program) in enumerate(programs.items()):
            name = program.path.name  # the agent passes it as argv[0]
            roles[path] = f"{name}-{number}" if name in roles.values() else name
        by_role = {roles[path]: program for path, program in programs.items()}
        with Provisioner(config, jobs) as provisioner:
            self._target = provisioner.place(self._name, config.target(self._name), by_role)
        if self._is_closed:
            raise LabFault(f"{self._name}: closed")
        self._target.open(_USUAL_CALL, jobs)
        return roles


def _stamp(path: Path | str) -> object:
    """Unlike the size and the time of change, a build cannot keep this as it was."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
