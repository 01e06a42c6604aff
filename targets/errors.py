"""The errors of ctrun. Each class has its exit code.

A failure of the IUT is never an exception. It is a result.
"""

import difflib
from collections.abc import Iterable


class CtrunError(Exception):
    """Carries a message for the user: what happened, where, and what to do next."""

    exit_code: int


class SetupError(CtrunError):
    """The user's command, config or input is wrong. Trying again cannot help."""

    exit_code = 2


class CannotBuild(SetupError):
    """The toolchain works, but the source does not build with it."""


class LabFault(CtrunError):
    """A link, disk or board failed. Trying again may help."""

    exit_code = 3


class BoardInUse(LabFault):
    """Another run has the board. No hook may touch it."""


class PortDown(LabFault):
    """A terminal server refuses or drops the connection, as it does when its port is taken."""


class ConnectionDropped(LabFault):
    """The machine is there, but gave no greeting. A busy SSH server or adb does that."""


class LostMidway(LabFault):
    """The target answered, and was lost while it was provisioned."""


class Inconclusive(LabFault):
    """A job failed, and the lab may be the cause. Another attempt could hide a true failure."""


class BuildFailed(CtrunError):
    """A build that makes reference outputs crashed, hung or wrote a broken file."""

    exit_code = 1


def nearest(word: str, known: Iterable[str]) -> str:
    """Suggest a correction for a misspelt word, as a sentence."""
    choices = list(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {close[0]}?"
    return f"The choices are: {', '.join(choices)}."
