"""A lane: one shell on a target, with its own folder. It runs one job at a time.

No lane depends on another, not even for the programs. So every lab fault is handled the same way:
ctrun drops the lane and opens a new one, which provisions the target again.
"""

import itertools
import posixpath
import signal
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ctrun.targets.errors import LabFault
from ctrun.targets.identity import Identity
from ctrun.targets.job import MIB, DiskBudget, ExitStatus, Job, Outcome, OutputDir
from ctrun.targets.lifecycle.driver import Slot
from ctrun.targets.lifecycle.retry import AttemptHistory
from ctrun.targets.output_dir import prepare_destination, problem_with
from ctrun.targets.program import Program
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell import large_files
from ctrun.targets.shell.launch_line import launch_line
from ctrun.targets.shell.meter.emulation import IS_QEMU, emulator_of
from ctrun.targets.shell.meter.meter import NAME, meter_for, take_metered_cost, take_shell_cost
from ctrun.targets.shell.shell import LOG_BYTES, Shell, command_line
from ctrun.targets.shell.wine import Wine

_HEARTBEAT_SECONDS = 5
KILLED_STATUSES = {
    128 + sent for sent in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
}
"""These signals usually come from outside: from a user, a shutdown or a lack of memory."""


class Lane:
    copies_programs = True
    shares_its_disk = True
    """Whether anything but the program can fill the disk."""
    emulator_sha256: str | None = None
    """The hash of an emulator that the lane copied from the host."""
    wine: Wine | None = None
    meter: str | None = None
    """The path of the meter, if it runs on this target."""

    def __init__(self, shell: Shell, folder: str, settings: TargetSettings) -> None:
        self.shell = shell
        self.folder = folder
        self.settings = settings
        self.reusable = True
        """False when a job's files or processes could not be removed."""
        self._installed: dict[str, str] = {}
        self._launchers: dict[str, Sequence[str]] = {}
        self._access: dict[str, str] = {}
        """For each program, the option of `test` that says whether it can still run."""
        self._emulation: dict[str, str | None] = {}
        """For each program, what it runs under."""
        self._history = AttemptHistory()
        self._job_numbers = itertools.count()

    def emulator_for(self, program: Program, machine: str) -> list[str]:
        """Return a launcher for a program of another architecture, if the lane has one."""
        return []

    def install(self, role: str, program: Program, launcher: Sequence[str]) -> str:
        """Provision a program, and return its path on the target."""
        self.shell.log.step(f"provisioning {program.path} ({len(program.content)} bytes)")
        self._installed[role] = self._install(role, program)
        self._launchers[role] = launcher
        self._access[role] = "-x" if program.needs_execute_bit(bool(launcher)) else "-r"
        return self._installed[role]

    def install_meter(self, identity: Identity, programs: Mapping[str, Program]) -> None:
        """Prepare to measure cost. Where the meter does not run, the shell counts the time."""
        path, trial = f"{self.folder}/bin/{NAME}", ":"
        if identity.system.startswith("Linux") and (meter := meter_for(identity.machine)):
            self._send_program(path, meter)
            trial = f"{command_line('chmod', 555, path)} && {command_line(path, 1, 0)} sh -c :"
        said = self.shell.ask(f"{trial} && echo works; {IS_QEMU} && echo emulated")[1]
        if take_metered_cost(f"{said}\n".encode())[0] and "works" in said.split():
            self.meter = path
            self.shell.say(f"meter={command_line(path)}")
        else:
            self.shell.log.step("ctrun's meter does not run here, so memory is not measured")
        machine = "QEMU" if "emulated" in said.split() else None
        for role, program in programs.items():
            emulator = emulator_of(program, self.settings.launcher, identity.machine)
            self._emulation[role] = emulator or machine

    def path_of(self, role: str) -> str:
        return self._installed[role]

    def command(self, role: str, arguments: Sequence[str]) -> list[str]:
        return launch_line(self._launchers[role], self._installed[role], arguments)

    def finish_provisioning(self) -> None:
        """Do the last steps before the first job."""

    def run(self, job: Job, slot: Slot, history: AttemptHistory) -> Outcome:
        """Run a job. The slot is held only while the program runs, and not during transfers."""
        budget = job.disk_budget(self.settings.file_limit_mib)
        command = self.command(job.program, job.arguments)
        folder = self._make_job_folder()
        self._send_inputs(folder, job)
        with slot:
            deadline = self.settings.timeout or job.deadline
            self.shell.log.step(f"job started: {command_line(job.program, *job.arguments)}")
            exit_status = self.execute(folder, command, budget, deadline)
        self.shell.log.step(f"job {exit_status}")
        if cost := exit_status.cost:
            cost = replace(cost, emulation=self._emulation[job.program])
            exit_status = replace(exit_status, cost=cost)
        self._history = AttemptHistory() if exit_status.code in KILLED_STATUSES else history
        self._history.note(("status",), exit_status.code)
        outputs = {}
        for name in job.outputs:
            content = self._fetch(f"{folder}/{name}", budget.file_limit, job.expected.get(name))
            self._history.note(name, content)
            if content is not None:
                outputs[name] = content
        short = any(len(outputs.get(name, b"")) < size for name, size in job.outputs.items())
        output_dir_bytes = 0
        if output_dir := job.output_dir:
            sizes = large_files.sizes_in(self.shell, f"{folder}/{output_dir.folder}")
            problem = problem_with(sizes, budget.file_limit)
            self._fetch_output_dir(
                folder, output_dir, {} if problem or exit_status.code != 0 else sizes
            )
            exit_status = replace(exit_status, limit_hit=exit_status.limit_hit or problem)
            output_dir_bytes = sum(filter(None, sizes.values()))
            short |= output_dir_bytes < output_dir.expected_bytes
        self._clear(folder)
        if short or exit_status.code != 0:
            self._rule_out_lab_fault(job.program, budget)
            self._rule_out_lost_wine()
        return Outcome(exit_status, outputs, output_dir_bytes=output_dir_bytes)

    def execute(
        self, folder: str, command: list[str], budget: DiskBudget, deadline: float
    ) -> ExitStatus:
        return self._execute(folder, command, -(-budget.file_limit // 512), deadline)

    @contextmanager
    def scratch_folder(self) -> Iterator[str]:
        """Make a folder as for a job. After an error, closing the lane removes it."""
        yield (folder := self._make_job_folder())
        self._clear(folder)

    @property
    def link_is_slow(self) -> bool:
        return False

    def send(self, path: str, content: bytes) -> None:
        self._put(path, content)

    def receive(self, path: str, limit: int) -> bytes | None:
        self._history = AttemptHistory()
        return self._fetch(path, limit, None)

    def rule_out_lab_faults(self, role: str, budget: DiskBudget, history: AttemptHistory) -> None:
        """After a failure, raise LabFault if something that the program needs has gone."""
        self._history = history
        self._rule_out_lab_fault(role, budget)
        self._rule_out_lost_wine()

    def close(self, grace: float) -> None:
        self.shell.close(grace)

    def _make_job_folder(self) -> str:
        folder = f"{self.folder}/job{next(self._job_numbers)}"
        self._make_folder(folder)
        return folder

    def _make_folder(self, folder: str) -> None:
        self._must("mkdir", folder)

    def _rule_out_lab_fault(self, role: str, budget: DiskBudget) -> None:
        """Raise LabFault if the program or the disk space is gone. A full disk may exit with 0."""
        if not self.shell.call("test", self._access[role], self._installed[role])[0]:
            self._history.retract()
            raise LabFault(f"{self._installed[role]} has gone from the target")
        if not self.shell.call("has_room", budget.needed, disk_bytes=budget.needed)[0]:
            self._history.retract()
            raise LabFault(f"no room to write {budget.needed / MIB:.1f} MiB in {self.folder}")

    def _rule_out_lost_wine(self) -> None:
        if self.wine and not self.wine.is_alive():
            self._history.retract()
            raise LabFault("the Wine server has gone")

    def _install(self, role: str, program: Program) -> str:
        path = f"{self.folder}/bin/{role}/{program.path.name}"
        self._must("mkdir", f"{self.folder}/bin/{role}")
        self._send_program(path, program)
        self._must("chmod", "555", path)
        return path

    def _send_program(self, path: str, program: Program) -> None:
        self.shell.put(path, program.content)

    def _put(self, path: str, content: bytes, shared: bool = False) -> None:
        """Send a file. `shared` says that other jobs will need the same content."""
        self.shell.put(path, content)

    def _send_inputs(self, folder: str, job: Job) -> None:
        for name, content in job.inputs.items():
            self._put(f"{folder}/{name}", content, shared=name in job.shared)
        folders = {*job.folders, *map(posixpath.dirname, job.files)} - {""}
        if job.output_dir:
            folders.add(job.output_dir.folder)
        if folders:
            self._must("mkdir", "-p", *(f"{folder}/{name}" for name in sorted(folders)))
        for name, source in job.files.items():
            self._upload_file(source, f"{folder}/{name}")
            if source.stat().st_mode & stat.S_IXUSR:
                self._must("chmod", "+x", f"{folder}/{name}")

    def _upload_file(self, source: Path, path: str) -> None:
        if source.stat().st_size > large_files.PIECE:
            large_files.upload(self.shell, source, path)
        else:
            self._put(path, source.read_bytes())

    def _fetch_output_dir(
        self, folder: str, output_dir: OutputDir, sizes: Mapping[str, int | None]
    ) -> None:
        prepare_destination(output_dir)
        for name, size in sizes.items():
            destination = output_dir.destination / name
            destination.parent.mkdir(parents=True, exist_ok=True)
            self._download_file(f"{folder}/{output_dir.folder}/{name}", size or 0, destination)

    def _download_file(self, path: str, size: int, destination: Path) -> None:
        if size > large_files.PIECE:
            large_files.download(self.shell, path, size, destination)
            return
        content = self._fetch(path, size, None) if size else b""
        if content is None or len(content) != size:
            raise LabFault(f"cannot read {path} on the target")
        destination.write_bytes(content)

    def _execute(self, folder: str, command: list[str], blocks: int, deadline: float) -> ExitStatus:
        self.shell.say(command_line("start", folder, blocks, *command))
        leader = self.shell.expect("started")
        started = time.monotonic()
        status = self._await_status(started + deadline)
        seconds = time.monotonic() - started
        if status is None:
            self.shell.say(f"{command_line('stop_job', leader)}; report stopped")
            self.shell.expect("stopped")
            self.shell.wait_for("ended", self.shell.timeout)
        if self.shell.wait_for("finished", self.shell.timeout) is None:
            self.reusable = False
        cost, log = (take_metered_cost if self.meter else take_shell_cost)(self.shell.take_text())
        if self.meter and not cost and status in (126, 127):
            raise LabFault(f"{self.meter} cannot start a program: {log.decode(errors='replace')}")
        return ExitStatus(status, seconds, log[-LOG_BYTES:], cost=cost)

    def _await_status(self, deadline: float) -> int | None:
        while True:
            left = deadline - time.monotonic()
            status = self.shell.wait_for("ended", min(left, _HEARTBEAT_SECONDS))
            if status is None:
                # Silence is a hang only if the link is alive, and the status was not just late.
                self.shell.say("report alive")
                self.shell.expect("alive")
                status = self.shell.wait_for("ended", 0)
            if status is not None:
                if not status.isdecimal():
                    raise LabFault(f"the shell gave {status!r} as an exit status")
                return int(status)
            if left <= _HEARTBEAT_SECONDS:
                return None

    def _fetch(self, path: str, limit: int, expected: bytes | None) -> bytes | None:
        return self.shell.get(path, limit)

    def _clear(self, folder: str) -> None:
        if not self.shell.call("erase", folder)[0]:
            self.reusable = False

    def _must(self, *words: str) -> None:
        succeeded, said = self.shell.call(*words)
        if not succeeded:
            raise LabFault(said or f"{command_line(*words)} failed")
