"""The kinds of target. Each one is a plug-in in the entry point group `ctrun.targets`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from ctrun.targets.errors import SetupError
from ctrun.targets.plugins import TARGETS, load_plugin
from ctrun.targets.program import Program
from ctrun.targets.settings import TargetSettings
from ctrun.targets.target import Target

S = TypeVar("S", bound=TargetSettings)


@dataclass(frozen=True)
class Kind(Generic[S]):
    settings: type[S]
    """The keys of its `[targets.NAME]` table."""
    make: Callable[[str, S, Mapping[str, Program]], Target] | str
    """Makes a target from its name, settings and programs. The target does not connect yet.

    Give "module:function" instead if the module is slow to import.
    """


def find_kind(name: str) -> Kind[Any]:
    if not isinstance(kind := load_plugin(TARGETS, name), Kind):
        raise SetupError(f"The plug-in {name} in {TARGETS} is not a Kind.\nFix its package.")
    return kind


def make_target(name: str, settings: TargetSettings, programs: Mapping[str, Program]) -> Target:
    make = find_kind(settings.kind).make
    target: Target = (resolve_name(make) if isinstance(make, str) else make)(
        name, settings, programs
    )
    return target
