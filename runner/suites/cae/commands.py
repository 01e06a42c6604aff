"""From an AIM's command in the manifest to a job."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ctrun.runner.execution.audit import program_record
from ctrun.runner.execution.exit_status import exit_problem
from ctrun.runner.files.hashes import file_sha256
from ctrun.runner.results.record import ProgramRecord
from ctrun.runner.suites.cae.formats.files import OUTPUT_FOLDER, files_in
from ctrun.runner.suites.cae.spec.aims import Aim
from ctrun.runner.suites.cae.spec.manifest import AimSettings, Dataset
from ctrun.targets.errors import LabFault, SetupError, nearest
from ctrun.targets.job import MIB, Job, OutputDir, deadline_for
from ctrun.targets.program import Program, load_program
from ctrun.targets.target import Target

_INPUT_FOLDER = "in"
_CONVENTION = "convention.json"
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_NOT_FOUND = 3
_CHECKSUMS = f"""program=$(command -v "$1") || exit {_NOT_FOUND}
for word in "$program" "$@"; do
  case $word in /*) [ -f "$word" ] || continue ;; *) continue ;; esac
  printf '%s\\0' "$word" >>names
  sha256sum <"$word" || cksum <"$word"
done >sums"""
_SHA256 = re.compile(r"[0-9a-f]{64}")
_VALUES = {"ees": "language", "eae": "convention"}


@dataclass(frozen=True)
class TargetFiles:
    """The target's own files that a command names."""

    paths: Sequence[str] = ()
    checksums: str = ""
    """One line for each path."""


@dataclass(frozen=True)
class AimCommand:
    aim: Aim
    settings: AimSettings
    program: Program
    arguments: list[str]
    files: Mapping[str, Path]
    is_the_targets: bool
    """Whether the first argument is the program, which the target has already."""

    def files_on(self, target: Target) -> TargetFiles:
        """Hash the target's own files that the command names, so that --resume sees them change."""
        if not self.is_the_targets:
            return TargetFiles()
        words = ["sh", "-c", _CHECKSUMS, "sh", *self.arguments]
        outcome = target.run(Job(self.aim.short_id, words, {}, {"sums": 1, "names": 1}, 600))
        if outcome.exit_status.code == _NOT_FOUND:
            raise SetupError(
                f"{target.name} has no {self.arguments[0]}.\nCheck {self.program.setting}."
            )
        if problem := exit_problem(outcome.exit_status):
            raise LabFault(f"{target.name}: the search for {self.arguments[0]} {problem}")
        names, sums = (
            outcome.outputs.get(name, b"").decode(errors="replace") for name in ("names", "sums")
        )
        return TargetFiles(names.split("\0")[:-1], sums)

    @cached_property
    def file_hashes(self) -> dict[str, str]:
        return {name: file_sha256(path) for name, path in self.files.items()}

    def programs(self, on_target: TargetFiles | None) -> dict[str, ProgramRecord]:
        """Describe the AIM's own files. ctrun's script that starts them is not one of those."""
        aim, theirs = self.aim.short_id, on_target or TargetFiles()
        # A target without sha256sum gives only a CRC, which identifies nothing.
        found = {
            path: (path, digest[0])
            for path, line in zip(theirs.paths, theirs.checksums.splitlines(), strict=False)
            if (digest := _SHA256.match(line))
        }
        found |= {name: (str(self.files[name]), each) for name, each in self.file_hashes.items()}
        own = {} if self.is_the_targets else {aim: program_record(self.program)}
        return own | {
            f"{aim} {name}": ProgramRecord(path=path, sha256=digest, compilers=[])
            for name, (path, digest) in found.items()
        }

    def job(
        self,
        given: Mapping[str, Path],
        made: Mapping[str, Path],
        dataset: Dataset,
        seconds: float,
        expected_bytes: int,
        destination: Path,
    ) -> Job:
        """Make the job. `given` has the dataset's inputs, and `made` earlier AIMs' outputs."""
        aim, files = self.aim, dict(self.files)
        values = dict.fromkeys(aim.inputs, "")  # a job is also made early, only to be measured
        values |= {port: f"{OUTPUT_FOLDER}/{aim.file_of(port)}" for port in aim.outputs}
        values |= {"language": dataset.language or "", "convention": _CONVENTION}
        # They keep their places among each other, so that a URI in one still finds another.
        root = os.path.commonpath([path.parent for path in map(_plain, given.values())])
        folders = []
        for port in aim.inputs.keys() & {*given, *made}:
            source = made.get(port) or given[port]
            inner = f"made/{source.name}" if port in made else _plain(source).relative_to(root)
            values[port] = f"{_INPUT_FOLDER}/{inner}"
            files |= _by_name(source, values[port])
            folders += [values[port]] * source.is_dir()
        folders += [values[port] for port, kind in aim.outputs.items() if kind.is_folder]
        spare = self.settings.output_mib * MIB + sum(file.stat().st_size for file in files.values())
        return Job(
            aim.short_id,
            [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in self.arguments],
            {_CONVENTION: _convention(dataset)} if aim.use_case == "eae" else {},
            {},
            self.settings.timeout or deadline_for(seconds),
            files=files,
            folders=folders,
            output_dir=OutputDir(OUTPUT_FOLDER, destination, expected_bytes, spare),
        )


def command_for(
    aim: Aim,
    settings: AimSettings,
    target: str,
    ports: Iterable[str],
    manifest: Path,
    table: str,
    passer: Path,
) -> AimCommand:
    """Check an AIM's command. `ports` are its inputs. `passer` comes from `write_passer`."""
    words, place = settings.command_on.get(target, settings.command), f"{manifest}: {table}"
    known = [*ports, *aim.outputs, *filter(None, [_VALUES.get(aim.use_case)])]
    used = {name for word in words for name in _PLACEHOLDER.findall(word)}
    for name in used - {*known}:
        raise SetupError(f"{place}.command: there is no port {{{name}}}. {nearest(name, known)}")
    for port in (port for port in aim.outputs if port not in used):
        raise SetupError(f"{place}.command needs {{{port}}}, to tell the AIM where to write that.")
    files: dict[str, Path] = {}
    for path in settings.files:
        if not path.exists() or path.name in (_INPUT_FOLDER, OUTPUT_FOLDER, _CONVENTION, ".."):
            problem = "has a name that ctrun uses" if path.exists() else "is missing"
            raise SetupError(f"{place}.files: {path} {problem}.")
        files |= _by_name(path, path.name)
    setting = f"{table}.command in {manifest.name}"
    if "/" in words[0] and not words[0].startswith("/"):
        program = load_program((manifest.parent / words[0]).absolute(), setting)
        return AimCommand(aim, settings, program, words[1:], files, False)
    return AimCommand(aim, settings, load_program(passer, setting), words, files, True)


def write_passer(folder: Path) -> Path:
    """Write a script that runs its arguments. It starts commands that the target already has."""
    path = folder / "run-aim"
    path.write_text('#!/bin/sh\nexec "$@"\n')
    path.chmod(0o755)
    return path


def _by_name(source: Path, name: str) -> dict[str, Path]:
    return {str(name / file.relative_to(source)): file for file in files_in(source)}


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _convention(dataset: Dataset) -> bytes:
    assert dataset.block_size
    convention = {
        "SamplingRate": dataset.sampling_rate,
        "BlockSize": dataset.block_size,
        "Hop": dataset.block_size // 2,
        "LeadingZeros": dataset.block_size // 2,
        "Window": "sin(pi * n / BlockSize)",
        "Transform": "rfft, unscaled",
        "Order": dataset.order,
    }
    return json.dumps(convention, indent=1).encode()
