"""Finished builds, kept in the user's cache folder under a hash of all that they depend on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ctrun.images.provenance import Provenance
from ctrun.targets.files import cache_home, write_whole

_PROVENANCE = "build.json"
_LOG = "build.log"


@dataclass(frozen=True)
class Built:
    provenance: Provenance
    paths: Mapping[str, Path]


class BuildCache:
    def __init__(self, basis: object, names: Mapping[str, str]) -> None:
        """`names` has the file name of each role's program."""
        key = hashlib.sha256(json.dumps(basis, sort_keys=True).encode()).hexdigest()
        self._folder = cache_home() / "builds" / key[:32]
        self._paths = {role: self._folder / role / name for role, name in names.items()}

    def load(self) -> Built | None:
        """Load the build. Returns None if it is missing, or if its programs have changed."""
        paths = self._paths
        try:
            provenance = Provenance.model_validate_json((self._folder / _PROVENANCE).read_bytes())
            hashes = {role: hashlib.sha256(p.read_bytes()).hexdigest() for role, p in paths.items()}
        except (OSError, ValidationError):
            return None
        return Built(provenance, paths) if hashes == provenance.programs else None

    def keep_log(self, log: bytes) -> Path:
        write_whole(self._folder / _LOG, log)
        return self._folder / _LOG

    def keep_programs(self, programs: Mapping[str, bytes]) -> Mapping[str, Path]:
        """Store the programs. `load` ignores them until `finish` has stored their hashes."""
        for role, path in self._paths.items():
            write_whole(path, programs[role])
            path.chmod(0o755)
        return self._paths

    def finish(self, provenance: Provenance) -> Built:
        write_whole(self._folder / _PROVENANCE, provenance.model_dump_json(indent=1).encode())
        return Built(provenance, self._paths)
