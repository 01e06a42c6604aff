"""The kind `command`, through OpenSSH's client and through scripts."""

import pytest

from ctrun.targets.contract.bench import eventually, job
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.kinds.command.settings import CommandSettings
from ctrun.targets.log import without_secrets
from tests.project import write_script

DECODE = ("--target", "pod", "evs", "--test", "dec")


@pytest.mark.parametrize(
    ("options", "after", "message"),
    [
        (["-n"], [], "ssh does not pass its standard input"),
        (["-tt"], [], "ssh gives the shell a terminal"),
        ([], ["sh", "-c"], "status 0 before it gave a shell\nctrun adds one word"),
    ],
)
def test_a_wrong_option_is_a_setup_error(bench_on, openssh, options, after, message):
    with pytest.raises(SetupError, match=f"(?s){message}.*Check targets.bench.command"):
        bench_on("command").open("true", command=[*openssh.ssh_command(*options), *after])


@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        ("no-such-kubectl exec", SetupError, "cannot start no-such-kubectl"),
        ("env", SetupError, "status 127 .*No such file.*need sh -c at the end"),
        ("echo", SetupError, "status 0 before it gave a shell"),
        ("""sh -c 'sh -c "$0" | sed -u "s/$/\\r/"'""", SetupError, "a terminal"),
        ("sh -c 'echo no pod >&2; echo sorry >&2; exit 1'", LabFault, r"1 .*\| no pod\n\| sorry"),
        ("sh -c 'echo Log in first >&2; sleep 99'", LabFault, r"no shell in 1 s\n\| Log in first"),
        ("""sh -c 'sleep 99 | sh -c "$0"'""", LabFault, "passed no input"),
        ("sh -c yes", LabFault, "gave no shell in 1 s"),
    ],
)
def test_a_command_that_gives_no_shell_is_explained(bench_on, command, error, message):
    with pytest.raises(error, match=f"(?s){message}"):
        bench_on("command").open("true", command=command, link_timeout=1)


def test_a_script_that_cannot_start_is_explained(bench_on, tmp_path):
    write_script(tmp_path / "connect", "").write_bytes(b'#!/bin/sh\r\nexec sh -c "$1"\r\n')
    with pytest.raises(SetupError, match="Unix line endings"):
        bench_on("command").open("true", command=[str(tmp_path / "connect")])


def test_a_stuck_command_is_killed_with_its_children(bench_on):
    bench = bench_on("command")
    with pytest.raises(LabFault):
        bench.open("true", command=["sh", "-c", f"{bench.nap}; :"], link_timeout=0.3)
    eventually(lambda: not bench.napping(), 5)


def test_a_cut_link_costs_an_attempt_and_gives_the_commands_reason(bench_on, openssh, link):
    target = bench_on("command").open("cat in >out", command=openssh.ssh_command(port=link.port))
    link.cut()
    outcome = target.run(job(inputs={"in": b"x"}, size=1))
    assert outcome.outputs == {"out": b"x"}
    assert ["ssh ended with status 255: " in fault for fault in outcome.lab_faults] == [True]


def test_a_running_container_is_reached_through_docker_exec(bench_on, engine):
    name = engine.docker("run", "-d", "--network=none", engine.busybox, "sleep", "999").strip()
    try:
        bench, docker = bench_on("command"), ["docker", "-H", engine.host, "exec"]
        target = bench.open("cat in >out", command=[*docker, "-i", name, "sh", "-c"])
        assert target.run(job(inputs={"in": b"\r\n\0"}, size=3)).outputs == {"out": b"\r\n\0"}
        with pytest.raises(SetupError, match="need -i"):
            bench.open("true", command=[*docker, name, "sh", "-c"])
        with pytest.raises(SetupError, match="need sh -c"):
            bench.open("true", command=[*docker, "-i", name])
    finally:
        engine.docker("rm", "-f", name)


def test_a_talkative_script_works_in_a_pool_and_its_secrets_stay_out(project):
    talk = 'printf "Welcome, $*"; while echo "still $1" >&2; do sleep 0.01; done >/dev/null &'
    write_script(project.folder / "connect.sh", f'{talk}\nsh -c "$3"; kill $!')
    write_script(project.folder / "broken.sh", 'echo "bad login: $1 $2" >&2; exit 1')
    for name, script in (("one", "./connect.sh"), ("two", "./broken.sh")):
        command = [script, "--password", "open sesame"]
        project.set(f"targets.{name}", kind="command", command=command, lock=False)
    project.set("targets.pod", kind="pool", boards=["one", "two"], reconnect=0)
    run = project.ctrun("-vv", *DECODE)
    assert (run.code, {case["board"] for case in run.cases.values()}) == (0, {"one"})
    assert not any(case.get("lab_faults") for case in run.cases.values())
    written = [path.read_bytes() for path in run.folder.rglob("*") if path.is_file()]
    everything = b"".join(written).decode(errors="replace") + run.stdout + run.stderr
    assert ("bad login: --password ***" in everything, "sesame" in everything) == (True, False)


@pytest.mark.parametrize(
    ("command", "message"), [([], "must start with a program"), ("A=b ssh x", "put env before")]
)
def test_a_command_must_start_with_a_program(bench_on, command, message):
    with pytest.raises(ValueError, match=message):
        bench_on("command").open("true", command=command)


@pytest.mark.parametrize(
    "command",
    [
        "kubectl --token=hunter2 exec",
        "env LAB_API_KEY=hunter2 connect",
        "sshpass -phunter2 ssh board",
        """sh -c 'sshpass -p "hunter2" ssh board "$0"'""",
    ],
)
def test_a_secret_is_recognised(command, monkeypatch):
    monkeypatch.setattr("ctrun.targets.log._secrets", set())
    CommandSettings(command=command).hide_secrets()
    assert without_secrets("board refuses hunter2") == "board refuses ***"
