import os
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctrun.targets.errors import Inconclusive, LabFault, SetupError
from ctrun.targets.job import MIB, Job
from tests.lab.tools import eventually, free_port, make_key, require
from tests.project import write_script

JOB = Job("iut", [], {}, {"out": 5}, 60)
both_clients = pytest.mark.parametrize("client", ["ssh", "builtin"], indirect=True)


@pytest.fixture
def client(request, tmp_path, monkeypatch):
    """ctrun uses its own client where ssh does not work, as when it is dropbear's."""
    if getattr(request, "param", "ssh") == "builtin":
        (tmp_path / "bin").mkdir()
        write_script(tmp_path / "bin/ssh", "echo 'Ignoring unknown option -G' >&2; exit 1")
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


@pytest.fixture
def bench(bench_on, client, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    return bench_on("openssh")


@pytest.fixture
def trusting(bench, tmp_path):
    def open_with(known_hosts):
        (tmp_path / "known").write_bytes(known_hosts.encode())
        return bench.open("true", known_hosts=str(tmp_path / "known"))

    return open_with


@both_clients
def test_an_unknown_host_key_is_refused(trusting, openssh):
    with pytest.raises(SetupError, match=r"(?s)not known \(ssh-ed25519 SHA256:.*ssh-keyscan"):
        trusting(f"[127.0.0.1]:1 {openssh.host_key}\n127.0.0.1 {openssh.host_key}")


@both_clients
def test_a_changed_host_key_is_refused(trusting, openssh, tmp_path):
    with pytest.raises(SetupError, match="has changed"):
        trusting(f"[127.0.0.1]:{openssh.port} {make_key(tmp_path / 'other')}")


@both_clients
def test_a_revoked_or_negated_host_key_is_refused(trusting, openssh):
    with pytest.raises(SetupError, match="revoked"):
        trusting(f"* {openssh.host_key}\n@revoked * {openssh.host_key}")
    with pytest.raises(SetupError, match="not known"):
        trusting(f"*,![127.0.0.1]:* {openssh.host_key}")


@both_clients
def test_known_hosts_as_users_keep_it(trusting, openssh, tmp_path):
    name, stale = f"[127.0.0.1]:{openssh.port}", make_key(tmp_path / "other").strip()
    lines = [f"{name} {openssh.host_key}", "", "# note", f"@cert-authority * {stale}", "|1|x y z"]
    assert trusting("\ufeff" + "\r\n".join([*lines, f"{name} {stale}"])).identity
    assert trusting(f"{name} {(openssh.key.parent / 'host_ecdsa.pub').read_text()}").identity
    hashed = tmp_path / "hashed"
    hashed.write_text(f"{lines[0]}\n")
    subprocess.run(["ssh-keygen", "-H", "-f", hashed], check=True, capture_output=True)
    assert hashed.read_text().startswith("|1|")
    assert trusting(hashed.read_text()).identity


@both_clients
def test_a_wrong_key_is_a_set_up_error(bench, tmp_path):
    make_key(tmp_path / "wrong")
    refusal = (
        r"refused the login.*\nIt offers: publickey.\nctrun tried: the key .*\n.*targets.bench"
    )
    with pytest.raises(SetupError, match=refusal):
        bench.open("true", key=str(tmp_path / "wrong"))
    with pytest.raises(SetupError, match=r"wrong\.pub: not a private key"):
        bench.open("true", key=str(tmp_path / "wrong.pub"))
    with pytest.raises(SetupError, match="absent: No such file"):
        bench.open("true", key=str(tmp_path / "absent"))


@both_clients
def test_an_encrypted_key_takes_its_passphrase_from_the_environment(
    bench, openssh, tmp_path, monkeypatch
):
    with (openssh.key.parent / "authorized").open("a") as authorized:
        authorized.write(make_key(tmp_path / "locked", passphrase="open sesame"))
    key = {"key": str(tmp_path / "locked")}
    with pytest.raises(SetupError, match="passphrase_env"):
        bench.open("true", **key)
    with pytest.raises(SetupError, match="is not set"):
        bench.open("true", **key, passphrase_env="BOARD_SECRET")
    monkeypatch.setenv("BOARD_SECRET", "open sesame")
    assert bench.open("true", **key, passphrase_env="BOARD_SECRET").identity


@both_clients
def test_a_host_of_the_ssh_config(bench, openssh, tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/known_hosts").write_text(openssh.known_hosts.read_text())
    (tmp_path / ".ssh/config").write_text(
        f"Host rack3\n HostName 127.0.0.1\n Port {openssh.port}\n IdentityFile {openssh.key}\n"
    )
    bench.table = {"kind": "ssh", "host": "rack3", "lock": False}
    assert bench.open("echo fine >out").run(JOB).outputs == {"out": b"fine\n"}


@both_clients
def test_an_unreachable_board_is_a_lab_fault(bench):
    with pytest.raises(LabFault, match=r"(?s)cannot reach 127\.0\.0\.1.*refused.*power"):
        bench.open("true", port=free_port())


@pytest.mark.parametrize("after", [1, MIB // 2, MIB + MIB // 2])
def test_a_cut_in_any_transfer_costs_only_a_retry(bench, link, after):
    content = random.Random(1).randbytes(MIB)
    target = bench.open("cp in out", port=link.port)
    link.cut_after = after
    outcome = target.run(Job("iut", [], {"in": content}, {"out": MIB}, 60))
    assert (outcome.outputs, len(outcome.lab_faults)) == ({"out": content}, 1)
    target.close()
    assert bench.files() == []


@pytest.mark.parametrize(
    ("fault", "client"),
    [("cut", "ssh"), ("silence", "ssh"), ("cut", "builtin")],
    indirect=["client"],
)
def test_a_dead_link_is_not_a_hang_and_leaves_nothing(bench, link, tmp_path, fault):
    script = f"mkdir '{tmp_path}/once' && {bench.nap}; echo fine >out"
    target = bench.open(script, port=link.port, link_timeout=2, timeout=3)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(target.run, JOB)
        eventually(bench.napping)
        getattr(link, fault)()
        outcome = running.result()
    assert (outcome.exit_status.code, outcome.outputs) == (0, {"out": b"fine\n"})
    assert outcome.lab_faults
    target.close()
    assert (bench.files(), bench.napping()) == ([], False)


@both_clients
def test_a_server_that_is_busy_at_first_is_tried_again(bench, link):
    link.down = True
    threading.Timer(1.5, setattr, (link, "down", False)).start()
    assert bench.open("echo fine >out", port=link.port).run(JOB).outputs == {"out": b"fine\n"}


def test_a_board_that_stays_away_fails_every_job_as_a_lab_fault(bench, link):
    target = bench.open("echo fine >out", port=link.port, reconnect=0)
    link.down = True
    link.cut()
    for _ in range(3):
        with pytest.raises(LabFault, match="cannot reach"):
            target.run(JOB)


@both_clients
def test_a_key_in_the_agent(bench, openssh, tmp_path, monkeypatch):
    del bench.table["key"]
    with pytest.raises(SetupError, match="refused the login"):
        bench.open("true")
    monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "agent"))
    command = [require("ssh-agent"), "-D", "-a", tmp_path / "agent"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(lambda: not subprocess.run(["ssh-add", "-q", openssh.key]).returncode)
            assert bench.open("true").identity
        finally:
            agent.terminate()


@pytest.fixture
def password(board):
    """Give the board a user with no password, and a user with this one."""
    home, password = "0:0::/tmp:/bin/sh", "-n $es\\ame %s"
    board.sh(
        f"grep -q ^open: /etc/passwd && exit; echo open::{home} >>/etc/passwd\n"
        f"echo guarded:$(mkpasswd -- '{password}'):{home} >>/etc/passwd"
    )
    return password


@both_clients
def test_a_password_or_none_at_all(password, bench, bench_on, board, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("BatchMode yes\nPreferredAuthentications publickey\n")
    bench = bench_on("board")
    del bench.table["key"]
    assert bench.open("true", user="open").identity
    monkeypatch.setenv("SECRET", "wrong")
    refusal = "refused the login of guarded.\nIt offers: publickey, password.\nctrun tried: a pass"
    with pytest.raises(SetupError, match=refusal):
        bench.open("true", user="guarded", password_env="SECRET")
    monkeypatch.setenv("SECRET", password)
    assert bench.open("true", user="guarded", password_env="SECRET").identity
    with pytest.raises(SetupError, match=r"(?s)login of guarded.*a jump host, which gets no pass"):
        jump = f"guarded@127.0.0.1:{board.port}"
        bench.open("true", user="guarded", password_env="SECRET", jump=jump)


@both_clients
def test_a_refused_rsa_key_gets_advice(bench, tmp_path):
    make_key(tmp_path / "rsa", "rsa")
    with pytest.raises(SetupError, match="old dropbear refuses every RSA key"):
        bench.open("true", key=str(tmp_path / "rsa"))


@both_clients
def test_jump_hosts(bench, link, openssh):
    hop = f"{openssh.user}@127.0.0.1:{link.port}"
    target = bench.open("echo fine >out", jump=f"{hop},127.0.0.1:{openssh.port}")
    link.cut()
    outcome = target.run(JOB)
    assert (outcome.outputs, len(outcome.lab_faults)) == ({"out": b"fine\n"}, 1)
    with pytest.raises(LabFault, match=r"cannot reach .* behind 127\.0\.0\.1"):
        bench.open("true", jump=hop, port=free_port())
    with pytest.raises(SetupError, match=r"not \[user@\]host"):
        bench.open("true", jump="gate:way")


@both_clients
def test_proxies_and_includes_of_the_ssh_config(bench, link, openssh, tmp_path):
    (tmp_path / ".ssh/lab").mkdir(parents=True)
    (tmp_path / ".ssh/known_hosts").write_text(openssh.known_hosts.read_text())
    (tmp_path / ".ssh/config").write_text(
        f"Include lab/*\nHostName 127.0.0.1\nPort {openssh.port}\nIdentityFile {openssh.key}\n"
    )
    (tmp_path / ".ssh/lab/rack").write_text(
        f"Host gate\n Port {link.port}\nHost jumped\n ProxyJump gate\nHost loop\n ProxyJump loop\n"
        f"Host piped\n ProxyCommand {require('busybox')} nc %h {link.port}\n"
    )
    for host in ("jumped", "piped"):
        bench.table, before = {"kind": "ssh", "host": host, "lock": False}, link.carried
        assert bench.open("echo fine >out").run(JOB).outputs == {"out": b"fine\n"}
        assert link.carried > before
    with pytest.raises(SetupError, match="Is there a loop"):
        bench.open("true", host="loop")


@pytest.mark.parametrize("first_time", ["kill -SEGV $$", "exit 0"])
def test_a_failure_that_was_seen_is_not_retried_into_a_pass(bench, link, tmp_path, first_time):
    began = f"touch '{tmp_path}/began'; until [ -e '{tmp_path}/go' ]; do sleep 0.05; done"
    script = f"if mkdir '{tmp_path}/once'; then head -c 200000 /dev/urandom >out; {began}; "
    target = bench.open(f"{script}{first_time}; fi; echo fine >out", port=link.port)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(target.run, JOB)
        eventually((tmp_path / "began").exists)
        link.cut_after = 50_000
        (tmp_path / "go").touch()
        with pytest.raises(Inconclusive, match="neither result counts"):
            running.result()


@both_clients
def test_a_link_that_falls_silent_at_any_step_of_the_login(bench, link):
    """One of them is the command's start, for which paramiko has no timeout."""
    messages = []
    link.tamper = lambda data, way: data if way == "down" or (messages and messages.pop()) else b""
    for count in range(5, 11):
        messages[:] = [True] * count
        with pytest.raises(LabFault):
            bench.open("true", port=link.port, link_timeout=0.3, reconnect=0)


def test_damage_during_the_login_is_a_lab_fault(bench, link):
    link.tamper = lambda data, way: data + b"garbage!" * 9 if way == "down" else data
    with pytest.raises(LabFault, match="cannot reach"):
        bench.open("true", port=link.port, reconnect=0)


def test_a_fault_while_the_programs_are_sent_again_does_not_lose_the_board(bench, link, tmp_path):
    program = write_script(
        tmp_path / "big", f"echo fine >out\n#{random.Random(0).randbytes(MIB).hex()}"
    )
    target = bench.open(program, port=link.port, reconnect=0, slots=1)
    link.cut()
    link.cut_after = MIB // 2
    assert (target.run(JOB).outputs, link.cut_after, target.lanes) == ({"out": b"fine\n"}, None, 2)
