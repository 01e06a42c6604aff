"""Finished builds, kept in the user's cache folder under a hash of all that they depend on."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.images.outside_files import stamp_of
from ctrun.images.provenance import Provenance
from ctrun.targets.files import cache_home, write_whole

_PROVENANCE = "build.json"
_LOG = "build.log"
_OUTSIDE = "outside.json"
_TREE, _COMMANDS = "tree.tar", "commands"
_MOST_TREES = 8


@dataclass(frozen=True)
class Built:
    provenance: Provenance
    paths: Mapping[str, Path]


@dataclass(frozen=True)
class KeptTree:
    tar: bytes
    """The source tree after the build, with its objects."""
    commands: bytes
    """The calls of the compiler, for `read_calls`."""


class BuildCache:
    def __init__(self, basis: object, names: Mapping[str, str]) -> None:
        """`names` has the file name of each role's program."""
        key = hashlib.sha256(json.dumps(basis, sort_keys=True).encode()).hexdigest()
        self._folder = cache_home() / "builds" / key[:32]
        self._paths = {role: self._folder / role / name for role, name in names.items()}

    def load(self) -> Built | None:
        """Load the build. Returns None if it is missing, or if its files have changed."""
        paths = self._paths
        try:
            provenance = Provenance.model_validate_json((self._folder / _PROVENANCE).read_bytes())
            hashes = {role: hashlib.sha256(p.read_bytes()).hexdigest() for role, p in paths.items()}
            if (self._folder / _OUTSIDE).exists():
                outside, stamp = json.loads((self._folder / _OUTSIDE).read_bytes())
                if stamp != stamp_of(outside):
                    return None
        except (OSError, ValueError):
            return None
        return Built(provenance, paths) if hashes == provenance.programs else None

    def load_tree(self) -> KeptTree | None:
        try:
            tree = KeptTree(*((self._folder / name).read_bytes() for name in (_TREE, _COMMANDS)))
        except FileNotFoundError:
            return None
        (self._folder / _TREE).touch()
        return tree

    def forget(self) -> None:
        (self._folder / _PROVENANCE).unlink(missing_ok=True)

    def depend_on(self, outside: Sequence[str]) -> None:
        """Make the build out of date when one of these files or folders changes."""
        write_whole(self._folder / _OUTSIDE, json.dumps([outside, stamp_of(outside)]).encode())

    def keep_tree(self, tree: KeptTree | None) -> None:
        """Store the tree. Trees are large, so only those that were used last are kept."""
        (self._folder / _TREE).unlink(missing_ok=True)
        if tree:
            write_whole(self._folder / _COMMANDS, tree.commands)
            write_whole(self._folder / _TREE, tree.tar)
            trees = sorted(self._folder.parent.glob(f"*/{_TREE}"), key=os.path.getmtime)
            for old in trees[:-_MOST_TREES]:
                old.unlink(missing_ok=True)

    def keep_log(self, log: bytes) -> Path:
        write_whole(self._folder / _LOG, log)
        return self._folder / _LOG

    def keep_programs(self, programs: Mapping[str, bytes]) -> Mapping[str, Path]:
        """Store the programs. `load` ignores them until `finish` has stored their hashes."""
        self.forget()
        for role, path in self._paths.items():
            write_whole(path, programs[role])
            path.chmod(0o755)
        return self._paths

    def finish(self, provenance: Provenance) -> Built:
        write_whole(self._folder / _PROVENANCE, provenance.model_dump_json(indent=1).encode())
        return Built(provenance, self._paths)
