"""Finding plug-ins by their entry points. ctrun's own suites and kinds of target are among them."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from ctrun.targets.errors import SetupError, nearest

SUITES = "ctrun.suites"
TARGETS = "ctrun.targets"
_entry_points = cache(lambda: entry_points())  # it reads a file of every installed package


@cache
def installed(group: str) -> EntryPoints:
    if not (found := _entry_points().select(group=group)):
        raise SetupError(f"ctrun's own {group} are not registered.\nInstall ctrun again with pip.")
    return found


@cache
def load_plugin(group: str, name: str) -> Any:
    """Import one plug-in. The others stay unloaded, so a broken one harms only its own users."""
    found = installed(group).select(name=name)
    if not found:
        advice = nearest(name, sorted(installed(group).names))
        raise SetupError(
            f"There is no {'suite' if group == SUITES else 'kind of target'} {name}. {advice}"
        )
    packages = " and ".join(each.dist.name if each.dist else each.module for each in found)
    if len(found) > 1:  # picking one in silence could give wrong verdicts
        raise SetupError(f"{packages} both have {name} in {group}.\nUninstall one of them.")
    try:
        return found[name].load()
    except Exception as error:
        raise SetupError(
            f"The plug-in {name} cannot be loaded: {error!r}.\nFix or upgrade {packages}."
        ) from error
