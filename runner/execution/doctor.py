"""The part of `ctrun doctor` that is no suite's: running the checks, and the lab's own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ctrun.runner.config.config import Config
from ctrun.targets.errors import CtrunError
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.settings import TargetSettings

Findings = Iterator[tuple[str, str]]
"""Each is "ok" or "note", and a text."""


@dataclass(frozen=True)
class Remark:
    topic: str
    state: str
    text: str
    exit_code: int = 0


def remarks_on(checks: Mapping[str, Callable[[], Findings]]) -> Iterator[Remark]:
    """One problem hides no other."""
    for topic, check in checks.items():
        try:
            yield from (Remark(topic, *finding) for finding in check())
        except CtrunError as error:
            yield Remark(topic, "problem", str(error), error.exit_code)


def usual_targets(config: Config) -> list[str]:
    """With other targets in the config, the programs need not suit this machine."""
    left_out = {"local", *(board for each in config.targets.values() for board in each.members)}
    if (name := config.evs.reference_target) and not _names_programs(config.targets[name]):
        left_out.add(name)
    return [name for name in config.targets if name not in left_out] or ["local"]


def _names_programs(settings: TargetSettings) -> bool:
    return bool(settings.encoder or settings.decoder or settings.row)


def check_engine(config: Config, targets: Sequence[str]) -> Findings:
    in_docker = (isinstance(config.targets.get(name), DockerSettings) for name in targets)
    if config.implementation.build or any(in_docker):
        from ctrun.targets.kinds.docker.engine import DockerEngine

        with DockerEngine(DockerSettings().link_timeout) as engine, engine.explaining():
            yield "ok", f"version {engine.api.version()['Version']}, at {engine.address}"
