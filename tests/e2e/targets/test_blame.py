"""Whose fault it is. A launcher must not hide a failure, and the lab must not cause one."""

from hashlib import sha256

import pytest

from ctrun.targets.contract.bench import job
from ctrun.targets.errors import SetupError
from tests.lab.tools import require
from tests.project import write_script

ONE_CASE = ("evs", "-k", "dec/demo8*")


@pytest.fixture
def host(bench_on):
    return bench_on("host")


def shell(script):
    return ["sh", "-c", script, "-"]


def test_a_hidden_status_is_refused_unless_every_report_says_so(project):
    project.wrap("decoder", 'codec "$@"; kill -ABRT $$')
    project.set("targets.local", launcher=shell('"$@"; exit 0'))
    project.ctrun(*ONE_CASE).refused("hides the exit status", "targets.local.launcher_hides_status")
    project.set("targets.local", launcher_hides_status=True)
    run = project.ctrun(*ONE_CASE)
    files = [(run.folder / name).read_text() for name in ("report.html", "junit.xml")]
    assert run.code == 0
    for report in (run.target["statement"], " ".join(run.stdout.split()), *files):
        assert "A crash may have gone unseen" in report
    project.set("targets.local", launcher_hides_status=None)
    project.ctrun(*ONE_CASE, "--resume").refused("hides the exit status")


@pytest.mark.parametrize(
    ("launcher", "ending"),
    [
        ('"$@" | cat', "exited with status 7"),
        ('"$@"; [ $? -lt 128 ] || exit 1', "exited with status 7"),
        ('"$@"; status=$?; [ $status -gt 128 ] || exit $status', "crashed"),
    ],
)
def test_a_launcher_must_pass_on_both_a_status_and_a_crash(host, launcher, ending):
    with pytest.raises(SetupError, match=f"exited with 0 after a test program {ending}"):
        host.open("true", launcher=shell(launcher))


@pytest.mark.parametrize("launcher", ["env", "sh", shell('"$@" >/dev/null || exit 1')])
def test_a_program_that_always_ends_well_is_neither_probed_nor_refused(host, tmp_path, launcher):
    target = host.open(f"echo >>{tmp_path}/calls; echo done >out", launcher=launcher)
    assert target.run(job()).outputs == {"out": b"done\n"}
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_simulator_is_probed_with_the_program_itself(host, arm_build, tmp_path):
    qemu = require("qemu-aarch64-static")
    simulator = write_script(tmp_path / "simulator", f'exec {qemu} "$@"')
    host.open(arm_build / "demo_dec", launcher=[str(simulator)])
    # Like semihosting, it reports its own errors and loses the program's.
    write_script(simulator, f'head -c 4 "$1" | grep -q ELF || exit 1; {qemu} "$@"; exit 0')
    with pytest.raises(SetupError, match=r"seems to hide the exit status.*demo_dec"):
        host.open(arm_build / "demo_dec", launcher=[str(simulator)])


def test_a_changed_script_of_the_launcher_reuses_nothing(project):
    script = write_script(project.folder / "sim.sh", 'exec "$@"')
    project.set("targets.local", launcher=["sh", str(script)])
    assert project.ctrun(*ONE_CASE).code == 0
    write_script(script, '"$@" && for out; do :; done && truncate -s -2 "$out"')
    assert project.ctrun(*ONE_CASE, "--resume").code == 1


@pytest.mark.parametrize(
    "naming",
    [
        "{}",
        "--config={}",
        "-T{}",
        "A=/none:{}:/none",
        "loader,file={},addr=0",
        ". '{}'; true",
        "~/a folder/core",
        "core",
        "true && core --fast",
    ],
)
def test_every_file_that_a_launcher_names_is_in_the_platform(host, tmp_path, monkeypatch, naming):
    (folder := tmp_path / "a folder").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    launcher = [*shell('shift; exec "$@"'), naming.format(folder / "core")]

    def platform_with(content):
        write_script(folder / "core", content)
        return host.open("true", launcher=launcher).identity.platform

    assert platform_with("one") == platform_with("one") != platform_with("two")


@pytest.mark.parametrize("hides", [None, True])
def test_a_log_or_a_plain_option_leaves_the_launchers_checksum_as_released(host, tmp_path, hides):
    script = write_script(tmp_path / "sim", 'echo ran >"${1#*=}"; shift 3; exec "$@"')
    launcher = [str(script), f"--log={tmp_path}/log", "--check=yes", str(tmp_path)]
    for _ in range(2):
        target = host.open("true", launcher=launcher, launcher_hides_status=hides)
        assert target.identity.launcher == sha256(script.read_bytes()).hexdigest()
