"""Serving a `Call` to the agent. It has no stdin, and keeps only the end of what is printed."""

import posixpath
from dataclasses import replace

from ctrun.targets.call import MAX_ENTRIES, Call, Effects, too_much_written
from ctrun.targets.job import Job, Outcome
from ctrun.targets.kinds.serial.agent.case import AgentCase, Greeting
from ctrun.targets.kinds.serial.agent.link import AgentLink
from ctrun.targets.lifecycle.retry import AttemptHistory

_NULL = "/dev/null"


class AgentCall(AgentCase):
    def __init__(
        self, link: AgentLink, greeting: Greeting, job: Job, call: Call, history: AttemptHistory
    ) -> None:
        job = replace(job, inputs={**call.files, _NULL: b""}, expected=call.files)
        super().__init__(link, greeting, job, job.disk_budget(None), history)
        self._call, self._is_cut = call, False
        self._max_files = len(self._files) + MAX_ENTRIES

    def run(self, deadline: float) -> Outcome:
        status, call = super().run(deadline).exit_status, self._call
        del self._files[_NULL]
        now = ((name, bytes(content)) for name, content in self._files.items())
        files = {name: content for name, content in now if content != call.files.get(name)}
        remarks = {
            f"the agent kept only the last {len(status.log)} bytes that the program printed. "
            "Build the firmware with a larger CTRUN_LOG for more.": self._is_cut,
            "the agent gives the program no standard input.": call.stdin.strip(),
        }
        effects = Effects(
            status.log, files=files, remarks=[s for s, holds in remarks.items() if holds]
        )
        if effects.size >= call.limit:
            raise too_much_written(call.limit)
        return Outcome(status, {}, effects=effects)

    def _find_file(self, name: str) -> str | None:
        path = posixpath.normpath(posixpath.join(self._call.folder, name))
        is_in_a_folder = posixpath.dirname(path) in self._call.folders
        return (
            path if path == _NULL or (is_in_a_folder and path not in self._call.folders) else None
        )

    def _fetch_log(self, status: int, kept: int, oldest: int) -> bytes:
        self._is_cut = oldest != kept
        return self._chunks.whole(kept)
