"""Hooks, locks and pools."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctrun.targets.errors import BoardInUse, LabFault, SetupError
from ctrun.targets.job import Job
from tests.lab.tools import eventually, make_key, require

JOB = Job("iut", [], {}, {"out": 5}, 60)
FINE = {"out": b"fine\n"}
DECODE = ("--target", "rack", "evs", "--test", "dec")


def test_a_frozen_board_is_reset_and_provisioned_again(bench_on, board):
    bench = bench_on("board")
    # It awaits the answer, since QEMU drops what it has not read when the caller hangs up.
    orders = 'printf "%s\\n" system_reset cont "info status" >&0; grep -q "VM status"'
    reset = f"{require('bash')} -c '{{ {orders}; }} <>/dev/tcp/127.0.0.1/{board.monitor_port}'"
    # One connection at a time: QEMU delivers those given up later, and they crowd dropbear.
    scan = f"ssh-keyscan -t ed25519 -T 2 -p {board.port} 127.0.0.1"
    reset += f"; until {scan} | grep -q ssh-; do sleep 1; done"
    target = bench.open("echo fine >out", reset=reset, link_timeout=6, reconnect=0, hook_timeout=90)
    board.monitor("stop")
    try:
        outcome = target.run(JOB)
    finally:
        board.monitor("cont")
    assert (outcome.outputs, len(outcome.lab_faults)) == (FINE, 1)
    assert target.events == ["bench stopped answering, and reset brought it back."]


def test_hooks_go_from_gentle_to_harsh(bench_on, link, tmp_path):
    log = tmp_path / "log"
    hooks = {hook: f"echo {hook} >>'{log}'" for hook in ("flash", "reset", "power_cycle")}
    target = bench_on("openssh").open(
        "echo fine >out", port=link.port, **hooks, reconnect=0, boot_wait=0.5, slots=2
    )

    def power_on():
        eventually(lambda: "power_cycle" in log.read_text())
        link.down = False

    link.down = True
    link.cut()
    threading.Thread(target=power_on).start()
    with ThreadPoolExecutor(3) as pool:
        assert [outcome.outputs for outcome in pool.map(target.run, [JOB] * 3)] == [FINE] * 3
    assert (log.read_text().split(), target.lanes) == (["flash", "reset", "power_cycle"], 3)


def test_a_hook_that_fails_or_hangs_is_the_labs_fault(bench_on):
    bench = bench_on("openssh")
    with pytest.raises(LabFault, match="flash hook failed with status 7: no probe"):
        bench.open("true", flash="echo no probe >&2; exit 7")
    with pytest.raises(LabFault, match=r"flash hook was stopped \(see hook_timeout"):
        bench.open("true", flash=f"{bench.nap} & wait", hook_timeout=0.3)
    eventually(lambda: not bench.napping(), 5)


def test_a_hook_runs_beside_the_config_and_is_told_the_programs(project, openssh):
    flash = 'echo "$CTRUN_TARGET $CTRUN_DECODER" >flashed'
    project.set("targets.rack", **openssh.settings(flash=flash))
    (project.folder / "elsewhere").mkdir()
    config = project.folder / "ctrun.toml"
    project.folder /= "elsewhere"
    assert project.ctrun("--config", config, *DECODE, "-k", "*2440*").code == 0
    told = config.with_name("flashed").read_text()
    assert "flashed" not in (project.folder / "ctrun-run/results.json").read_text()
    assert told == f"rack {config.parent}/builds/optimised/demo_dec\n"


def test_two_runs_never_share_a_board(project, bench_on, board, link_to, tmp_path):
    bench = bench_on("board")
    project.set("targets.rack", **board.settings(workdir=bench.workdir))
    project.wrap("decoder", bench.nap)
    process = project.start(*DECODE)
    eventually(bench.napping)
    hooks = dict.fromkeys(("flash", "reset"), f"touch '{tmp_path}/touched'")
    with pytest.raises(BoardInUse, match=f"process {process.pid}"):
        bench.open("true", **hooks)
    # By another route the host's lock cannot see it, as from another host.
    detour = link_to(board.port).port
    with pytest.raises(BoardInUse, match=r"(?s)a run of \S+@\S+ is using.*kill process \d+"):
        bench.open("true", **hooks, port=detour, workdir="/tmp")
    assert not (tmp_path / "touched").exists()
    threading.Timer(1, process.kill).start()
    assert bench.open("echo fine >out", lock_wait=60).run(JOB).outputs == FINE
    process.communicate()


def test_a_dead_run_behind_a_silent_link_does_not_hold_the_board(project, bench_on, board, link_to):
    bench, link = bench_on("board"), link_to(board.port)
    project.set("targets.rack", **board.settings(workdir=bench.workdir, port=link.port))
    project.wrap("decoder", bench.nap)
    process = project.start(*DECODE)
    eventually(bench.napping)
    link.silence()
    process.kill()
    process.communicate()
    bench.open("true").close()
    assert (bench.napping(), bench.files()) == (False, [])


def test_two_targets_cannot_share_a_serial_port(bench_on):
    bench = bench_on("terminal")
    first = bench.open("true")
    bench.targets.clear()
    with pytest.raises(SetupError, match="two targets of this run"):
        bench.open("true")
    bench.targets.append(first)


@pytest.fixture
def rack(project, openssh, link_to):
    links = {name: link_to(openssh.port) for name in ("one", "two")}
    for name, link in links.items():
        project.set(f"targets.{name}", **openssh.settings(port=link.port, slots=1))
    project.set("targets.rack", kind="pool", boards=list(links), reconnect=0)
    return links


def test_a_pool_shares_the_cases(project, rack):
    project.wrap("decoder", 'sleep 0.2; codec "$@"')
    run = project.ctrun(*DECODE)
    assert (run.code, run.verdicts) == (0, {"bit-exact"})
    assert {case["board"] for case in run.cases.values()} == {"one", "two"}
    assert run.target["settings"]["boards"]["two"]["port"] == rack["two"].port


def test_a_pool_goes_on_when_a_board_dies(project, rack):
    project.wrap(
        "decoder", 'echo >>"$here/begun"; until [ -e "$here/go" ]; do sleep 0.1; done; codec "$@"'
    )
    process = project.start(*DECODE)
    begun = project.folder / "begun"
    eventually(lambda: begun.exists() and begun.stat().st_size >= 2)
    rack["two"].down = True
    rack["two"].cut()
    (project.folder / "go").touch()
    run = project.finish(process)
    assert (run.code, {case["board"] for case in run.cases.values()}) == (0, {"one"})
    assert "rack went without a board. two: " in run.stdout
    assert "rack repeated " in run.stdout


def test_a_pool_needs_one_board_and_resumes_with_any(project, rack):
    rack["one"].down = True
    assert project.ctrun(*DECODE).code == 0
    project.set("targets.rack", boards=["two"])
    assert "7 reused" in project.ctrun(*DECODE, "--resume").stderr
    rack["two"].down = True
    run = project.ctrun(*DECODE)
    assert (run.code, "rack has no board left" in run.stderr) == (3, True)


def test_a_failure_on_one_board_is_not_retried_on_another(project, rack):
    project.wrap("decoder", 'mkdir "$here/once" && exit 9; codec "$@"')
    run = project.ctrun(*DECODE)
    assert (run.code, [case["verdict"] for case in run.cases.values()].count("fail")) == (1, 1)


def test_a_bad_board_is_named_and_takes_its_results_with_it(project, rack, openssh):
    # The boards have the same settings. Only the key that logs in tells them apart.
    key = make_key(project.folder / "key")
    with (openssh.key.parent / "authorized").open("a") as authorized:
        authorized.write(f'command="export FAULTY=1; eval $SSH_ORIGINAL_COMMAND" {key}')
    project.set("targets.one", key=str(project.folder / "key"))
    project.wrap("decoder", 'sleep 0.2; [ -z "$FAULTY" ] || kill -ILL $$; codec "$@"')
    run = project.ctrun(*DECODE)
    bad = sum(case["board"] == "one" for case in run.cases.values())
    assert (run.code, run.stdout.count("on the board one")) == (1, bad)
    assert f"{bad} of {bad} on one, 0 of {7 - bad} on two. To rule out a board" in run.stdout
    project.set("targets.rack", boards=["two"])
    run = project.ctrun(*DECODE, "--resume")
    assert (run.code, f"{7 - bad} reused" in run.stderr) == (0, True)


def test_a_pool_is_of_like_boards(project, rack):
    project.set("targets.two", launcher="env")
    project.ctrun(*DECODE).refused("must be alike")
    project.set("targets.two", decoder="builds/buggy/demo_dec")
    project.ctrun(*DECODE).refused("name different programs")
    project.set("targets.rack", boards=["one", "rack"])
    project.ctrun(*DECODE).refused("rack is not a board")
    project.set("targets.rack", boards=["one", "tw"])
    project.ctrun(*DECODE).refused("no target tw", "two")
    project.set("targets.one", encoder="builds/buggy/demo_cod")
    project.set("targets.rack", boards=["one"], decoder="builds/optimised/demo_dec")
    run = project.ctrun("--target", "rack", "evs", "-k", "enc/demo8*")
    assert run.target["programs"]["encoder"]["path"].endswith("buggy/demo_cod")
