"""How to build 3GPP's reference code, for a corridor or a twin."""

from pathlib import PurePosixPath

from ctrun.runner.config.config import Config
from ctrun.runner.execution.provision import SourceTree
from ctrun.runner.suites.evs.config.settings import evs_settings

_PROGRAMS = {"decoder": PurePosixPath("EVS_dec"), "encoder": PurePosixPath("EVS_cod")}


def reference_tree(config: Config) -> SourceTree | None:
    evs, iut = evs_settings(config), config.implementation
    if evs.reference_source is None:
        return None
    usual = {role: path for role, path in _PROGRAMS.items() if getattr(iut, role)}
    command = evs.reference_build or iut.build or "make -j"
    named = evs.reference_programs.model_dump(exclude_none=True)
    programs = (iut.programs_in_source() or usual or _PROGRAMS) | {
        role: PurePosixPath(path) for role, path in named.items()
    }
    return SourceTree(
        evs.reference_source, "evs.reference_source", command, programs, "evs.reference_programs"
    )
