"""The libraries that only some tests need."""

from importlib.util import find_spec

from ctrun.targets.errors import SetupError


def lacking(module: str, extra: str, purpose: str) -> str | None:
    """Say how to install a module. None if it is installed."""
    if find_spec(module):
        return None
    return f"{purpose} needs the package {module}.\nRun: pip install 'ctrun[{extra}]'"


def require(module: str, extra: str, purpose: str) -> None:
    if advice := lacking(module, extra, purpose):
        raise SetupError(advice)
