"""Trouble that is not the IUT's. The class decides the exit code.

An IUT's own failure is never an exception: it is a result. This module lives in the lowest layer
that raises, so that the runner shares it.
"""

import difflib
from collections.abc import Iterable


class CtrunError(Exception):
    """Carries a message for the user: what happened, where, and what to do next."""

    exit_code: int


class SetupError(CtrunError):
    """The user's command, config or input is wrong. Trying again cannot help."""

    exit_code = 2


class LabFault(CtrunError):
    """A link, disk or board failed. Trying again may help."""

    exit_code = 3


class BoardInUse(LabFault):
    """Another run has the board. No hook may touch it."""


class PortDown(LabFault):
    """A terminal server refuses or drops the connection, as it does when its port is taken."""


class ConnectionDropped(LabFault):
    """An SSH server ended the connection unspoken, as it does while others are logging in."""


class LostMidway(LabFault):
    """The target answered, and was lost while it was provisioned."""


class Unrepeatable(LabFault):
    """Another attempt at a job did not go as the first had. No further one can settle that."""


class BuildFailed(CtrunError):
    """A build whose outputs were to become references crashed, hung or wrote a broken file."""

    exit_code = 1


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests what a misspelt word should have been."""
    choices = list(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {close[0]}?"
    return f"The choices are: {', '.join(choices)}."
