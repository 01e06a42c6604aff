"""What the shell's Tab key offers."""

from contextlib import suppress
from pathlib import Path

import typer

from ctrun.targets.errors import SetupError


def targets(context: typer.Context) -> list[str]:
    from ctrun.runner.config.config import Config

    with suppress(SetupError):
        config = Config(Path(context.params.get("config") or "ctrun.toml"), optional=True)
        return [*config.targets, *(row.name for row in config.matrix.in_use())]
    return []


def aim_tests() -> list[str]:
    from ctrun.runner.suites.cae.spec.aims import AIMS

    return list(AIMS)
