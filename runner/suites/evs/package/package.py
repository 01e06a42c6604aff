"""The vector package: five Readme scripts and the files that they name."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.files.archive import Archive, Member
from ctrun.runner.files.hashes import sha256
from ctrun.runner.files.links import AllowedLinks
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.package.calls import ScriptError, read_calls
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.case_builder import CaseBuilder
from ctrun.runner.vectors.cases.case import VectorSet
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

SCRIPTS = {
    "Readme_EVS_dec.txt": "dec",
    "Readme_AMRWB_IO_dec.txt": "dec",
    "Readme_EVS_enc.txt": "enc",
    "Readme_AMRWB_IO_enc.txt": "enc",
    "Readme_JBM_dec.txt": "jbm",
}
CASES_IN_3GPP_PACKAGE = 3589
MAX_SCRIPT_BYTES = 16 * MIB
_MAX_SCRIPT_DEPTH = 3


class Package(VectorSet[EvsCase]):
    _builder_class = CaseBuilder

    def __init__(self, path: Path, links_into: Sequence[Path] = ()) -> None:
        links = AllowedLinks(links_into, "evs.links_into")
        super().__init__(path, "Set evs.vectors to the test sequences of TS 26.444.", links)
        self.scripts: dict[str, str] = {}
        """The hash of each script that is there."""
        self.empty_scripts: list[str] = []
        try:
            self.root = _find_root(self._archive)
            self._read_scripts()
        except BaseException:
            self._archive.close()
            raise

    def find(self, path: str) -> Member | None:
        """Find a file by its path relative to the scripts' folder."""
        return self._archive.find(path, self.root)

    def _read_scripts(self) -> None:
        builder = self._builder_class(self._archive, self.root)
        for name, test in SCRIPTS.items():
            member = self.find(name)
            if member is None:
                continue
            place = self._archive.place(member.path)
            if member.size > MAX_SCRIPT_BYTES:
                raise SetupError(f"{place}: a script may be at most {MAX_SCRIPT_BYTES // MIB} MiB.")
            content = self._archive.read(member)
            if b"\0" in content:
                line = content.count(b"\n", 0, content.index(b"\0")) + 1
                raise SetupError(
                    f"{place}, line {line}: a NUL byte, as in UTF-16 or a damaged file.\n"
                    "Save it as UTF-8, or restore it."
                )
            try:
                calls = read_calls(content.decode("utf-8-sig", "replace"))
                self.cases += [builder.build(call, test) for call in calls]
            except ScriptError as error:
                raise SetupError(
                    f"{place}, {error}.\nRestore the package, or fix the line."
                ) from None
            self.scripts[name] = sha256(content)
            if not calls:
                self.empty_scripts.append(name)
        if not self.cases:
            raise SetupError(f"{self.path}: its scripts hold no $DEC_BIN or $ENC_BIN line.")


def vectors_path(config: Config) -> Path:
    if (path := evs_settings(config).vectors) is None:
        raise SetupError(f"{config.path}: evs.vectors is missing.\nSet it to 3GPP's folder or ZIP.")
    return path


def open_package(config: Config) -> Package:
    return Package(vectors_path(config), evs_settings(config).links_into)


def _find_root(archive: Archive) -> str:
    """The highest folder that holds a script."""
    wanted = {name.casefold() for name in SCRIPTS}
    folders = [""]
    for _ in range(_MAX_SCRIPT_DEPTH + 1):
        contents = {folder: list(archive.names(folder)) for folder in folders}
        roots = [folder for folder in folders if wanted & {*map(str.casefold, contents[folder])}]
        if len(roots) > 1:
            raise SetupError(
                f"{archive.path}: it holds several packages ({', '.join(sorted(roots))}).\n"
                "Set evs.vectors to one of them."
            )
        if roots:
            return roots[0]
        folders = [posixpath.join(folder, name) for folder in folders for name in contents[folder]]
    raise SetupError(
        f"{archive.path}: it holds none of the scripts, such as {next(iter(SCRIPTS))}.\n"
        "Set evs.vectors to the testvec folder, or to the ZIP file that holds it."
    )
