"""Running one call on a lane, and finding out what it did."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

from ctrun.targets.call import Call, Effects, too_much_written
from ctrun.targets.errors import Inconclusive, LabFault
from ctrun.targets.job import ExitStatus, Job, Outcome
from ctrun.targets.lifecycle.driver import Slot
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.shell.calls.folder import CallFolder
from ctrun.targets.shell.calls.survey import TREE, Survey
from ctrun.targets.shell.lane import KILLED_STATUSES, Lane
from ctrun.targets.shell.shell import LOG_BYTES, command_line

_STOPPING_GRACE = 1.0


class CallRunner:
    _disk_was_full: ClassVar[float] = 0
    """When any lane last found that. It then freed the room, perhaps too late for the others."""

    def __init__(self, lane: Lane) -> None:
        self._lane, self._folder = lane, CallFolder(lane)

    def run(self, job: Job, call: Call, slot: Slot, history: AttemptHistory) -> Outcome:
        lane, folder, budget = self._lane, self._folder, job.disk_budget(None)
        files = {f"{TREE}{path}": content for path, content in call.files.items()}
        folders = set(_in_tree(call.folders))
        command = ["sh", "-c", _wrapper(call), f"./{TREE}{call.folder}"]
        command += lane.command(job.program, job.arguments)
        with call.cancellation.stops_with(self._stop):
            began = time.monotonic()
            folder.fill(folders, files | ({"stdin": call.stdin} if _needs_stdin_file(call) else {}))
            folder.for_all("chmod +x", _in_tree(call.executables))
            with slot:
                lane.shell.log.step(f"job started: {command_line(job.program, *job.arguments)}")
                deadline = lane.settings.timeout or job.deadline
                status = lane.execute(folder.path, command, budget, deadline)
            lane.shell.log.step(f"job {status}")
            history = AttemptHistory() if status.code in KILLED_STATUSES else history
            history.note(("status",), status.code)
            try:
                found = self._survey(call, files, began, history)
            except Inconclusive:
                lane.reusable = False  # closing it removes the files
                raise
            changed = folder.fetch_changed(found.sizes, files)
            stdout, stderr = changed.pop("stdout"), changed.pop("stderr")
            history.note(("outputs",), hash((stdout, *sorted(changed.items()))))
            removed = (files.keys() - found.sizes.keys()) | (folders - found.folders - {TREE})
            folder.confirm_removed(removed - found.others - found.sizes.keys() - found.folders)
            if status.code != 0:
                lane.rule_out_lab_faults(job.program, replace(budget, needed=0), history)
            folder.clear(folders)
        effects = Effects(
            stdout,
            stderr,
            stdin_read=_stdin_read(call, status, found),
            files=dict(zip(_on_host(changed), changed.values(), strict=True)),
            executables=set(_on_host(found.executables)),
            folders=_on_host(found.folders - folders),
            removed=_on_host(removed - found.others),
            others=_on_host(found.others),
        )
        status = replace(status, log=(stdout[-LOG_BYTES:] + stderr[-LOG_BYTES:])[-LOG_BYTES:])
        return Outcome(status, {}, output_dir_bytes=effects.size, effects=effects)

    def _survey(
        self, call: Call, sent: dict[str, bytes], began: float, history: AttemptHistory
    ) -> Survey:
        if not (found := self._folder.survey(len(sent) + len(call.folders))):
            history.retract()
            raise LabFault(f"cannot list {self._folder.path} on the target")
        sizes = found.sizes.items()
        if sum(size for n, size in sizes if n not in sent or size != len(sent[n])) >= call.limit:
            raise too_much_written(call.limit)
        if not found.has_room:
            CallRunner._disk_was_full = time.monotonic()
        if CallRunner._disk_was_full > began:
            history.retract()
            raise LabFault(f"no room is left in {self._lane.folder}")
        return found

    def _stop(self) -> None:
        self._lane.reusable = False
        self._lane.close(_STOPPING_GRACE)


def _wrapper(call: Call) -> str:
    """A script that runs "$@" in the folder "$0", with its streams in files."""
    merging = " 2>&1" if call.merges_streams else ""
    program = f'exec >>stdout 2>>stderr{merging}; cd "$0" && exec "$@"'
    if not call.stdin:
        return program
    if not _needs_stdin_file(call):
        counting = "if read -r line; then echo 1; else echo 0; fi"
        return f"echo | {{ ({program}); status=$?; {counting} >unread; exit $status; }}"
    counted = f"{{ ({program}); status=$?; cat | wc -c >unread; exit $status; }}"
    if call.stdin_is_pipe:
        return f"{{ cat stdin || rm stdout; }} | {counted}"  # no stdout means a lab fault
    return f"{counted} <stdin"


def _needs_stdin_file(call: Call) -> bool:
    """An open pipe with nothing in it is common, and is offered as one line break."""
    return bool(call.stdin) and not (call.stdin_is_pipe and call.stdin == b"\n")


def _stdin_read(call: Call, status: ExitStatus, found: Survey) -> int:
    if found.stdin_unread is not None:
        return max(0, len(call.stdin) - found.stdin_unread)
    if call.stdin and status.code not in (None, *KILLED_STATUSES):
        raise LabFault("cannot tell how much of its input the program read")
    return 0


def _in_tree(paths: Iterable[str]) -> list[str]:
    return [f"{TREE}{path}".rstrip("/") for path in paths]


def _on_host(names: Iterable[str]) -> list[str]:
    return [name.removeprefix(TREE) for name in names]
