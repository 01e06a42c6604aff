"""The way that a program ended, in words."""

import re
import signal

from ctrun.runner.text import printable
from ctrun.targets.job import Ending


def ending_problem(ending: Ending) -> str | None:
    """None if the program ended well."""
    if ending.status is None:
        return f"hung, and was stopped at its deadline of {ending.seconds:.0f} s"
    if ending.status == 128 + signal.SIGXFSZ:
        return "wrote without end, and was stopped at the limit of file size"
    if ending.status - 128 in set(signal.Signals):
        return f"crashed with {signal.Signals(ending.status - 128).name}"
    return f"exited with status {ending.status}" if ending.status else None


def log_text(ending: Ending) -> str | None:
    """The end of what it printed. EVS counts frames with backspaces, so they end a line too."""
    lines = re.split(r"[\r\n\b]+", ending.log.decode(errors="replace").expandtabs())
    return printable("\n".join(line.rstrip() for line in lines if line.strip())) or None
