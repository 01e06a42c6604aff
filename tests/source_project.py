"""A project that builds the demo codec from source, with the host's compiler."""

import os
import shutil

from ctrun.runner.demo.builds import PROGRAMS, SOURCE
from tests.lab.tools import require

MAKEFILE = """\
CC = gcc
CFLAGS = -O0 -std=c99
all: demo_cod demo_dec
demo_cod: encoder.o codec.o
\t$(CC) $^ -lm -o $@
demo_dec: decoder.o codec.o
\t$(CC) $^ -lm -o $@
"""


def use_source(project):
    """The IUT is in `port`, and the reference code in `reference`. They start out equal."""
    require("make")
    for name in ("port", "reference"):
        folder = project.folder / name
        shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
        (folder / "Makefile").write_text(MAKEFILE)
    project.set("implementation", source="port", build="make -j", row="vendor", **PROGRAMS)
    project.set("rows.vendor", compiler="cc", flags="-O2 -ffp-contract=off")
    project.set("evs", reference_source="reference")
    project.environment = {**os.environ, "XDG_CACHE_HOME": str(project.folder / "the cache")}
    return project


def edit(path, old, new):
    """Replace the first `old`. Returns the number of its line."""
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    return text[: text.index(old)].count("\n") + 1
