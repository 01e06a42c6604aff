"""The commands for a first look."""

import shutil
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import global_options
from ctrun.targets.errors import SetupError


def init(context: typer.Context) -> None:
    """Write a config to fill in."""
    path = global_options(context).config
    try:
        with path.open("xb") as file:
            file.write(files("ctrun.runner").joinpath("template.toml").read_bytes())
    except FileExistsError:
        raise SetupError(f"{path}: it exists already.\nEdit it, or pass --config.") from None
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.") from None
    print(f"Wrote {path}. Fill in your programs and vectors, then run `ctrun evs`.")


def demo(context: typer.Context) -> None:
    """Show three verdicts on a toy codec, in the folder ctrun-demo."""
    from ctrun.runner.demo.tour import run_tour

    raise typer.Exit(0 if run_tour(global_options(context).out or Path("ctrun-demo")) else 1)


def agent(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write the C source of the agent for boards with no OS."""
    try:
        shutil.copytree(str(files("ctrun.targets.agent").joinpath("c")), folder)
    except FileExistsError:
        raise SetupError(f"{folder}: it exists already.\nName a new folder.") from None
    except OSError as error:
        raise SetupError(f"{folder}: {error.strerror or error}.") from None
    print(f"Wrote {folder}. Link its *.c and a port into your firmware; see ctrun_agent.h.")
