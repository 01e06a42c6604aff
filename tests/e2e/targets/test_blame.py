"""Whose fault it is. A launcher must not hide a failure, and the lab must not cause one."""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from ctrun.targets.contract.bench import job
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import OutputDir
from tests.lab.tools import eventually, make_key, require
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


def test_a_launcher_that_is_down_is_the_labs_fault(project):
    down = project.folder / "down"
    script = f'[ -e "{down}" ] || exec "$@"; echo "$$: $*: licence server is down"; exit 1'
    project.set("targets.local", launcher=shell(script))
    down.touch()
    run = project.ctrun("evs", "--test", "dec")
    assert (run.code, run.verdicts) == (3, {"error"})
    assert "licence server is down" in run.stdout
    down.unlink()
    assert project.ctrun("evs", "--test", "dec", "--resume").code == 0


@pytest.mark.parametrize("failing", ["exit 1", "exit 0", "kill -SEGV $$", ": >out; exit 1"])
def test_a_launcher_that_fails_once_gives_no_result(host, tmp_path, failing):
    script = f'[ "$2" ] && mkdir {tmp_path}/once || exec "$@"; echo no seat; {failing}'
    target = host.open("echo done >out", launcher=shell(script))
    with pytest.raises(LabFault, match=r"(?s)no sign that the program started.*no seat"):
        target.run(job("case"))
    assert target.run(job("case")).outputs == {"out": b"done\n"}


def test_a_program_that_fails_behind_a_launcher_still_fails(host, tmp_path):
    target = host.open(f"echo >>{tmp_path}/calls; exit 1", launcher="env")
    assert [target.run(job()).exit_status.code for _ in range(3)] == [1, 1, 1]
    assert len((tmp_path / "calls").read_text()) == 3 + 10  # only the first failure is checked
    target = host.open(f"echo part >out; ! mkdir {tmp_path}/once", launcher="env")
    assert target.run(job()).exit_status.code == 1


def test_a_simulators_failure_is_told_from_the_programs(host, arm_build, tmp_path):
    qemu, call = require("qemu-aarch64-static"), job("16", "absent", "out")
    simulator = write_script(tmp_path / "simulator", f'exec {qemu} "$@"')
    target = host.open(arm_build / "demo_dec", launcher=[str(simulator)])
    assert target.run(call).exit_status.code
    write_script(simulator, 'echo "$(date +%N) in $PWD: $*"; echo no licence; exit 1')
    with pytest.raises(LabFault, match="no licence"):
        target.run(call)


def test_a_launcher_that_fails_often_never_fails_the_program(host, tmp_path):
    calls, dice = tmp_path / "calls", random.Random(1)
    script = f'echo >>{calls}; ! sed -n "$(wc -l <{calls})p" {tmp_path}/plan | grep no && "$@"'
    for plan in (["no seat", "ok"] * 99, dice.choices(["no seat", "ok"], k=200)):
        (tmp_path / "plan").write_text("\n".join(plan))
        target = host.open("echo done >out", launcher=shell(script))
        calls.write_text("")
        codes = Counter()
        for _ in range(12):
            try:
                codes[target.run(job()).exit_status.code] += 1
            except LabFault:
                codes["error"] += 1
        assert codes.keys() - {0} == {"error"}


def test_time_in_which_ctrun_is_stopped_is_no_hang(project):
    waiting = 'touch "$here/began"; until [ -e "$here/go" ]; do sleep 0.05; done'
    project.wrap("decoder", f'{waiting}; head -c 999999 /dev/zero; codec "$@"')
    project.set("targets.local", timeout=4)
    process = project.start(*ONE_CASE)
    eventually((project.folder / "began").exists)
    process.send_signal(signal.SIGSTOP)
    (project.folder / "go").touch()
    time.sleep(4.5)
    process.send_signal(signal.SIGCONT)
    assert project.finish(process).verdicts == {"bit-exact"}


@pytest.mark.parametrize("machine", ["host", "openssh"])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_from_outside_is_no_failure_but_the_programs_own_is(
    bench_on, tmp_path, machine, name
):
    bench, pid, number = bench_on(machine), tmp_path / "pid", signal.Signals[name]
    stalling = f"[ -e {pid} ] || {{ echo $$ >{pid}; exec {bench.nap}; }}"
    target = bench.open(f'echo done >out; [ -z "$1" ] || kill -$1 $$; {stalling}')
    with ThreadPoolExecutor() as pool:
        running = pool.submit(target.run, job())
        os.kill(int(eventually(lambda: pid.exists() and pid.read_text())), number)
        with pytest.raises(LabFault, match=f"got {name}, perhaps from outside"):
            running.result()
    assert target.run(job(str(number.value))).exit_status.code == 128 + number


@pytest.mark.parametrize(
    "writing",
    [
        "cat in >/dev/full 2>&-; : >out",
        "head -c 4096 in >out",
        "tail -c +4097 in >out",
        "cat in >/dev/full || exit",
        "cat in >/dev/full",
    ],
)
def test_a_disk_that_was_full_for_a_moment_is_no_failure(host, tmp_path, writing):
    content = bytes(10_000)
    copying = job(inputs={"in": content}, size=len(content), expected={"out": content})
    target = host.open(f"if mkdir {tmp_path}/once; then {writing}; else cp in out; fi")
    with pytest.raises(LabFault, match="perhaps because the disk was full"):
        target.run(copying)
    assert host.open(writing).run(copying).outputs != {"out": content}


@pytest.mark.parametrize("fault", ["kill -KILL $$", "exec true >out"])
@pytest.mark.parametrize("launcher", [[], "env"])
def test_a_fault_that_comes_many_times_in_a_row_is_no_failure(host, tmp_path, fault, launcher):
    calls = tmp_path / "calls"
    striking = f"echo >>{calls}; [ $(wc -l <{calls}) -gt 10 ] || {fault}"
    target = host.open(f'[ -z "$1" ] || exit 0; {striking}; echo done >out', launcher=launcher)
    assert target.run(job("writes nothing")).outputs == {}  # which proves nothing about the next
    with pytest.raises(LabFault, match="neither counts"):
        target.run(job())


def test_a_program_that_is_killed_in_every_job_is_soon_repeated_only_once(host, tmp_path):
    target = host.open(f"echo >>{tmp_path}/calls; kill -KILL $$")
    assert [target.run(job()).exit_status.code for _ in range(5)] == [137] * 5
    assert len((tmp_path / "calls").read_text()) == 3 * 13 + 2 * 2


def test_an_output_that_no_disk_cuts_like_that_fails_at_once(host, tmp_path):
    target = host.open(f"echo >>{tmp_path}/calls; head -c 9360 /dev/zero >out")
    outcome = target.run(job(size=10_000, expected={"out": bytes(10_000)}))
    assert (len(outcome.outputs["out"]), (tmp_path / "calls").read_text()) == (9360, "\n")


def key_with_a_login_script(openssh, folder, script):
    """The script runs in the place of ctrun's command, which it has as `ctrun`."""
    login = write_script(folder / "login", f'ctrun() {{ eval "$SSH_ORIGINAL_COMMAND"; }}\n{script}')
    with (openssh.key.parent / "authorized").open("a") as authorized:
        authorized.write(f'command="{login}" {make_key(folder / "key")}')
    return str(folder / "key")


@pytest.mark.parametrize("noisy_calls", [1, 999])
def test_noise_on_a_board_with_no_hash_tool_spoils_no_file(
    bench_on, openssh, tmp_path, noisy_calls
):
    (tools := tmp_path / "tools").mkdir()
    for name in ("sha256sum", "sha1sum", "md5sum", "cksum"):
        write_script(tools / name, "exit 127")
    # The noise comes at the worst moments: while ctrun asks something, and inside a transfer.
    noise, calls = "echo tick 2>&- >&9", tmp_path / "calls"
    write_script(tools / "uname", f'{noise}; exec {require("uname")} "$@"')
    sometimes = f"echo >>{calls}; [ $(wc -l <{calls}) -gt {noisy_calls} ] || {noise}"
    head = f'case $3 in */out) {sometimes} ;; esac; exec {require("head")} "$@"'
    write_script(tools / "head", head)
    key = key_with_a_login_script(openssh, tmp_path, f"PATH={tools}:$PATH; ctrun 9>&1")
    target = bench_on("openssh").open("cp in out", key=key)
    content = random.Random(0).randbytes(50_000)
    copying = job(inputs={"in": content}, size=len(content))
    assert target.identity.hostname == os.uname().nodename
    if noisy_calls == 1:
        assert target.run(copying).outputs == {"out": content}
    else:
        with pytest.raises(LabFault, match="another process on the target printed"):
            target.run(copying)


def test_noise_spoils_no_output_folder(bench_on, openssh, tmp_path, monkeypatch):
    (tools := tmp_path / "tools").mkdir()
    noisy = tmp_path / "noisy"
    for name, call in (("tail", "+1"), ("wc", "")):
        noise = f'[ "$2" != "{call}" ] || ! grep -qs {name} {noisy} || echo tick >&9'
        write_script(tools / name, f'{noise}; exec {require(name)} "$@"')
    monkeypatch.setattr("ctrun.targets.shell.large_files.PIECE", 4)
    key = key_with_a_login_script(openssh, tmp_path, f"PATH={tools}:$PATH; ctrun 9>&1")
    target = bench_on("openssh").open("echo a result >out/a", key=key)
    for tool, step in (("wc", "listed"), ("tail", "fetched")):
        noisy.write_text(tool)
        with pytest.raises(LabFault, match=f"printed to the connection while .* was {step}"):
            target.run(job(outputs=(), output_dir=OutputDir("out", tmp_path / "back", 9, 99)))


@pytest.mark.parametrize(
    "login", ["ctrun | sed -u 's/$/\\r/'", 'exec script -qc "$SSH_ORIGINAL_COMMAND" /dev/null']
)
def test_a_connection_that_turns_lf_into_crlf_is_named(bench_on, openssh, tmp_path, login):
    require("script")
    key = key_with_a_login_script(openssh, tmp_path, login)
    with pytest.raises(SetupError, match="turns LF into CRLF"):
        bench_on("openssh").open("true", key=key)
