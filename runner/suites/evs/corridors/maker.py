"""`ctrun corridor`: the envelope of several reference builds (TS 26.444 B.1.2.2, B.2.2)."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ctrun.runner.compute import host_jobs, open_compute
from ctrun.runner.config import Config
from ctrun.runner.implementation import ROLES
from ctrun.runner.progress import Progress
from ctrun.runner.suites.evs.case import Case
from ctrun.runner.suites.evs.corridors.folder import corridor_to_replace, write_corridor
from ctrun.runner.suites.evs.corridors.manifest import Build, Manifest
from ctrun.runner.suites.evs.corridors.measures import Measurer
from ctrun.runner.suites.evs.corridors.outputs import BuildOutputs, GivenOutputs
from ctrun.runner.suites.evs.corridors.survey import Survey
from ctrun.runner.suites.evs.outputs_folder import OutputsFolder
from ctrun.runner.suites.evs.package import Package
from ctrun.runner.suites.evs.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.run import open_package
from ctrun.runner.suites.evs.selection import Selection
from ctrun.runner.text import count, tell
from ctrun.runner.workers import Workers
from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class Order:
    config: Config
    selection: Selection
    destination: Path
    jobs: int | None
    scheduler: str | None = None


class Maker:
    """Checks all that it can when it is made, since the builds may take a day."""

    def __init__(self, order: Order, package: Package, roles: Sequence[str] = ROLES) -> None:
        self._order = order
        self._package = package
        self.cases = order.selection.pick(package.cases, roles)
        if not self.cases:
            raise SetupError("--test mos matches no case: the MOS-LQO test has no corridor.")
        self._builds_replaced = self._check_destination()
        self._encoder_cases = [case for case in self.cases if case.role == "encoder"]
        open_compute(order.jobs, order.scheduler).close()
        with ExitStack() as stack:
            if decoder := self._open_decoder(stack):
                decoder.decode_reference(package.load(self._encoder_cases[0]))

    def make(
        self,
        builds: Sequence[tuple[Build, BuildOutputs]],
        declared: bool,
        store: Path | None = None,
    ) -> Manifest:
        """`declared`: the user has said that these are builds of the reference code."""
        readings = self._order.config.evs.readings
        survey = self._survey(builds, store)
        described = [survey.describe(build, readings) for build, _ in builds]
        manifest = Manifest(
            format=1,
            kind="evs-corridor",
            ctrun=version("ctrun"),
            snr_epsilon=readings.snr_epsilon,
            reference_code="declared" if declared else "unproven",
            builds=described,
            cases={case.id: survey.cases[case.id] for case in self.cases},
        )
        if dropped := self._builds_replaced - {build.name for build in described}:
            tell(f"The corridor that this replaces also had: {', '.join(sorted(dropped))}.")
        write_corridor(self._order.destination, manifest, survey.files)
        return manifest

    def _survey(self, builds: Sequence[tuple[Build, BuildOutputs]], store: Path | None) -> Survey:
        workers = Workers()
        with ExitStack() as stack, Progress() as progress:
            order, decoder = self._order, self._open_decoder(stack)
            compute = stack.enter_context(closing(open_compute(order.jobs, order.scheduler)))
            survey = Survey(builds, Measurer(order.config.evs.readings, decoder, store, compute))

            def add(case: Case) -> None:
                survey.add(self._package.load(case))
                progress.advance("corridor", case.seconds)

            progress.add("corridor", [case.seconds for case in self.cases])
            try:
                workers.start(add, self.cases, compute.width)
                workers.wait()
            finally:
                workers.stop(stack.close)
        return survey

    def _open_decoder(self, stack: ExitStack) -> ReferenceDecoder | None:
        config = self._order.config
        if not self._encoder_cases:
            return None
        if config.evs.reference_decoder is None:
            raise SetupError(
                f"{config.path}: the MLD corridor needs evs.reference_decoder.\n"
                "Set it, or make the SNR corridor alone with --test dec,jbm."
            )
        decoder = ReferenceDecoder(config.evs.reference_decoder, self._package)
        stack.callback(decoder.close)
        decoder.open(self._encoder_cases, host_jobs(self._order.jobs))
        return decoder

    def _check_destination(self) -> set[str]:
        """Returns the builds of the corridor that is there."""
        folder = self._order.destination
        if not (old := corridor_to_replace(folder)):
            return set()
        left_out = {case.id for case in self._package.cases} - {case.id for case in self.cases}
        if lost := left_out & old.cases.keys():
            raise SetupError(
                f"{folder}: it covers {count(len(lost), 'case')} that this selection would drop.\n"
                "Drop --test and -k, or pass --write with another folder."
            )
        return {build.name for build in old.builds}


def corridor_from_folders(order: Order, sources: Sequence[Path]) -> Manifest:
    paths = list(dict.fromkeys(source.resolve() for source in sources))
    distinct = len({path.name for path in paths}) == len(paths)
    with open_package(order.config) as package:
        builds = [
            (
                Build(name=path.name if distinct else str(path), source=str(path)),
                GivenOutputs(OutputsFolder(path, package.cases)),
            )
            for path in paths
        ]
        return Maker(order, package).make(builds, declared=True)
