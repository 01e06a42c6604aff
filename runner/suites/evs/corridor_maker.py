"""`ctrun corridor`: the envelope of several reference builds (TS 26.444 B.1.2.2, B.2.2)."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from ctrun.runner.config import Config
from ctrun.runner.files import write_whole
from ctrun.runner.progress import Progress
from ctrun.runner.suites.evs.case import Case, sha256
from ctrun.runner.suites.evs.corridor import (
    LIMITS,
    MANIFEST,
    Build,
    Corridor,
    CorridorCase,
    Manifest,
    limits_file,
)
from ctrun.runner.suites.evs.corridor_survey import Survey
from ctrun.runner.suites.evs.outputs_folder import OutputsFolder
from ctrun.runner.suites.evs.package import Package
from ctrun.runner.suites.evs.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.run import ROLES, host_jobs, open_package
from ctrun.runner.suites.evs.selection import Selection
from ctrun.runner.suites.evs.settings import Readings
from ctrun.runner.text import count
from ctrun.runner.workers import Workers
from ctrun.targets.errors import SetupError


def corridor_from_folders(
    config: Config,
    selection: Selection,
    sources: Sequence[Path],
    destination: Path,
    jobs: int | None,
) -> Manifest:
    paths = list(dict.fromkeys(source.resolve() for source in sources))
    distinct = len({path.name for path in paths}) == len(paths)
    builds = [(Build(name=p.name if distinct else str(p), source=str(p)), p) for p in paths]
    with open_package(config) as package:
        cases = selection.pick(package.cases, ROLES)
        if not cases:
            raise SetupError("--test mos matches no case: the MOS-LQO test has no corridor.")
        return make_corridor(config, package, cases, builds, destination, host_jobs(jobs))


def make_corridor(
    config: Config,
    package: Package,
    cases: Sequence[Case],
    builds: Sequence[tuple[Build, Path]],
    destination: Path,
    jobs: int,
) -> Manifest:
    check_destination(destination, package, cases)
    folders = {build.name: OutputsFolder(path, package.cases) for build, path in builds}
    workers, readings = Workers(), config.evs.readings
    with ExitStack() as stack, Progress() as progress:
        decoder = None
        if encoder_cases := [case for case in cases if case.role == "encoder"]:
            if config.evs.reference_decoder is None:
                raise SetupError(
                    f"{config.path}: the MLD corridor needs evs.reference_decoder.\n"
                    "Set it, or make the SNR corridor alone with --test dec,jbm."
                )
            decoder = ReferenceDecoder(config.evs.reference_decoder, package)
            stack.callback(decoder.close)
            decoder.open(encoder_cases, jobs)
        survey = Survey(package, folders, readings, decoder)

        def add(case: Case) -> None:
            survey.add(case)
            progress.advance("corridor", case.seconds)

        progress.add("corridor", [case.seconds for case in cases])
        try:
            workers.start(add, cases, jobs)
            workers.wait()
        finally:
            workers.stop(stack.close)
    limits = {case.id: survey.limits[case.id] for case in cases}
    return _write(
        destination,
        [survey.describe(build) for build, _ in builds],
        limits,
        survey.decoded,
        readings,
    )


def check_destination(folder: Path, package: Package, cases: Sequence[Case]) -> None:
    try:
        contents = {path.name for path in folder.iterdir()} if folder.exists() else set()
        covered = Corridor(folder).manifest.cases if contents - {LIMITS} else {}
    except (OSError, SetupError):
        raise SetupError(
            f"{folder}: this is not a corridor that ctrun can replace.\n"
            "Pass --write with a new or empty folder."
        ) from None
    left_out = {case.id for case in package.cases} - {case.id for case in cases}
    if lost := left_out & covered.keys():
        raise SetupError(
            f"{folder}: it covers {count(len(lost), 'case')} that this selection would drop.\n"
            "Drop --test and -k, or pass --write with another folder."
        )


def _write(
    folder: Path,
    builds: list[Build],
    limits: Mapping[str, tuple[str, bytes]],
    decoded: Mapping[str, str],
    readings: Readings,
) -> Manifest:
    """Files are named by their hash and the manifest goes last, so an old corridor stays whole."""
    cases = {}
    for case_id, (vector_sha256, content) in limits.items():
        cases[case_id] = CorridorCase(
            vector_sha256=vector_sha256,
            limits_sha256=sha256(content),
            decoded_sha256=decoded.get(case_id),
        )
        write_whole(folder / limits_file(cases[case_id].limits_sha256), content)
    manifest = Manifest(
        format=1,
        kind="evs-corridor",
        ctrun=version("ctrun"),
        snr_epsilon=readings.snr_epsilon,
        builds=builds,
        cases=cases,
    )
    write_whole(folder / MANIFEST, manifest.as_json(indent=1))
    current = {folder / limits_file(case.limits_sha256) for case in cases.values()}
    for stale in set(folder.glob(limits_file("[0-9a-f]" * 64))) - current:
        stale.unlink()
    return manifest
