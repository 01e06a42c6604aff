"""What `ctrun evs` is asked to do, and the package that it does it on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class Request:
    config: Config
    out: Path
    selection: Selection
    targets: Sequence[str] = ("local",)
    jobs: int | None = None
    resume: bool = False
    outputs: Path | None = None
    corridor: Path | None = None
    keep_all: bool = False
    scheduler: str | None = None
    smoke: bool = False


def vectors_path(config: Config) -> Path:
    if config.evs.vectors is None:
        raise SetupError(f"{config.path}: evs.vectors is missing.\nSet it to 3GPP's folder or ZIP.")
    return config.evs.vectors


def open_package(config: Config) -> Package:
    return Package(vectors_path(config))
