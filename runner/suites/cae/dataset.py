"""The manifest and its dataset, checked before anything runs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from ctrun.runner.config.toml_tables import read_toml, validate
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.extras import require
from ctrun.runner.files.hashes import file_sha256, fingerprint
from ctrun.runner.files.links import refuse_broken_link
from ctrun.runner.suites.cae.formats.checklist import CheckFailed, Checklist
from ctrun.runner.suites.cae.formats.files import files_in
from ctrun.runner.suites.cae.formats.kinds import PortFormat
from ctrun.runner.suites.cae.formats.wav import Wav
from ctrun.runner.suites.cae.judges.catalogue import find_test
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun
from ctrun.runner.suites.cae.spec.manifest import Manifest, Record
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.job import MIB

MAX_MANIFEST_BYTES = 16 * MIB
_LEAST_SECONDS = 10


@dataclass(frozen=True)
class RecordCase:
    id: str
    record: Record
    seconds: float

    def sha256(self) -> str:
        record = self.record
        ports = [
            {port: hashes_in(path) for port, path in each.items()}
            for each in (record.inputs, record.expected, record.control)
        ]
        return fingerprint(ports, record.model_dump(exclude={"inputs", "expected", "control"}))


def hashes_in(path: Path) -> dict[str, str]:
    return {str(file.relative_to(path.parent)): file_sha256(file) for file in files_in(path)}


def read_manifest(path: Path) -> tuple[Manifest, AimTest]:
    manifest = validate(path, Manifest, read_toml(path, MAX_MANIFEST_BYTES))
    test = find_test(manifest.test, str(path))
    require_extras(test)
    partners = [aim.short_id for aim in test.chain if aim is not test.aim]
    for table in ("partners", "own_partners"):
        for name in getattr(manifest, table).keys() - partners:
            advice = nearest(name, partners) if partners else "It runs alone."
            raise SetupError(f"{path}: {table}: this test has no partner {name}. {advice}")
    names: set[str] = set()
    for record in manifest.records:
        if record.id.casefold() in names:
            raise SetupError(f"{path}: two records have the id {record.id}.")
        names.add(record.id.casefold())
        for key in test.needs:
            table, *inner = key.split(".")
            if (
                reduce(getattr, inner, record if table == "record" else getattr(manifest, table))
                is None
            ):
                place = f"record {record.id}: {inner[0]}" if table == "record" else key
                raise SetupError(f"{path}: {place} is missing, and {test.aim.id} needs it.")
    return manifest, test


def require_extras(test: AimTest) -> None:
    if any(kind.needs_video_extra for kind in (*test.inputs.values(), *test.aim.outputs.values())):
        for module in ("av", "PIL"):
            require(module, "video", test.aim.id)


def checked_case(record: Record, manifest: Manifest, test: AimTest, path: Path) -> RecordCase:
    place, seen = f"{path}: record {record.id}", Checklist()
    inputs = fed_ports(test, manifest)
    _check_ports(f"{place}: inputs", record.inputs, test.inputs, inputs)
    wanted = {} if test.expected_is_optional else test.expected
    _check_ports(f"{place}: expected", record.expected, test.expected, wanted)
    _check_ports(f"{place}: control", record.control, test.controls, ())
    sides = (
        (record.inputs, test.inputs),
        (record.expected, test.expected),
        (record.control, test.controls),
    )
    with seen.check("dataset"):
        for given, kinds in sides:
            for port, file in given.items():
                kinds[port].inspect(file, seen)
        if test.check_record:
            run = RecordRun(record, {}, manifest.dataset, manifest.readings, Compute(1))
            test.check_record(run, seen)
    seconds = max(_seconds_of(record.inputs.values()), _LEAST_SECONDS)
    return RecordCase(f"{test.aim.id}/{record.id}", record, seconds)


def fed_ports(test: AimTest, manifest: Manifest) -> dict[str, PortFormat]:
    withheld = (
        test.aim.id == "eae.noise-cancellation" and not manifest.readings.eae.denoiser_gets_shd
    )
    return {port: kind for port, kind in test.inputs.items() if not (withheld and port == "shd")}


def check_hidden(records: Sequence[Record], aim_files: Iterable[Path], path: Path) -> None:
    """Refuse an expected file that the AIM could read, unless it is also named as an input."""
    secrets = (
        path for each in records for path in (*each.expected.values(), *each.control.values())
    )
    hidden = {file.resolve() for secret in secrets for file in files_in(secret)}
    folders = (each for record in records for each in record.inputs.values() if each.is_dir())
    for file in (file for each in (*aim_files, *folders) for file in files_in(each)):
        if file.resolve() in hidden:
            raise SetupError(f"{path}: {file} is an expected output, and the AIM would get it.")


def _check_ports(
    place: str, given: Mapping[str, Path], known: Mapping[str, PortFormat], needed: Iterable[str]
) -> None:
    for port, file in given.items():
        if port not in known:
            advice = nearest(port, known) if known else "This test takes none."
            raise SetupError(f"{place}: there is no port {port}. {advice}")
        _check_links(file)
        if not file.exists():
            raise SetupError(f"{place}: {port}: {file} is missing.")
    for port in needed:
        if port not in given:
            raise SetupError(f"{place}: {port} is missing.")


def _check_links(path: Path) -> None:
    """Refuse the links that `files_in` would leave out of a record."""
    refuse_broken_link(path)
    for inner in path.rglob("*"):
        refuse_broken_link(inner)
        if inner.is_symlink() and inner.is_dir():
            raise SetupError(f"{inner}: a link to a folder.\nLink each of its files instead.")


def _seconds_of(inputs: Iterable[Path]) -> float:
    """The length of the audio. Without audio, each MiB counts as one second."""
    audio, size = 0.0, 0
    for file in (file for path in inputs for file in files_in(path)):
        size += file.stat().st_size
        with suppress(CheckFailed):
            audio += Wav(file).seconds
    return audio or size / MIB
