"""`ctrun corridor --import-snr`, `--import-mld`: a corridor from files that the user names."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Literal

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.execution.compute.local import host_jobs
from ctrun.runner.execution.progress import Progress
from ctrun.runner.files.archive import open_archive
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.files.links import ANY_LINKS
from ctrun.runner.suites.evs.config.settings import MLD_HEADROOM_SONE, evs_settings
from ctrun.runner.suites.evs.corridors.folder import (
    Corridor,
    corridor_to_replace,
    limits_file,
    write_corridor,
)
from ctrun.runner.suites.evs.corridors.imports.limit_checks import (
    MLD,
    SNR,
    Metric,
    as_limits,
    matching_conventions,
)
from ctrun.runner.suites.evs.corridors.imports.limit_files import (
    TYPES,
    BadLimits,
    binary_values,
    text_values,
)
from ctrun.runner.suites.evs.corridors.imports.patterns import (
    PLACEHOLDER,
    find_files,
    split_pattern,
)
from ctrun.runner.suites.evs.corridors.maker import CorridorRequest, check_nothing_is_dropped
from ctrun.runner.suites.evs.corridors.manifest import CorridorCase, CorridorManifest, Imported
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector, role_of
from ctrun.runner.suites.evs.package.package import Package, open_package
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.job import MIB

MAX_LIMITS_BYTES = 16 * MIB
_HEADROOM_TWICE = (
    f"No imported MLD is below {MLD_HEADROOM_SONE} sone. If the files already hold the headroom "
    "of B.2.2, it counts twice, and the encoder test is too easy."
)


@dataclass(frozen=True)
class ImportRequest:
    snr: str | None
    mld: str | None
    file_type: str
    column: str | None

    def __post_init__(self) -> None:
        if self.file_type not in TYPES:
            raise SetupError(f"--import-type {self.file_type}: {nearest(self.file_type, TYPES)}")
        if self.column is not None and self.file_type != "text":
            raise SetupError("--import-column is for text. A binary file has one column.")
        if self.column is not None and re.fullmatch(r"-\d+|0*|\d{5,}", self.column):
            raise SetupError("--import-column takes a title, or a number that counts from 1.")
        for metric, pattern in self.patterns.items():
            if not PLACEHOLDER.search(pattern):
                raise SetupError(
                    f"{metric.option} {pattern}: a pattern needs {{name}} or {{stem}}, "
                    "as in 'corridor/{stem}.txt'."
                )

    @property
    def patterns(self) -> dict[Metric, str]:
        given = {SNR: self.snr, MLD: self.mld}
        return {metric: pattern for metric, pattern in given.items() if pattern is not None}


def import_corridor(request: CorridorRequest, imports: ImportRequest) -> CorridorManifest:
    """Import limits. If only one metric is given, an earlier import of the other is kept."""
    epsilon = evs_settings(request.config).readings.snr_epsilon
    old = corridor_to_replace(request.destination)
    with open_package(request.config) as package:
        cases = _pick(request, package, imports)
        importer = _Importer(package, imports)
        if old and old.imported:
            importer.keep_the_other_metric(Corridor(request.destination))
            epsilon = epsilon if imports.snr else old.snr_epsilon
        covered = [*importer.cases, *(case.id for case in cases)]
        check_nothing_is_dropped(request.destination, old, package, covered)
        check_cases(package, cases, host_jobs(request.jobs))
        for metric, pattern in imports.patterns.items():
            importer.read(metric, pattern, [case for case in cases if case.role == metric.role])
    manifest = CorridorManifest(
        format=1,
        kind="evs-corridor",
        ctrun=version("ctrun"),
        snr_epsilon=epsilon,
        reference_code="declared",
        builds=[],
        imported=importer.sources,
        cases=importer.cases,
    )
    write_corridor(request.destination, old, manifest, importer.files)
    return manifest


def _pick(request: CorridorRequest, package: Package, imports: ImportRequest) -> list[EvsCase]:
    roles = {metric.role for metric in imports.patterns}
    selected = request.selection.pick(package.cases, ("decoder", "encoder"))
    cases = [case for case in selected if case.role in roles]
    for metric in imports.patterns:
        if not any(case.role == metric.role for case in cases):
            raise SetupError(f"{metric.option}: no {metric.role} case is selected.")
    return cases


@dataclass
class _Importer:
    package: Package
    imports: ImportRequest
    cases: dict[str, CorridorCase] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    sources: dict[Literal["SNR", "MLD"], Imported] = field(default_factory=dict)

    def keep_the_other_metric(self, old: Corridor) -> None:
        for metric in {SNR, MLD} - self.imports.patterns.keys():
            if source := (old.manifest.imported or {}).get(metric.name):
                self.sources[metric.name] = source
            for case_id, case in old.manifest.cases.items():
                if role_of(case_id) == metric.role:
                    self.cases[case_id] = case
                    self.files[limits_file(case)] = old.stored_limits(case_id)

    def read(self, metric: Metric, pattern: str, cases: Sequence[EvsCase]) -> None:
        place, inner = split_pattern(pattern)
        hashes, lowest = [], metric.highest
        examples: dict[frozenset[str], str] = {}
        with (
            closing(open_archive(place, ANY_LINKS)) as archive,
            Progress(only_if_slow=True) as progress,
        ):
            members = find_files(metric, archive, inner, cases)
            progress.add(metric.name, [case.seconds for case in cases])
            for case in cases:
                vector, member = self.package.load(case), members[case.id]
                lengths = metric.lengths(vector)
                try:
                    if member.size > MAX_LIMITS_BYTES:
                        raise BadLimits(f"it may be at most {MAX_LIMITS_BYTES // MIB} MiB.")
                    values = self._values(content := archive.read(member))
                    found = matching_conventions(
                        metric, case.id, lengths, len(values), self.imports.file_type
                    )
                    self._add(vector, as_limits(metric, vector, values, max(lengths.values())))
                except BadLimits as problem:
                    raise SetupError(f"{archive.place(member.path)}: {problem}") from None
                examples.setdefault(frozenset(found), archive.place(member.path))
                hashes.append((member.path, sha256(content)))
                lowest = min(lowest, values.min(initial=lowest))
                progress.advance(metric.name, case.seconds)
        self.sources[metric.name] = Imported(
            pattern=str(place.absolute() / inner),
            type=self.imports.file_type,
            column=self.imports.column,
            files=len(hashes),
            sha256=fingerprint(hashes),
            convention=_shared_convention(list(lengths), examples),
            warnings=[_HEADROOM_TWICE] if metric is MLD and lowest >= MLD_HEADROOM_SONE else None,
        )

    def _values(self, content: bytes) -> PerFrame:
        if self.imports.file_type == "text":
            return text_values(content, self.imports.column)
        return binary_values(content, self.imports.file_type)

    def _add(self, vector: EvsVector, limits: PerFrame) -> None:
        content = limits.astype("<f8").tobytes()
        case = CorridorCase(vector_sha256=vector.sha256, limits_sha256=sha256(content))
        self.cases[vector.case.id], self.files[limits_file(case)] = case, content


def _shared_convention(conventions: Sequence[str], examples: Mapping[frozenset[str], str]) -> str:
    """Find the frame convention that fits all files.

    `examples` maps each set of matching conventions to one file that has this set.
    """
    for convention in conventions:
        if all(convention in fitting for fitting in examples):
            return convention
    longer, shorter = (examples[frozenset([convention])] for convention in conventions)
    raise SetupError(
        f"{shorter}: it has no value for its last frame, but {longer} has one.\n"
        "All files must count frames in one way. Check both for a value too few or too many."
    )
