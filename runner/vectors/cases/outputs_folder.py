"""Outputs that were made elsewhere, each at its `Output.path`."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ctrun.runner.files.archive import Folder, Member
from ctrun.runner.files.links import ANY_LINKS
from ctrun.runner.vectors.cases.case import Case, Output
from ctrun.targets.errors import SetupError
from ctrun.targets.job import DiskBudget


class OutputsFolder:
    def __init__(self, path: Path, package_cases: Sequence[Case]) -> None:
        if not path.is_dir():
            raise SetupError(f"{path}: no such folder of outputs.")
        self.path = path
        self._folder = Folder(path, ANY_LINKS)
        self._uses = Counter(_name(output) for case in package_cases for output in case.outputs)

    def read(self, case: Case) -> dict[str, bytes]:
        """The case's outputs that are there, cut off where a target would cut them."""
        limit = DiskBudget.of(
            [], [output.reference.size for output in case.outputs], None
        ).file_limit
        found = {output.name: self._find(output) for output in case.outputs}
        return {
            name: self._folder.read_start(member, limit) for name, member in found.items() if member
        }

    def _find(self, output: Output) -> Member | None:
        """Find an output at its own path, or at the top if no other output has that file name."""
        found = self._folder.find(output.path)
        if found is None and self._uses[_name(output)] == 1:
            return self._folder.find(posixpath.basename(output.path))
        return found


def _name(output: Output) -> str:
    return posixpath.basename(output.path).casefold()
