"""Options that several commands share, and what the shell's Tab key offers for them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ctrun.targets.errors import SetupError

_GLOBAL = ("--config", "--target", "--jobs", "--out", "--scheduler")
GLOBAL_HELP = f"Also takes {', '.join(_GLOBAL)}, -v: see ctrun --help."

Tests = Annotated[
    list[str] | None,
    typer.Option("--test", metavar="dec,enc,jbm,mos", help="Only these tests."),
]
Globs = Annotated[
    list[str] | None,
    typer.Option("-k", metavar="GLOB", help="Only cases whose id or name matches."),
]
Skip = Annotated[
    list[str] | None,
    typer.Option("--skip", metavar="GLOB", help="Leave out the cases whose id or name matches."),
]
Resume = Annotated[
    bool, typer.Option("--resume", help="Reuse the run folder's results that still hold.")
]
Failed = Annotated[
    bool, typer.Option("--failed", help="Only the cases that failed in the run folder's last run.")
]
Shard = Annotated[
    str | None,
    typer.Option("--shard", metavar="I/N", help="Only part I of N, from 1. See ctrun merge."),
]
Baseline = Annotated[
    Path | None,
    typer.Option(
        "--baseline", metavar="RUN", help="Exit with 1 only for what is worse than there."
    ),
]
Twin = Annotated[
    bool, typer.Option("--twin", help="Also compare with the reference code, built as the IUT is.")
]
Rows = Annotated[
    list[str] | None,
    typer.Option("--row", metavar="NAME", help="Only this row; may be repeated."),
]


@dataclass(frozen=True)
class GlobalOptions:
    config: Path
    named_targets: list[str]
    jobs: int | None
    out: Path | None
    scheduler: str | None

    @property
    def targets(self) -> list[str]:
        return self.named_targets or ["local"]

    @property
    def run_folder(self) -> Path:
        return self.out or Path("ctrun-run")


def global_options(context: typer.Context) -> GlobalOptions:
    options: GlobalOptions = context.obj
    return options


def offer_targets(context: typer.Context) -> list[str]:
    from ctrun.runner.config.config import Config

    with suppress(SetupError):
        config = Config(Path(context.params.get("config") or "ctrun.toml"), optional=True)
        return [*config.targets, *(row.name for row in config.matrix.in_use())]
    return []


def command_in(args: list[str]) -> str | None:
    """Find the command's name, even if the rest cannot be parsed."""
    pairs = pairwise(["", *args])
    return next((word for before, word in pairs if before not in _GLOBAL and word[:1] != "-"), None)


class OptionsAnywhere(TyperGroup):
    """Lets the global options stand after the command too."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # the Tab key was pressed, maybe for that very value
            return super().parse_args(ctx, args)
        front, rest = [], []
        words = iter(args)
        for word in words:
            if word == "--":
                rest += [word, *words]
            elif word in _GLOBAL:
                value = next(words, None)
                if value is None:
                    ctx.fail(f"Option '{word}' needs a value.")
                front.append(f"{word}={value}")
            else:
                is_global = word.partition("=")[0] in _GLOBAL or re.fullmatch("-v+|--verbose", word)
                (front if is_global else rest).append(word)
        return super().parse_args(ctx, front + rest)
