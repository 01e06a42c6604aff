"""The suite files that `ctrun init --suite` writes."""

import re
from importlib.resources import files

from ctrun.targets.errors import SetupError, nearest


def starter(name: str) -> tuple[str, bytes]:
    """Find a suite file by any spelling of its codec, such as G.729. Returns its name and text."""
    found = {
        f.name.removesuffix(".toml"): f for f in files(__name__).iterdir() if ".toml" in f.name
    }
    for stem, file in found.items():
        if _letters(stem) == _letters(name):
            return file.name, file.read_bytes()
    raise SetupError(f"--suite: ctrun has no suite file for {name}. {nearest(name, sorted(found))}")


def _letters(name: str) -> str:
    return re.sub(r"[-_. ]", "", name.lower().replace("+", "plus"))
