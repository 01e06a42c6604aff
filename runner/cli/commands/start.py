"""The commands for a first look."""

import shutil
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from ctrun.runner.cli.options import global_options
from ctrun.targets.errors import LabFault, SetupError


def init(
    context: typer.Context,
    suite: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Write a suite file: amr-wb, g729, g726, g728 or lc3plus."
        ),
    ] = None,
) -> None:
    """Write a config to fill in, or a suite file to start from."""
    if suite is not None:
        from ctrun.runner.suites.file.starters import starter

        name, content = starter(suite)
        _write_new(Path(name), content, "Edit it, or move it away.")
        print(f"Wrote {name}. Fill in your programs and vectors, then run `ctrun run {name}`.")
        return
    path = global_options(context).config
    template = files("ctrun.runner.config").joinpath("template.toml").read_bytes()
    _write_new(path, template, "Edit it, or pass --config.")
    print(f"Wrote {path}. Fill in your programs and vectors, then run `ctrun evs`.")


def conditions(path: Annotated[Path, typer.Argument(metavar="FILE", help="A new CSV.")]) -> None:
    """Write ctrun's own list of MOS-LQO conditions, to edit."""
    from ctrun.runner.suites.evs.mos.inputs.own_list import own_list_as_csv

    _write_new(path, own_list_as_csv(), "Name a new file.")
    print(f"Wrote {path}. It is ctrun's list, not 3GPP's. Name it in evs.mos.conditions.")


def demo(context: typer.Context) -> None:
    """Show the three tests on a toy codec, in the folder ctrun-demo."""
    from ctrun.runner.demo.tour import run_tour

    if not run_tour(global_options(context).out or Path("ctrun-demo")):
        raise typer.Exit(LabFault.exit_code)  # it tests no IUT


def agent(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write the C source of the agent for boards with no OS."""
    try:
        shutil.copytree(str(files("ctrun.targets.kinds.serial.agent").joinpath("c")), folder)
    except FileExistsError:
        raise SetupError(f"{folder}: it exists already.\nName a new folder.") from None
    except OSError as error:
        raise SetupError(f"{folder}: {error.strerror or error}.") from None
    print(f"Wrote {folder}. Link its *.c and a port into your firmware; see ctrun_agent.h.")


def _write_new(path: Path, content: bytes, advice: str) -> None:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise SetupError(f"{path}: it exists already.\n{advice}") from None
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.") from None
