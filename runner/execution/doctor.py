"""`ctrun doctor`: the lab's own checks, and then each suite's."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.suite import Checks, Remarks, Setup, open_suite
from ctrun.targets.errors import CtrunError
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.plugins import SUITES, installed


@dataclass(frozen=True)
class Remark:
    topic: str
    state: str
    text: str
    exit_code: int = 0


def doctor(
    path: Path, suites: Sequence[str], targets: Sequence[str], jobs: int | None
) -> Iterator[Remark]:
    """Check the named suites. The default is those with a table in the config."""
    chosen = [*map(open_suite, suites or Config(path).suites)]
    # With no table at all, each suite that needs one says what is missing.
    chosen = chosen or [s for s in map(open_suite, sorted(installed(SUITES).names)) if s.settings]
    config, *_ = configs = [suite.load_config(path) for suite in chosen]
    targets = targets or _usual_targets(config)
    config.target_names(targets)  # it refuses an unknown name
    found = f"{path}, for {config.implementation.name}" if path.exists() else "none is needed"
    yield Remark("config", "ok", found)
    yield from _run_checks({"Docker engine": partial(_check_engine, config, targets)}, "")
    for suite, config in zip(chosen, configs, strict=True):
        with ExitStack() as resources:
            checks = suite.checks(Setup(config, targets, jobs, resources))
            yield from _run_checks(checks, f"{suite.name} " * (len(chosen) > 1))


def _run_checks(checks: Checks, prefix: str) -> Iterator[Remark]:
    """Run every check, even after one has found a problem."""
    for topic, check in checks.items():
        try:
            yield from (Remark(prefix + topic, *remark) for remark in check())
        except CtrunError as error:
            yield Remark(prefix + topic, "problem", str(error), error.exit_code)


def _usual_targets(config: Config) -> list[str]:
    """Choose the targets that run the IUT. The host counts only if there is no other one."""
    left_out = {"local", *(board for each in config.targets.values() for board in each.members)}
    for name in (
        name for each in config.suites.values() for name in each.helper_targets().values()
    ):
        helper = config.targets[name]
        if not (helper.encoder or helper.decoder or helper.row):
            left_out.add(name)
    return [name for name in config.targets if name not in left_out] or ["local"]


def _check_engine(config: Config, targets: Sequence[str]) -> Remarks:
    def needs_docker(name: str) -> bool:
        settings = config.target(name)
        row = config.row_of(name, settings)
        return isinstance(settings, DockerSettings) or bool(row and not row.on_host)

    if any(map(needs_docker, targets)):
        from ctrun.targets.kinds.docker.engine import DockerEngine

        with DockerEngine(DockerSettings().link_timeout) as engine, engine.explaining():
            yield "ok", f"version {engine.api.version()['Version']}, at {engine.address}"
