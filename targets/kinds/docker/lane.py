"""A lane with its own container. Only the IUT can cause what goes wrong inside it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from types import MappingProxyType

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB, DiskBudget, ExitStatus, Job, Outcome
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.lifecycle.driver import Slot
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.program import Program, cannot_run, load_program
from ctrun.targets.shell.lane import Lane
from ctrun.targets.shell.meter.meter import stored_program
from ctrun.targets.shell.shell import command_line

_QEMU_NAMES = {"aarch64": "aarch64", "arm": "arm", "i686": "i386", "x86_64": "x86_64"}
_CHORES = "ctrun-chores"
_TRUST = "CTRUN_TRUST_DOCKER_LIMITS"
_OOM_KILLS = {"memory.events:oom_kill", "memory.oom_control:oom_kill"}
_MEMORY_LIMIT_HITS = {"memory.events:oom", "memory.failcnt:", "memory.memsw.failcnt:"}


class SandboxLane(Lane):
    settings: DockerSettings
    shares_its_disk = False
    _digest_tags: Mapping[str, str] = MappingProxyType({})
    """For each output of the running job that has an expected content, the tag of its report."""

    def emulator_for(self, program: Program, machine: str) -> list[str]:
        """Use the image's QEMU, or else the host's. The engine then needs no binfmt set-up."""
        if program.machine not in _QEMU_NAMES or not cannot_run(machine, program.machine):
            return []
        name = f"qemu-{_QEMU_NAMES[program.machine]}-static"
        if self.shell.call("runnable", name)[0]:
            return [name]
        path = shutil.which(name)
        qemu = load_program(Path(path), "PATH") if path else None
        if qemu is None or qemu.machine != machine:
            raise SetupError(
                f"{program.path.name} is an {program.machine} program, but the engine is {machine}."
                f"\nInstall {name} (package qemu-user-static) on this machine or in the image."
            )
        if name not in self._installed:
            self.install(name, qemu, [])
            self.emulator_sha256 = qemu.sha256
        return [self._installed[name]]

    def finish_provisioning(self) -> None:
        self.shell.load("kinds/docker/sandbox.sh")
        if self.meter and (chores := stored_program(f"{__package__}.chores", _CHORES, "x86_64")):
            self.shell.call("use_chores", self._install(_CHORES, chores))
        if not self.shell.call("runnable", "setsid")[0]:
            raise SetupError("the image has no setsid.\nInstall busybox or util-linux in it.")
        if not os.environ.get(_TRUST):
            self._check_limits()
        self._must("remember_files")

    def _check_limits(self) -> None:
        """Ask the kernel. An engine may drop a limit that it cannot set, and only warn of it."""
        found = dict(word.partition("=")[::2] for word in self.shell.call("limits")[1].split())
        memory, processes = self.settings.memory_mib * MIB, self.settings.processes
        limits = {
            "memory": (found.get("memory.max") or found.get("memory.limit_in_bytes"), memory),
            "processes": (found.get("pids.max"), processes),
            # A kernel that does not count swap has neither file.
            "swap": (found.get("memory.swap.max", "0"), 0),
            "memory and swap": (found.get("memory.memsw.limit_in_bytes", "0"), memory),
        }
        for name, (value, most) in limits.items():
            if not (value and value.isdecimal() and int(value) <= most):
                raise SetupError(
                    f"the engine cannot enforce the sandbox's limits: in the container, the limit "
                    f"on {name} is {value or 'missing'}, and it should be {most}.\n"
                    "The engine needs the cgroup controllers memory and pids, and a rootless one "
                    f"needs cgroup v2. If a container cannot see its limits, set {_TRUST}=1."
                )

    def run(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome:
        folder = self._make_job_folder()
        # No tag is used twice, so a report that was never read cannot count for a later job.
        self._digest_tags = {
            f"{folder}/{name}": f"digest{next(self._job_numbers)}"
            for name in job.outputs
            if job.expected.get(name)
        }
        try:
            return super().run(job, slot, history)
        finally:
            self._digest_tags = {}

    def _make_job_folder(self) -> str:
        return f"{self.folder}/job"  # sandbox.sh makes it once, and `_clear` empties it

    def _fetch(self, path: str, limit: int, expected: bytes | None) -> bytes | None:
        if expected:  # hashing a file is faster than fetching it through the engine
            said = self.shell.expect(self._digest_tags[path], len(expected))
            if said == f"{sha256(expected).hexdigest()}  -":
                return expected
        return self.shell.capture(command_line("content_of", path), limit)

    def _execute(self, folder: str, command: list[str], blocks: int, deadline: float) -> ExitStatus:
        exit_status = super()._execute(folder, command, blocks, deadline)
        self.shell.say("settle")
        for path, tag in self._digest_tags.items():  # asking now saves a round trip
            self.shell.say(command_line("report_digest", tag, path))
        counters = set(self.shell.expect("settled").split())
        limit = None
        if counters & _OOM_KILLS:
            if not counters & _MEMORY_LIMIT_HITS:
                raise LabFault("the engine's machine ran out of memory")
            limit = (
                f"ran out of memory, and was killed at the limit of {self.settings.memory_mib} MiB"
            )
        elif "pids.events:max" in counters:
            limit = f"started processes without end, up to the limit of {self.settings.processes}"
        if limit:
            self.reusable = False  # the counters cannot be reset
        return replace(exit_status, limit_hit=limit)

    def _clear(self, folder: str) -> None:
        if not self.shell.run(f"{command_line('empty', folder)} && untouched")[0]:
            self.reusable = False

    def _rule_out_lab_fault(self, role: str, budget: DiskBudget) -> None:
        """Do nothing. Only the IUT can have filled this disk or removed the program."""
