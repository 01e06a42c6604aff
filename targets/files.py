"""Files on the host: the cache folder, and atomic writes."""

import os
import secrets
import stat
import sys
import tempfile
from functools import cache
from pathlib import Path

from ctrun.targets.errors import SetupError


def cache_home() -> Path:
    """The user's cache folder, or a private temporary one if that cannot be written."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    usual = Path(base, "ctrun").absolute()
    nearest = next(path for path in (usual, *usual.parents) if os.path.exists(path))
    has_home = base != "~/.cache"  # a container's user may have none
    if has_home and nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return usual
    return _temporary_cache(base, tempfile.gettempdir())


@cache
def _temporary_cache(unusable: str, temporary: str) -> Path:
    folder = Path(temporary, f"ctrun-cache-{os.geteuid()}")
    folder.mkdir(0o700, exist_ok=True)
    # The cache holds programs and results, so nobody else may have had a way to put them there.
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise SetupError(
            f"ctrun cannot write its cache in {unusable}, and {folder} is not yours alone.\n"
            "Set XDG_CACHE_HOME to a folder that you can write to."
        )
    print(f"ctrun cannot write its cache in {unusable}, so it uses {folder}.", file=sys.stderr)
    return folder


def write_whole(path: Path, content: bytes, durable: bool = True) -> None:
    """Replace a file in one step. Unless it is `durable`, a power cut may leave it damaged."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
