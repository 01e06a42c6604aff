"""Building a source tree for a row: one job in the sandbox, with the row's image."""

import re
import shlex
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from pathlib import Path, PurePosixPath

from ctrun.images.build_cache import BuildCache, Built
from ctrun.images.matrix import Row
from ctrun.images.provenance import Provenance
from ctrun.images.source import SourceArchive
from ctrun.images.toolchains import Toolchains
from ctrun.targets.errors import CtrunError, SetupError
from ctrun.targets.job import MIB, DiskBudget, Job, Outcome
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.program import (
    MAX_PROGRAM_BYTES,
    canonical_machine,
    is_linux_machine,
    load_program,
)
from ctrun.targets.registry import make_target

_SCRIPTS = files("ctrun.images")
_PROCESSES = 16384
_MOST_CALLS = 50
_ERROR_LINES = 12
_ERROR = re.compile(r"\berror\b *[:#]|undefined reference|\*\*\*|not found", re.IGNORECASE)


@dataclass(frozen=True)
class Builder:
    toolchains: Toolchains
    source: SourceArchive
    command: str
    programs: Mapping[str, PurePosixPath]
    """For each role, the path in the source tree that the command makes."""
    jobs: int | None

    def cached(self, row: Row) -> Built | None:
        if not self.toolchains.is_ready(row):
            return None
        return self._cache(row, self.toolchains.provide(row)).load()

    def build(self, row: Row) -> Built:
        try:
            image_id = self.toolchains.provide(row)
            cache = self._cache(row, image_id)
            return cache.load() or self._build(row, image_id, cache)
        except CtrunError as error:
            raise type(error)(f"{row.name}: {error}") from None

    def _cache(self, row: Row, image_id: str) -> BuildCache:
        scripts = [_SCRIPTS.joinpath(name).read_text() for name in ("build.sh", "cc.sh")]
        settings = row.settings.model_dump(exclude={"target"})
        programs = {role: str(path) for role, path in self.programs.items()}
        basis = [row.name, settings, image_id, self._tar_sha256, self.command, programs, scripts]
        return BuildCache(basis, {role: path.name for role, path in self.programs.items()})

    @cached_property
    def _tar_sha256(self) -> str:
        return sha256(self.source.tar).hexdigest()

    def _build(self, row: Row, image_id: str, cache: BuildCache) -> Built:
        self.toolchains.notify(f"{row.name}: building {self.source.path}")
        outcome = self._run(row, image_id)
        log = outcome.outputs.get("log", b"")
        log_file = cache.keep_log(log)
        if problem := self._problem(outcome):
            raise SetupError("\n".join([problem, *_excerpt(log), f"The whole log is {log_file}."]))
        calls = _calls(outcome)
        if b"\nsource\n" not in b"\n" + outcome.outputs.get("calls", b""):
            raise SetupError(
                "the build never called the row's compiler on a source file.\n"
                "Make it call cc, gcc or $CC, by name and not by path."
            )
        paths = cache.keep_programs(outcome.outputs)
        return cache.finish(
            Provenance(
                row=row.name,
                origin=row.origin,
                stands_in_for=row.stands_in_for,
                machine=canonical_machine(row.settings.machine),
                compiler=_version_line(row, outcome),
                compile_flags=calls["compile"],
                link_flags=calls["link"],
                overridden_flags=calls["dropped"],
                image=self.toolchains.image_name(row),
                image_id=image_id,
                source_sha256=self.source.sha256,
                command=self.command,
                programs={role: _verified_hash(row, path) for role, path in paths.items()},
            )
        )

    def _run(self, row: Row, image_id: str) -> Outcome:
        limits = self.toolchains.settings
        settings = DockerSettings(
            image=image_id,
            network=row.settings.network,
            memory_mib=limits.memory_mib,
            processes=_PROCESSES,
            file_limit_mib=MAX_PROGRAM_BYTES // MIB,
            slots=1,
        )
        script = load_program(Path(str(_SCRIPTS.joinpath("build.sh"))), "ctrun's installation")
        with closing(make_target("build", settings, {"build": script})) as target:
            try:
                identity = target.open(DiskBudget.of([len(self.source.tar)] * 2, [], None))
            except SetupError as error:
                named = str(error).replace("targets.build.memory_mib", "images.memory_mib")
                raise SetupError(named.replace("targets.build", f"rows.{row.name}")) from None
            inputs = {
                "source.tar": self.source.tar,
                "cc.sh": _SCRIPTS.joinpath("cc.sh").read_bytes(),
                "row.sh": self._variables(row, self.jobs or identity.processors).encode(),
            }
            arguments = [word for pair in self.programs.items() for word in map(str, pair)]
            outputs = dict.fromkeys(["log", "version", "calls", *self.programs], 0)
            return target.run(Job("build", arguments, inputs, outputs, limits.timeout))

    def _variables(self, row: Row, jobs: int) -> str:
        compiler, *prefix = row.settings.compiler
        variables = {
            "compiler": compiler,
            "prefix": shlex.join(prefix),
            "flags": shlex.join(row.settings.flags),
            "link_flags": shlex.join(row.settings.link_flags),
            "version_flag": row.settings.version_flag,
            "binutils": row.settings.binutils,
            "command": self.command,
            "jobs": str(jobs),
        }
        return "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())

    def _problem(self, outcome: Outcome) -> str | None:
        exit_status, command = outcome.exit_status, f"`{self.command}`"
        if exit_status.limit_hit:
            return f"{command} {exit_status.limit_hit}. See images.memory_mib."
        if exit_status.code is None:
            return f"{command} was stopped after {exit_status.seconds:.0f} s. See images.timeout."
        if exit_status.code:
            return f"{command} failed with status {exit_status.code}:"
        for role, path in self.programs.items():
            if not outcome.outputs.get(role):
                return f"{command} did not make {path}. Check implementation.{role}."
        return None


def _excerpt(log: bytes) -> list[str]:
    """Quote the log from its first error. In a parallel build, many warnings follow that error."""
    lines = log.decode(errors="replace").expandtabs().splitlines()
    errors = (number for number, line in enumerate(lines) if _ERROR.search(line))
    first = next(errors, max(0, len(lines) - _ERROR_LINES))
    return [f"| {line[:300]}" for line in lines[first : first + _ERROR_LINES]]


def _calls(outcome: Outcome) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {"compile": set(), "link": set(), "dropped": set()}
    for line in outcome.outputs.get("calls", b"").decode(errors="replace").splitlines():
        match line.split("\t"):
            case ["compile" | "link" as step, words, dropped]:
                found[step].add(" ".join(words.split())[:2000])
                found["dropped"].update(word[:200] for word in dropped.split())
    return {step: sorted(entries)[:_MOST_CALLS] for step, entries in found.items()}


def _version_line(row: Row, outcome: Outcome) -> str:
    text = outcome.outputs.get("version", b"").decode(errors="replace").strip()
    line = text.partition("\n")[0][:300]
    if not re.search(row.version, line):
        raise SetupError(
            f"the image's compiler is not this row's. It says: {line}\n"
            "Give it a row of its own, under another name."
        )
    return line


def _verified_hash(row: Row, path: Path) -> str:
    program = load_program(path, "implementation.build")
    wanted = canonical_machine(row.settings.machine)
    # A DSP's compiler may write a format that ctrun cannot read.
    if program.machine != wanted and (program.machine or is_linux_machine(wanted)):
        found = f"an {program.machine} program" if program.machine else "not an ELF program"
        raise SetupError(
            f"the build's {path.name} is {found}, but the row is {wanted}.\n"
            "Check the row's machine and compiler, and that the build calls cc, gcc or $CC."
        )
    return program.sha256
