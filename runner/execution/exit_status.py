"""The way that a program ended, in words."""

import re
import signal

from ctrun.runner.text import log_excerpt, printable
from ctrun.targets.errors import LabFault
from ctrun.targets.job import ExitStatus, Outcome

_QEMU_COMPLAINT = re.compile(rb"\Aqemu-[\w-]+: |\nqemu-[\w-]+: .*\s*\Z")  # the first or last line
_WINE_COMPLAINT = re.compile(rb"err:module:import_dll (Library [^\r\n]* not found)")
_LOADER_COMPLAINT = re.compile(
    rb"error while loading shared libraries|Error loading shared library"
)


def check_started(outcome: Outcome) -> None:
    """Raise LabFault if a shell, a loader, QEMU or Wine could not start the program."""
    exit_status = outcome.exit_status
    if outcome.outputs or exit_status.limit_hit:
        return
    check_loaded(exit_status)
    # A file that the kernel will not run is given to a shell, as if it were a script.
    as_script = re.search(rb"\x7fELF|: (line )?1: [Ss]yntax error", exit_status.log)
    if exit_status.log and (exit_status.code in (126, 127) or as_script):
        raise _not_started(exit_status)


def check_loaded(exit_status: ExitStatus) -> None:
    """Raise LabFault if a loader, QEMU or Wine says that it could not start the program."""
    code, log = exit_status.code, exit_status.log
    if code and (no_dll := _WINE_COMPLAINT.search(log)):
        lack = printable(no_dll[1].decode(errors="replace"))
        raise LabFault(f"the program could not be started: {lack}")
    by_qemu = code in (1, 255) and _QEMU_COMPLAINT.search(log)
    if by_qemu or (code == 127 and _LOADER_COMPLAINT.search(log)):
        raise _not_started(exit_status)


def _not_started(exit_status: ExitStatus) -> LabFault:
    last_words = (log_text(exit_status) or "").rpartition("\n")[2]
    return LabFault(f"the program could not be started: {last_words}")


def exit_problem(exit_status: ExitStatus) -> str | None:
    """Describe a crash, a hang or a bad exit status. None if the program ended well."""
    if exit_status.limit_hit:
        return exit_status.limit_hit
    if exit_status.code is None:
        return f"hung, and was stopped at its deadline of {exit_status.seconds:.0f} s"
    # Under Wine, the status is part of a Windows error code, and may look like a signal.
    crash = re.search(rb"wine: Unhandled ([a-z -]+?) (on|at|0x)", exit_status.log)
    if crash and exit_status.code:
        return f"crashed with an unhandled {crash[1].decode()}"
    if exit_status.code == 128 + signal.SIGXFSZ:
        return "wrote without end, and was stopped at the limit of file size"
    if exit_status.code == 128 + signal.SIGKILL:
        return "was killed by SIGKILL, as happens when memory runs out"
    if exit_status.code - 128 in set(signal.Signals):
        return f"crashed with {signal.Signals(exit_status.code - 128).name}"
    return f"exited with status {exit_status.code}" if exit_status.code else None


def last_lines(log: str | None) -> str:
    """An excerpt of a log, to follow a message."""
    return "".join(f"\n{line}" for line in log_excerpt(log))


def log_text(exit_status: ExitStatus) -> str | None:
    """Decode the end of what a program printed. A backspace ends a line too: EVS prints many."""
    lines = re.split(r"[\r\n\b]+", exit_status.log.decode(errors="replace").expandtabs())
    return printable("\n".join(line.rstrip() for line in lines if line.strip())) or None
