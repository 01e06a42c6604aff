"""The way that a program ended, in words."""

import re
import signal

from ctrun.runner.text import printable
from ctrun.targets.errors import LabFault
from ctrun.targets.job import Ending, Outcome


def check_started(outcome: Outcome) -> None:
    """A program that a shell, QEMU or Wine could not start has not been tested."""
    ending = outcome.ending
    by_qemu = ending.status in (1, 255) and re.match(rb"qemu-[\w-]+: ", ending.log)
    # A file that the kernel will not run is given to a shell, as if it were a script.
    as_script = re.search(rb"\x7fELF|: (line )?1: [Ss]yntax error", ending.log)
    no_dll = re.search(rb"err:module:import_dll (Library [^\r\n]* not found)", ending.log)
    no_trace = not (outcome.outputs or ending.limit_hit)
    if no_dll and no_trace and ending.status:
        lack = printable(no_dll[1].decode(errors="replace"))
        raise LabFault(f"the program could not be started: {lack}")
    if ending.log and no_trace and (ending.status in (126, 127) or by_qemu or as_script):
        last_words = (log_text(ending) or "").rpartition("\n")[2]
        raise LabFault(f"the program could not be started: {last_words}")


def ending_problem(ending: Ending) -> str | None:
    """None if the program ended well."""
    if ending.limit_hit:
        return ending.limit_hit
    if ending.status is None:
        return f"hung, and was stopped at its deadline of {ending.seconds:.0f} s"
    # Under Wine, the status is part of a Windows error code, and may look like a signal.
    crash = re.search(rb"wine: Unhandled ([a-z -]+?) (on|at|0x)", ending.log)
    if crash and ending.status:
        return f"crashed with an unhandled {crash[1].decode()}"
    if ending.status == 128 + signal.SIGXFSZ:
        return "wrote without end, and was stopped at the limit of file size"
    if ending.status == 128 + signal.SIGKILL:
        return "was killed by SIGKILL, as happens when memory runs out"
    if ending.status - 128 in set(signal.Signals):
        return f"crashed with {signal.Signals(ending.status - 128).name}"
    return f"exited with status {ending.status}" if ending.status else None


def last_lines(log: str | None) -> str:
    """The end of a log, to follow a message."""
    return "".join(f"\n| {line}" for line in (log or "").splitlines()[-3:])


def log_text(ending: Ending) -> str | None:
    """The end of what it printed. EVS counts frames with backspaces, so they end a line too."""
    lines = re.split(r"[\r\n\b]+", ending.log.decode(errors="replace").expandtabs())
    return printable("\n".join(line.rstrip() for line in lines if line.strip())) or None
