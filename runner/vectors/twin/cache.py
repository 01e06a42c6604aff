"""The twin's results, kept between runs and run folders."""

import os
import platform
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from ctrun.runner.files.archive import ZIP_ERRORS, Member
from ctrun.runner.files.disk_cache import trim_folder
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.vectors.cases.case import AnyVector
from ctrun.runner.vectors.twin.codec import Files, twin_outputs
from ctrun.runner.vectors.twin.digest import digest_of
from ctrun.targets.errors import LabFault
from ctrun.targets.files import cache_home, write_whole
from ctrun.targets.job import MIB, Job
from ctrun.targets.target import Target

MAX_CACHE_BYTES = 1024 * MIB
_FORMAT = 1


@dataclass(frozen=True)
class CachedTwin:
    """It runs a job only if the cache lacks it. A failure is not kept: it may not happen again.

    Each result is one ZIP file, whose checksums turn a damaged result into a missing one.
    """

    target: Target
    """It must have been opened."""

    def outputs(self, job: Job) -> Files:
        return self._recall(job, "outputs", lambda outputs: outputs)

    def digest(self, vector: AnyVector, shared: Container[Member], delay: int) -> Files:
        case = vector.case
        kind = "digest", [output.form for output in case.outputs], case.frame_bytes, delay
        return self._recall(vector.job(shared), kind, lambda each: digest_of(case, each, delay))

    def _recall(self, job: Job, kind: object, keep: Callable[[Files], Files]) -> Files:
        path = _folder() / self._key(job, kind)
        if not (files := _read(path)):
            if self.target.closed.is_set():
                raise LabFault(f"the twin's result is no longer in {path.parent}")
            _write(path, files := keep(twin_outputs(job, self.target.run(job))))
        return files

    def _key(self, job: Job, kind: object) -> str:
        target, identity = self.target, self.target.identity
        assert identity
        # The maths library, and the processor for which it chooses its code, can change a result.
        host = platform.node(), platform.libc_ver()
        place = identity.platform, identity.image or identity.hostname, host
        inputs = {name: sha256(content) for name, content in job.inputs.items()}
        call = target.programs[job.program].sha256, job.arguments, inputs, list(job.outputs)
        return fingerprint(_FORMAT, kind, call, target.settings.affecting_results(), place)


def trim_cache(most_bytes: int = MAX_CACHE_BYTES) -> None:
    trim_folder(_folder(), most_bytes)


def _folder() -> Path:
    return cache_home() / "twins"


def _read(path: Path) -> Files | None:
    with suppress(*ZIP_ERRORS), ZipFile(path) as packed:
        with suppress(OSError):  # a read-only cache is still of use
            os.utime(path)
        return {name: packed.read(name) for name in packed.namelist()}
    return None


def _write(path: Path, files: Files) -> None:
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as packed:
        for name, file in files.items():
            packed.writestr(name, file)
    try:
        write_whole(path, content.getvalue())
    except OSError as error:
        raise LabFault(f"cannot write to {path.parent}: {error.strerror}") from None
