"""Where the symbolic links in a folder of vectors may lead.

A stranger's package could otherwise send any file of the user to a target.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class AllowedLinks:
    folders: Sequence[Path] = ()
    """Links may lead into these, besides the folder that holds them."""
    setting: str | None = None
    """The key that lists the folders, for messages."""

    def allow(self, real_path: str) -> bool:
        return f"{real_path}/".startswith(self._prefixes)

    def advice(self, root: Path, refused: str) -> str:
        """Give the setting that would allow all links below `root`. Both paths are real paths."""
        if self.setting is None:
            return "Replace it with the file itself."
        # Links into one store share a branch that leads away from the root.
        branches = defaultdict(list)
        for target in (Path(refused), *_link_targets(root)):
            if not (target.is_relative_to(root) or self.allow(str(target))):
                folder = target if target.is_dir() else target.parent
                shared = Path(os.path.commonpath([root, folder]))
                branches[folder.parts[: len(shared.parts) + 1]].append(folder)
        folders = [*map(str, self.folders), *sorted(map(os.path.commonpath, branches.values()))]
        value = json.dumps(folders, ensure_ascii=False)
        return f"If the vectors are kept there, set {self.setting} = {value}."

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(os.path.join(os.path.realpath(folder), "") for folder in self.folders)


NO_LINKS_OUT = AllowedLinks()
ANY_LINKS = AllowedLinks([Path("/")])
"""For files that the user names, and not a script in a package."""


def refuse_broken_link(path: Path) -> None:
    if os.path.islink(path) and not os.path.exists(path):
        raise SetupError(
            f"{path}: a link to {os.readlink(path)}, which is not there.\n"
            "Fetch the file, for example with git annex get or dvc pull."
        )


def _link_targets(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        paths = (os.path.join(folder, name) for name in (*folders, *files))
        yield from (Path(os.path.realpath(path)) for path in paths if os.path.islink(path))
