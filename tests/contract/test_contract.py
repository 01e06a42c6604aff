"""The shipped contract tests, on each real machine."""

import pytest

from ctrun.targets import contract

_EVERY_TEST = ["host", "openssh", "command", "yocto", "board", "adb", "busybox", "debian"]
EVERY_MACHINE = [*_EVERY_TEST, "console", "m4"]
# The emulated console takes seconds to open, so it gets the tests in which a real tty matters.
# The other tests reach the board's shell over SSH, and run the tunnel on a pseudo-terminal.
SHELLS = [*_EVERY_TEST, "terminal"]
_SHELL = contract.ShellContract
OTHER_MACHINES = {
    _SHELL.test_a_command_may_be_longer_than_dropbear_allows: [*SHELLS, "console"],
    _SHELL.test_the_deadline_kills_every_process: [*SHELLS, "console"],
    _SHELL.test_a_job_cannot_read_or_write_the_shells_channel: [*SHELLS, "console"],
    _SHELL.test_closing_stops_a_running_job_and_gives_it_no_result: [*SHELLS, "console"],
    # A sandbox's folder goes with its container, and the engine's tests clear those.
    _SHELL.test_a_dead_runs_folder_is_cleared_and_a_live_ones_is_not: [
        machine for machine in _EVERY_TEST if machine not in ("busybox", "debian")
    ],
}
# Each process is slow on the emulated phone, and these tests add none of its tools to the others.
NOT_OVER_ADB = (
    contract.TargetContract.test_an_expectation_never_changes_what_comes_back,
    _SHELL.test_jobs_run_side_by_side_up_to_the_slots,
    _SHELL.test_a_program_that_cannot_start_is_refused,
    _SHELL.test_a_program_for_another_architecture_is_refused,
    _SHELL.test_each_job_starts_in_an_empty_folder,
)
WAIT_FOR_SECONDS = (
    _SHELL.test_the_deadline_kills_every_process,
    _SHELL.test_jobs_run_side_by_side_up_to_the_slots,
)


def pytest_generate_tests(metafunc):
    machines = OTHER_MACHINES.get(metafunc.function, metafunc.cls.machines)
    if metafunc.function in NOT_OVER_ADB:
        machines = [machine for machine in machines if machine != "adb"]
    marks = [pytest.mark.slow] if metafunc.function in WAIT_FOR_SECONDS else []
    benches = [pytest.param(machine, marks=marks) for machine in machines]
    metafunc.parametrize("bench", benches, indirect=True)


class OnTheLabsMachines:
    @pytest.fixture
    def bench(self, request, bench_on):
        return bench_on(request.param)

    @pytest.fixture
    def program(self, bench, iut_for):
        return iut_for(bench.machine)


class TestEveryKind(OnTheLabsMachines, contract.TargetContract):
    machines = EVERY_MACHINE
    measures_cost = True


class TestKindsWithAShell(OnTheLabsMachines, contract.ShellContract):
    machines = SHELLS
