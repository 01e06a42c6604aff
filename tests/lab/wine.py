"""Windows builds, and a look at the Wine processes that run them."""

from contextlib import suppress
from pathlib import Path

from tests.lab.tools import require

MINGW = "i686-w64-mingw32-gcc"


def require_wine():
    return require(MINGW, "wine", "wineserver")


def wine_processes(folder):
    """By id, the command of each process whose Wine prefix lies in this folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"WINEPREFIX={folder}".encode() in (process / "environ").read_bytes():
                found[int(process.name)] = (process / "cmdline").read_bytes().decode()
    return found


def wine_servers(folder):
    return {pid for pid, command in wine_processes(folder).items() if "wineserver" in command}
