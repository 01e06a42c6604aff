"""Windows programs, through a real Wine."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB, DiskBudget, Job
from ctrun.targets.program import load_program
from ctrun.targets.registry import find_kind, make_target
from tests.lab.programs import compile_c
from tests.lab.tools import eventually
from tests.lab.wine import MINGW, wine_processes, wine_servers
from tests.project import write_script


def job(*arguments, inputs=None):
    return Job("iut", arguments, inputs or {}, {"out": 3}, 60)


@pytest.fixture
def host(bench_on, wine_cache):
    return bench_on("host")


@pytest.fixture
def program(iut_for):
    return iut_for("wine")


@pytest.mark.parametrize("machine", ["host", "openssh"])
def test_one_server_runs_every_job_and_ends_with_the_target(bench_on, machine, program, wine_cache):
    bench = bench_on(machine)
    target = bench.open(program, slots=1)
    servers = wine_servers(bench.workdir)
    assert (len(servers), target.identity.platform.count(", Wine wine-")) == (1, 1)
    content = bytes(range(256)) + b"\r\n\x1a"
    copied = target.run(job("copy", "a b é", "out", inputs={"a b é": content}))
    assert (copied.exit_status.code, copied.outputs) == (0, {"out": content})
    assert exit_problem(target.run(job("exit", "255")).exit_status) == "exited with status 255"
    assert target.run(job("exit", "256")).exit_status.code != 0
    assert exit_problem(target.run(job("abort")).exit_status)
    assert exit_problem(target.run(job("overflow")).exit_status)
    endless = target.run(job("endless"))
    assert (endless.exit_status.code, len(endless.outputs["out"]) < 2 * MIB) == (153, True)
    assert target.run(job("count")).outputs == {"out": b"1 7"}
    assert wine_servers(bench.workdir) == servers
    target.close()
    eventually(lambda: not wine_processes(bench.workdir) and not bench.files())


@pytest.mark.parametrize("uses_only_files", [False, True])
def test_only_a_program_that_needs_none_goes_without_drivers(host, program, uses_only_files):
    programs = {"iut": replace(load_program(program, "key"), uses_only_files=uses_only_files)}
    settings = find_kind("local").settings(kind="local", workdir=host.workdir)
    with closing(make_target("host", settings, programs)) as target:
        target.open(DiskBudget.of([], [3], None))
        assert target.run(job("count")).outputs == {"out": b"1 7"}
        running = " ".join(wine_processes(host.workdir).values())
    # Without services.exe, Wine would boot again for each job.
    assert ("services.exe" in running, "winedevice.exe" in running) == (True, not uses_only_files)


def test_a_crash_is_named_though_its_status_looks_like_a_signal(host, tmp_path):
    (tmp_path / "crash.c").write_text("volatile int zero; int main(void) { return 5 / zero; }")
    exit_status = (
        host.open(compile_c(MINGW, tmp_path / "crash.exe", tmp_path / "crash.c"))
        .run(job())
        .exit_status
    )
    assert (exit_status.code, exit_problem(exit_status)) == (
        148,
        "crashed with an unhandled division by zero",
    )


def test_a_hang_costs_neither_the_server_nor_another_job(host, program):
    target = host.open(program, timeout=3, slots=1)
    servers = wine_servers(host.workdir)
    assert target.run(job("hang")).exit_status.code is None
    assert target.run(job("count")).outputs == {"out": b"1 7"}
    assert wine_servers(host.workdir) == servers


def test_closing_one_target_leaves_the_others_wine_alone(host, program):
    first, second = host.open(program), host.open(program)
    first.close()
    outcome = second.run(job("count"))
    assert (outcome.outputs, outcome.lab_faults) == ({"out": b"1 7"}, [])
    assert len(wine_servers(host.workdir)) == 1


def test_a_server_that_dies_under_a_job_is_a_lab_fault(host, tmp_path):
    marker = tmp_path / "server killed"
    (tmp_path / "wait.c").write_text(
        "#include <stdio.h>\nint main(int count, char **words) {"
        'fclose(fopen("started", "w")); while (!fopen(words[1], "r"));'
        'return fputs("end", fopen("out", "w")) < 0; }'
    )
    target = host.open(compile_c(MINGW, tmp_path / "wait.exe", tmp_path / "wait.c"), slots=1)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(target.run, job(f"Z:{marker}"))
        eventually(lambda: any(name.endswith("/started") for name in host.files()))
        (server,) = wine_servers(host.workdir)
        os.kill(server, signal.SIGKILL)
        eventually(lambda: server not in wine_servers(host.workdir))
        marker.touch()
        outcome = running.result()
    assert (outcome.outputs, outcome.lab_faults) == ({"out": b"end"}, ["the Wine server has gone"])


def test_a_missing_dll_is_not_the_programs_failure(host, tmp_path):
    (tmp_path / "lib.c").write_text("__declspec(dllexport) int zero(void) { return 0; }")
    (tmp_path / "main.c").write_text("int zero(void); int main(void) { return zero(); }")
    library = compile_c(MINGW, tmp_path / "vendor.dll", "-shared", tmp_path / "lib.c")
    target = host.open(compile_c(MINGW, tmp_path / "main.exe", tmp_path / "main.c", library))
    assert target.run(job()).exit_status.code == 0
    with pytest.raises(SetupError, match="a Windows library"):
        load_program(library, "key")
    library.unlink()
    with pytest.raises(LabFault, match=r"could not be started: Library vendor\.dll .* not found"):
        check_started(target.run(job()))


def test_wine_as_the_launcher_keeps_the_users_prefix_unchanged(
    host, program, wine_cache, tmp_path, monkeypatch
):
    host.open(program).close()
    (whole,) = (ready.parent for ready in wine_cache.glob("ctrun/wine/*/ready"))
    theirs = tmp_path / "their prefix"
    shutil.copytree(whole, theirs, symlinks=True, ignore=shutil.ignore_patterns("windows"))
    (theirs / "drive_c/windows").symlink_to(whole / "drive_c/windows")
    (theirs / "drive_c/mine").write_bytes(b"own")
    registry = (theirs / "system.reg").read_bytes()
    monkeypatch.setenv("WINEPREFIX", str(theirs))
    (plain := shutil.copy(program, tmp_path / "no extension")).chmod(0o644)
    wrapper = write_script(tmp_path / "wine", 'exec wine "$@"')
    reading = job("copy", "C:\\mine", "out")
    assert host.open(plain, launcher=[str(wrapper)]).run(reading).outputs == {"out": b"own"}
    assert host.open(plain).run(reading).exit_status.code == 1
    assert (theirs / "system.reg").read_bytes() == registry


def test_without_wine_the_message_gives_the_install_command(host, program, tmp_path, monkeypatch):
    (tools := tmp_path / "tools").mkdir()
    for tool in [
        "env",
        "sh",
        "cat",
        "chmod",
        "grep",
        "head",
        "mkdir",
        "rm",
        "tail",
        "uname",
        "wc",
        "df",
    ]:
        (tools / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tools))
    with pytest.raises(
        SetupError, match=r"(?s)iut.exe is a Windows program.*apt install wine wine32"
    ):
        host.open(program)


def test_a_windows_file_tells_its_machine_and_must_be_whole(program, tmp_path):
    loaded = load_program(program, "key")
    assert (loaded.machine, loaded.is_windows) == ("i686", True)
    subprocess.run(["i686-w64-mingw32-strip", "-o", tmp_path / "cut.exe", program], check=True)
    for size in (-1000, 300, 140):
        (tmp_path / "cut.exe").write_bytes((tmp_path / "cut.exe").read_bytes()[:size])
        with pytest.raises(SetupError, match=r"cut\.exe: a Windows program that is cut short"):
            load_program(tmp_path / "cut.exe", "key")


def test_a_file_that_only_a_launcher_can_run_needs_no_execute_bit(bench_on, tmp_path):
    (script := tmp_path / "script").write_text("exit 5\n")
    outcome = bench_on("host").open(script, launcher="sh").run(job())
    assert (outcome.exit_status.code, outcome.lab_faults) == (5, [])
    script.write_text("#!/bin/sh\n")
    with pytest.raises(SetupError, match=r"chmod \+x"):
        bench_on("host").open(script, launcher="nice")


def test_closing_while_the_prefix_is_made_leaves_no_process(host, program, tmp_path, monkeypatch):
    wine = write_script(tmp_path / "wine", '[ "$1" != wineboot ] || sleep 600; exec wine "$@"')
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("WINEPREFIX", str(tmp_path / "none"))
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(host.open, program, launcher=[str(wine)])
        eventually(lambda: wine_processes(tmp_path / "cache"))
        host.targets[0].close()
        with pytest.raises(LabFault):
            opening.result()
    assert (wine_processes(tmp_path / "cache"), host.files()) == ({}, [])
    assert not list(tmp_path.glob("cache/ctrun/wine/*/ready"))


def test_each_lane_has_its_own_temporary_folder(host, tmp_path):
    (tmp_path / "temp.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <direct.h>\n"
        'int main(void) { return _chdir(getenv("TEMP")) || !fopen("left here", "w"); }'
    )
    target = host.open(compile_c(MINGW, tmp_path / "temp.exe", tmp_path / "temp.c"))
    assert target.run(job()).exit_status.code == 0
    assert any(name.endswith("/left here") for name in host.files())
