"""Reading a file that the user names, up to a limit of size."""

from pathlib import Path

from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.") from None
    if len(content) > limit:
        raise SetupError(f"{path}: it may be at most {limit // MIB} MiB.")
    return content


def read_text(path: Path, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{path}: not UTF-8 text.\nSave it as UTF-8.") from None
