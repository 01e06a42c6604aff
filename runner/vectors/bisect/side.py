"""One of the two builds: its tree and objects, and its compiler to make more of them."""

import io
import os
import posixpath
import shlex
import tarfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TypeAlias

from ctrun.images.build_cache import KeptTree
from ctrun.images.builder import excerpt
from ctrun.images.compiler_calls import read_calls
from ctrun.images.places import Place
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.vectors.bisect.link_plan import Unit, plan_of
from ctrun.targets.errors import SetupError

Texts: TypeAlias = Mapping[str, str]
"""Source files that replace those of the tree, by their path in it."""

_OURS = ".ctrun"
_NOT_FOR_LINKING = (".c", ".d", ".P")


class Side:
    def __init__(self, place: Place, kept: KeptTree, program: PurePosixPath) -> None:
        self._place, self._root = place, str(place.source_folder)
        self._entries, self.files = _read_tree(kept.tar)
        self.plan = plan_of(str(program), read_calls(kept.commands), self._root, self.files)
        self.last_error: list[str] = []
        """From the log of the last step that failed."""
        self._program = str(program)
        self._objects: dict[tuple[Unit, str], bytes | None] = {}

    def objects(self, wanted: Sequence[tuple[Unit, Texts]]) -> list[bytes] | None:
        """Get these units' objects, or None if one does not compile. The texts must agree."""
        keys = [(unit, fingerprint(texts) if texts else "") for unit, texts in wanted]
        self._objects |= {key: key[0].built for key in keys if key[0].built and not key[1]}
        missing = {k: w for k, w in zip(keys, wanted, strict=True) if k not in self._objects}
        if missing and all(self._objects.get(key, True) for key in keys):
            self._objects |= zip(missing, self._compile(list(missing.values())), strict=True)
        found = [content for key in keys if (content := self._objects.get(key))]
        return found if len(found) == len(keys) else None

    def compiles_again(self, unit: Unit) -> bool:
        return all(self._compile([(unit, {})]))

    def link(self, objects: Sequence[tuple[Unit, bytes]]) -> bytes | None:
        """Link these objects as the build linked its own. Returns None if that fails."""
        files = {f"{_OURS}/{number}.o": content for number, (_, content) in enumerate(objects)}
        paths = [(self._path(name), unit) for name, (unit, _) in zip(files, objects, strict=True)]
        words, lines = [path for path, unit in paths if not unit.in_library], []
        if members := [path for path, unit in paths if unit.in_library]:
            words.append(self._path(f"{_OURS}/library.a"))
            lines.append(shlex.join(["ar", "rcs", words[-1], *members]))
        output, plan = f"{_OURS}/program", self.plan
        command = ["cc", *plan.before, *words, *plan.after, "-o", self._path(output)]
        lines += [shlex.join(["cd", plan.folder]), shlex.join(command)]
        return self._run(self._tar_for_linking, files, " && ".join(lines), [output])[0]

    def _compile(self, wanted: Sequence[tuple[Unit, Texts]]) -> list[bytes | None]:
        outputs = [f"{_OURS}/{number}.o" for number in range(len(wanted))]
        lines = [
            f"(cd {shlex.quote(unit.call.folder)} && "
            f"{shlex.join(['cc', *unit.call.words, '-c', '-o', self._path(output)])}) &"
            for (unit, _), output in zip(wanted, outputs, strict=True)
        ]
        texts = {name: os.fsencode(text) for _, each in wanted for name, text in each.items()}
        return self._run(self._tar_for_compiling, texts, "\n".join([*lines, "wait"]), outputs)

    def _run(
        self, tar: bytes, files: Mapping[str, bytes], script: str, outputs: Sequence[str]
    ) -> list[bytes | None]:
        added = {**files, f"{_OURS}/run.sh": os.fsencode(script)}
        tar += b"".join(_packed(tarfile.TarInfo(name), data) for name, data in added.items())
        wanted = {f"output{number}": PurePosixPath(path) for number, path in enumerate(outputs)}
        outcome = self._place.run(tar + bytes(tarfile.RECORDSIZE), f"sh {_OURS}/run.sh", wanted)
        if outcome.exit_status.code is None or outcome.exit_status.limit_hit:
            raise SetupError(
                f"{self._place.row.name}: the compiler was {outcome.exit_status}.\n"
                "See images.timeout and images.memory_mib."
            )
        made = [outcome.outputs.get(name) or None for name in wanted]
        if not all(made):
            self.last_error = excerpt(outcome.outputs.get("log", b""))
        return made

    def _path(self, name: str) -> str:
        return posixpath.join(self._root, name)

    @cached_property
    def _tar_for_compiling(self) -> bytes:
        return self._tar_without(())

    @cached_property
    def _tar_for_linking(self) -> bytes:
        return self._tar_without(_NOT_FOR_LINKING)

    def _tar_without(self, suffixes: tuple[str, ...]) -> bytes:
        """Pack the tree without its end mark. Every step unpacks it, so leave out what is large."""
        large = {self.files.get(self._program), *(unit.built for unit in self.plan.units)}
        return b"".join(
            _packed(entry, content)
            for entry in self._entries
            if not (content := self.files.get(entry.name, b"") if entry.isfile() else b"")
            or not (content in large or entry.name.endswith(suffixes))
        )


def _read_tree(tar: bytes) -> tuple[list[tarfile.TarInfo], dict[str, bytes]]:
    """Read the entries, and the content of each file and of each link to a file in the tree."""
    files, links = {}, {}
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        entries = archive.getmembers()
        for entry in entries:
            name = posixpath.normpath(entry.name)
            if entry.issym():
                links[name] = posixpath.join(posixpath.dirname(name), entry.linkname)
            elif file := archive.extractfile(entry):
                files[name] = file.read()
    for entry in entries:
        entry.name = posixpath.normpath(entry.name)
        entry.type = tarfile.REGTYPE if entry.islnk() else entry.type
    linked = {name: files.get(posixpath.normpath(path)) for name, path in links.items()}
    return entries, files | {name: content for name, content in linked.items() if content}


def _packed(entry: tarfile.TarInfo, content: bytes) -> bytes:
    entry.size = len(content)
    padding = bytes(-len(content) % tarfile.BLOCKSIZE)
    return entry.tobuf(tarfile.GNU_FORMAT) + content + padding
