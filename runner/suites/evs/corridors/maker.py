"""`ctrun corridor`: the envelope of several reference builds (TS 26.444 B.1.2.2, B.2.2)."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.execution.compute.choice import open_compute
from ctrun.runner.execution.compute.local import host_jobs
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.annex_b.verdict import has_all_decoder_cases
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.corridors.folder import corridor_to_replace, write_corridor
from ctrun.runner.suites.evs.corridors.manifest import Build, CorridorManifest
from ctrun.runner.suites.evs.corridors.measures import Measurer
from ctrun.runner.suites.evs.corridors.outputs import BuildOutputs, given_output
from ctrun.runner.suites.evs.corridors.survey import Survey
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.package import Package, open_package
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.outputs_folder import OutputsFolder
from ctrun.targets.errors import SetupError
from ctrun.targets.settings import ROLES


@dataclass(frozen=True)
class CorridorRequest:
    config: Config
    selection: Selection
    destination: Path
    jobs: int | None
    scheduler: str | None = None


class CorridorMaker:
    """Makes a corridor. The constructor checks the set-up first, since builds may take a day."""

    def __init__(
        self, request: CorridorRequest, package: Package, roles: Sequence[str] = ROLES
    ) -> None:
        self.request = request
        self.package = package
        self.cases = request.selection.pick(package.cases, roles)
        if not self.cases:
            raise SetupError("--test mos matches no case: the MOS-LQO test has no corridor.")
        old = corridor_to_replace(request.destination)
        check_nothing_is_dropped(request.destination, old, package, (c.id for c in self.cases))
        self._old = old
        self._encoder_cases = [case for case in self.cases if case.role == "encoder"]
        open_compute(request.jobs, request.scheduler).close()
        check_cases(package, self.cases, host_jobs(request.jobs))
        with ExitStack() as stack:
            if decoder := self._open_decoder(stack):
                decoder.verify()

    def make(
        self,
        builds: Sequence[tuple[Build, BuildOutputs]],
        declared: bool,
        store: Path | None = None,
    ) -> CorridorManifest:
        """Write the corridor. `declared` means that the user named the source as reference code."""
        readings = evs_settings(self.request.config).readings
        survey = self._survey(builds, store)
        all_cases = has_all_decoder_cases(self.package, survey.cases)
        described = [survey.describe(build, readings, all_cases) for build, _ in builds]
        manifest = CorridorManifest(
            format=1,
            kind="evs-corridor",
            ctrun=version("ctrun"),
            snr_epsilon=readings.snr_epsilon,
            reference_code="declared" if declared else "unproven",
            builds=described,
            cases={case.id: survey.cases[case.id] for case in self.cases},
        )
        write_corridor(self.request.destination, self._old, manifest, survey.files)
        return manifest

    def _survey(self, builds: Sequence[tuple[Build, BuildOutputs]], store: Path | None) -> Survey:
        with ExitStack() as stack:
            request, decoder = self.request, self._open_decoder(stack)
            compute = stack.enter_context(closing(open_compute(request.jobs, request.scheduler)))
            readings = evs_settings(request.config).readings
            survey = Survey(builds, Measurer(readings, decoder, store, compute))

            def add(case: EvsCase) -> None:
                survey.add(self.package.load(case))

            for_each_case("corridor", add, self.cases, compute.width, stack.close)
        return survey

    def _open_decoder(self, stack: ExitStack) -> ReferenceDecoder | None:
        config = self.request.config
        if not self._encoder_cases:
            return None
        if evs_settings(config).reference_decoder is None:
            raise SetupError(
                f"{config.path}: the MLD corridor needs evs.reference_decoder.\n"
                "Set it, or make the SNR corridor alone with --test dec,jbm."
            )
        decoder = ReferenceDecoder(config, self.package, self._encoder_cases, self.request.jobs)
        stack.callback(decoder.close)
        return decoder


def check_nothing_is_dropped(
    folder: Path, old: CorridorManifest | None, package: Package, covered: Iterable[str]
) -> None:
    """Refuse to replace `old` with a corridor that covers fewer cases of the package."""
    left_out = {case.id for case in package.cases} - set(covered)
    if old and (lost := left_out & old.cases.keys()):
        raise SetupError(
            f"{folder}: it covers {count(len(lost), 'case')} that this command would drop.\n"
            "Cover them too (no --test or -k, and both metrics of an import), or pass --write "
            "with another folder."
        )


def corridor_from_folders(request: CorridorRequest, sources: Sequence[Path]) -> CorridorManifest:
    paths = list(dict.fromkeys(source.resolve() for source in sources))
    distinct = len({path.name for path in paths}) == len(paths)
    with open_package(request.config) as package:
        builds = [
            (
                Build(name=path.name if distinct else str(path), source=str(path)),
                partial(given_output, OutputsFolder(path, package.cases)),
            )
            for path in paths
        ]
        return CorridorMaker(request, package).make(builds, declared=True)
