"""Finding files in a folder or by a URI, and checking their size."""

import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

from ctrun.runner.suites.cae.formats.checklist import CheckFailed, require
from ctrun.targets.job import MIB

OUTPUT_FOLDER = "out"
"""The folder for an AIM's outputs, inside its working folder."""


def size_of(path: Path) -> int:
    require(path.is_file(), "it is missing", path)
    require(size := path.stat().st_size, "it is empty", path)
    return size


def content_of(path: Path, limit: int) -> bytes:
    require(size_of(path) <= limit, f"it is larger than the limit of {limit // MIB} MiB", path)
    return path.read_bytes()


def files_in(path: Path) -> list[Path]:
    """List the files below a folder, with 2 before 10. For a file, list only that file."""

    def natural(file: Path) -> list[str | int]:
        parts = re.split(r"([0-9]{1,18})", str(file.relative_to(path)))
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    if not path.is_dir():
        return [path] if path.is_file() else []
    found = (file for file in path.rglob("*") if file.is_file() and not _is_desktop_file(file))
    return sorted(found, key=natural)


def locate(uri: str, document: Path) -> Path:
    """Return the local file that a URI names. It must be inside the document's folder."""
    inner = posixpath.normpath(unquote(uri).replace("\\", "/"))
    if re.match(r"/|[A-Za-z][A-Za-z0-9+.-]*:|\.\.(/|$)", inner) or not inner.isprintable():
        raise CheckFailed(document, f"the URI {uri[:100]!r} leaves the folder")
    longest = max(len(part.encode()) for part in inner.split("/"))
    require(longest < 255, "a URI is too long", document)
    if (beside := document.parent / inner[:1024]).exists():
        return beside
    # The paths that an AIM gets start with the output folder, and it may copy them into a URI.
    return document.parent / inner[:1024].removeprefix(f"{OUTPUT_FOLDER}/")


def _is_desktop_file(file: Path) -> bool:
    return file.name in (".DS_Store", "Thumbs.db") or file.name.startswith("._")
