"""Compiling the demo codec."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ctrun.targets.errors import SetupError

SOURCE = Path(__file__).parent
PROGRAMS = {"encoder": "demo_cod", "decoder": "demo_dec"}

FLAGS = {
    "reference": "-O0",
    "distributed": "-O2 -DROUNDING=1",
    "excess-precision": "-O1 -DROUNDING=2",
    "reassociated": "-O3 -DROUNDING=3",
    "optimised": "-O2",
    "fused": "-O2 -DROUNDING=4",
    "fixed": "-O2 -DROUNDING=5",
    "buggy": "-O2 -DSEEDED_BUG",
}
CORRIDOR_BUILDS = ("distributed", "excess-precision", "reassociated")


def compile_codec(folder: Path, flags: str, compiler: Sequence[str] = ()) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for role, program in PROGRAMS.items():
        compile_program(folder / program, ["codec.c", f"{role}.c"], flags, compiler)


def compile_program(
    program: Path, sources: Sequence[str], flags: str, compiler: Sequence[str] = ()
) -> None:
    compiler = compiler or shlex.split(os.environ.get("CC") or "cc")
    options = ["-std=c99", "-ffp-contract=off", *flags.split()]
    paths = [str(SOURCE / source) for source in sources]
    command = [*compiler, *options, *paths, "-lm", "-o", str(program)]
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except OSError as error:
        raise SetupError(
            f"The demo needs a C compiler, and {compiler[0]} does not run: {error.strerror}.\n"
            "Install gcc or clang, or set CC."
        ) from None
    except subprocess.CalledProcessError as error:
        raise SetupError(f"{shlex.join(command)} failed:\n{error.stderr.strip()}") from None
