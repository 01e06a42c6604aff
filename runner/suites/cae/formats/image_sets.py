"""Reading a package's images from a ZIP file or a folder."""

import posixpath
import zipfile
from collections.abc import Mapping
from pathlib import Path

from ctrun.runner.files.archive import ZIP_ERRORS, inner_path
from ctrun.runner.files.hashes import sha256
from ctrun.runner.suites.cae.formats.checklist import CheckFailed, require
from ctrun.runner.suites.cae.formats.files import content_of, files_in, size_of
from ctrun.runner.suites.cae.formats.pictures import MAX_IMAGE_BYTES
from ctrun.targets.job import MIB
from ctrun.targets.output_dir import MAX_FILES

MAX_UNPACKED_BYTES = 4096 * MIB
_MAX_COMPRESSION_RATIO = 100  # JPEG files compress very little


def image_hashes(path: Path) -> Mapping[str, str]:
    """Return the hash of each image by its file name, without the folders."""
    if path.is_dir():
        found = [(file.name, sha256(content_of(file, MAX_IMAGE_BYTES))) for file in files_in(path)]
    else:
        found = _in_zip(path)
    require(len(dict(found)) == len(found), "two images have one name", path)
    return dict(found)


def _in_zip(path: Path) -> list[tuple[str, str]]:
    limit = min(_MAX_COMPRESSION_RATIO * size_of(path) + MIB, MAX_UNPACKED_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            # ZipInfo.is_dir() crashes on an empty name.
            members = [each for each in archive.infolist() if not each.filename.endswith("/")]
            require(len(members) <= MAX_FILES, f"it has over {MAX_FILES:,} members", path)
            unpacked = sum(member.file_size for member in members)
            fits = unpacked <= limit and all(m.file_size <= MAX_IMAGE_BYTES for m in members)
            require(fits, f"a ZIP bomb: it unpacks to {unpacked / MIB:,.0f} MiB", path)
            found = []
            for member in members:
                require(name := inner_path(member.filename), "a member points out of it", path)
                # With other methods, zipfile does not limit how much one read unpacks.
                is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                require(is_plain, "a member is neither stored nor deflated", path)
                with archive.open(member) as file:
                    content = file.read(member.file_size + 1)
                found.append((posixpath.basename(name or ""), sha256(content)))
            return found
    except ZIP_ERRORS as error:
        raise CheckFailed(path, f"not a whole ZIP file: {error}") from None
