"""Building a source tree for a row, with the cache and a record of how it was built."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path, PurePosixPath

from ctrun.images.build_cache import BuildCache, Built, KeptTree
from ctrun.images.compiler_calls import read_calls, with_recording
from ctrun.images.matrix import Row
from ctrun.images.outside_files import build_text, named_variables, outside_paths
from ctrun.images.places import SCRIPTS, Container, Place
from ctrun.images.provenance import Provenance
from ctrun.images.source import SourceArchive
from ctrun.targets.errors import CannotBuild, CtrunError, SetupError
from ctrun.targets.job import Outcome
from ctrun.targets.program import Program, canonical_machine, is_linux_machine, load_program

_TREE = "../bin/tree.tar"  # beside the source tree, in a folder that the build script made
_MOST_CALLS = 50
_ERROR_LINES = 12
_ERROR = re.compile(r"\berror\b *[:#]|undefined reference|\*\*\*|not found", re.IGNORECASE)


@dataclass(frozen=True)
class Builder:
    place_of: Callable[[Row], Place]
    source: SourceArchive
    command: str
    programs: Mapping[str, PurePosixPath]
    """For each role, the path in the source tree that the command makes."""
    programs_table: str
    """The table of the config that names them."""
    notify: Callable[[str], None]
    keep_objects: bool = False
    """Whether a new build also keeps its tree, so that `ctrun bisect` need not build it again."""

    def cached(self, row: Row) -> Built | None:
        return self._cache(self.place_of(row)).load()

    def build(self, row: Row) -> Built:
        try:
            place = self.place_of(row)
            cache = self._cache(place)
            return cache.load() or self._build(place, cache)
        except CtrunError as error:
            raise type(error)(f"{row.name}: {error}") from None

    def build_with_objects(self, row: Row) -> tuple[Built, KeptTree]:
        keeping = replace(self, keep_objects=True)
        built, cache = keeping.build(row), self._cache(self.place_of(row))
        if not (tree := cache.load_tree()):
            cache.forget()
            built, tree = keeping.build(row), cache.load_tree()
        if not tree:
            raise SetupError(f"{row.name}: the build's objects were not kept. Is the disk full?")
        return built, tree

    def _cache(self, place: Place) -> BuildCache:
        scripts = [SCRIPTS.joinpath(name).read_text() for name in ("build.sh", "cc.sh")]
        settings = place.row.settings.model_dump(exclude={"target"})
        programs = {role: str(path) for role, path in self.programs.items()}
        basis = [place.row.name, settings, place.toolchain_id, self._tar_sha256, self.command]
        names = {role: path.name for role, path in self.programs.items()}
        variables = [named_variables(self._build_text)] if place.row.on_host else []
        return BuildCache([*basis, programs, scripts, *variables], names)

    @cached_property
    def _build_text(self) -> str:
        return build_text(self.source.tar, self.command)

    @cached_property
    def _tar_sha256(self) -> str:
        return sha256(self.source.tar).hexdigest()

    def _build(self, place: Place, cache: BuildCache) -> Built:
        row = place.row
        self.notify(f"{row.name}: building {self.source.path}")
        outcome = self._run(place)
        log = outcome.outputs.get("log", b"")
        log_file = cache.keep_log(log)
        if problem := self._problem(outcome):
            stopped = outcome.exit_status.code is None or outcome.exit_status.limit_hit
            kind = SetupError if stopped or "calls" not in outcome.outputs else CannotBuild
            raise kind("\n".join([problem, *excerpt(log), f"The whole log is {log_file}."]))
        calls = _calls(outcome)
        if b"\nsource\n" not in b"\n" + outcome.outputs.get("calls", b""):
            raise SetupError(
                "the build never called the row's compiler on a source file.\n"
                "Make it call cc, gcc or $CC, by name and not by path."
            )
        paths, noted = cache.keep_programs(outcome.outputs), outcome.outputs.get("commands", b"")
        programs = {role: _verified(row, path) for role, path in paths.items()}
        if row.on_host:
            words = [*row.settings.compiler, *row.settings.flags, *row.settings.link_flags]
            tar, folder = self.source.tar, place.source_folder
            cache.depend_on(outside_paths(read_calls(noted), words, tar, self._build_text, folder))
        cache.keep_tree(KeptTree(outcome.outputs["tree"], noted) if self.keep_objects else None)
        machine = row.settings.machine or next((p.machine for p in programs.values()), None)
        in_image = isinstance(place, Container)
        return cache.finish(
            Provenance(
                row=row.name,
                origin=row.origin,
                stands_in_for=row.stands_in_for,
                machine=canonical_machine(machine or "unknown"),
                compiler=_version_line(row, outcome),
                compile_flags=calls["compile"],
                link_flags=calls["link"],
                overridden_flags=calls["dropped"],
                image=place.toolchains.image_name(row) if isinstance(place, Container) else None,
                image_id=place.toolchain_id if in_image else None,
                source_sha256=self.source.sha256,
                command=self.command,
                programs={role: program.sha256 for role, program in programs.items()},
            )
        )

    def _run(self, place: Place) -> Outcome:
        if not (self.keep_objects or place.row.on_host):
            return place.run(self.source.tar, self.command, self.programs)
        command = with_recording(self.command, _TREE if self.keep_objects else None)
        wanted = {**self.programs, "tree": PurePosixPath(_TREE)}
        return place.run(self.source.tar, command, wanted, record=True)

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
                return f"{command} did not make {path}. Check {self.programs_table}.{role}."
        return None


def excerpt(log: bytes) -> list[str]:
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


def _verified(row: Row, path: Path) -> Program:
    program = load_program(path, "implementation.build")
    if row.settings.machine is None:
        return program
    wanted = canonical_machine(row.settings.machine)
    # A DSP's compiler may write a format that ctrun cannot read.
    if program.machine != wanted and (program.machine or is_linux_machine(wanted)):
        found = f"an {program.machine} program" if program.machine else "not an ELF program"
        raise SetupError(
            f"the build's {path.name} is {found}, but the row is {wanted}.\n"
            "Check the row's machine and compiler, and that the build calls cc, gcc or $CC."
        )
    return program
