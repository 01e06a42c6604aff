"""What the tests and the script that made their files have in common."""

import os
import sys
from pathlib import Path

PROJECT = Path(__file__).with_name("project")
"""A toy codec, toy AIMs, their inputs and their configs."""
WRITTEN = Path(__file__).with_name("written")
"""What the release wrote in that project. Never edit these files."""
LAB_TARGETS = [f"--target={name}" for name in ("sandbox", "console", "board", "boards")]


def environment_for(folder, docker_host):
    return os.environ | {
        "PATH": f"{folder}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(folder),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "DOCKER_HOST": docker_host,
        "TOY_CALLS": str(folder / "calls"),
        "TOY_PASSWORD": "unused",
    }
