"""A shell on a serial line, from every state that a console is found in."""

import random
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctrun.targets.errors import BoardInUse, LabFault, SetupError
from ctrun.targets.job import Job
from ctrun.targets.kinds.serial.line import Line
from tests.faults.jobs import run_with_faults
from tests.faults.line import Faults, at_baud
from tests.lab.ports import as_device, as_rfc2217
from tests.lab.tools import eventually, free_port
from tests.signals import nudged, speech_like

CONTENT = bytes(range(256)) + random.Random(0).randbytes(9000)
COPY = Job("iut", [], {"in": CONTENT}, {"out": len(CONTENT)}, 60)


def copies(bench, **settings):
    outcome = bench.open("cp in out", **settings).run(COPY)
    return (outcome.outputs, outcome.lab_faults) == ({"out": CONTENT}, [])


@pytest.mark.parametrize(
    ("shell", "prompt"),
    [("bash --norc", r"\e[1;32m\u>\e[0m "), ("dash", ""), ("dash", "login: ")],
)
def test_any_shell_and_any_prompt(bench_on, shell, prompt):
    """Bash also wraps each command in the escapes of bracketed paste."""
    assert copies(bench_on("terminal", shell=shell, PS1=prompt))


@pytest.mark.parametrize("left", ["echo 'an open quote\n", "cat\n", "cp /dev/null typed", "\x13"])
def test_a_console_that_was_left_in_a_state(bench_on, tmp_path, left):
    bench = bench_on("terminal")
    bench.terminal.type(left)
    assert copies(bench)
    assert not (tmp_path / "typed").exists()


def test_the_console_is_given_back_as_it_was(bench_on, tmp_path):
    bench = bench_on("terminal")
    before = termios.tcgetattr(bench.terminal.device)
    bench.open("true").close()
    assert termios.tcgetattr(bench.terminal.device) == before
    bench.terminal.type("echo >typed\n")
    eventually((tmp_path / "typed").exists)
    assert list(tmp_path.glob("ctrun*")) == []


def test_a_killed_runs_pump_and_job_are_cleared_by_the_next(project, bench_on):
    bench = bench_on("terminal")
    project.set("targets.uart", **bench.table, workdir=bench.workdir)
    project.wrap("decoder", bench.nap)
    process = project.start("--target", "uart", "evs", "--test", "jbm")
    eventually(bench.napping)
    process.kill()
    process.communicate()
    assert copies(bench)
    bench.targets[0].close()
    assert (bench.napping(), bench.files()) == (False, [])


@pytest.mark.parametrize("without", ["base64", "base64 od", "gzip", "md5sum", "split", "sha256sum"])
def test_a_missing_tool_has_a_fallback(bench_on, without):
    audio = speech_like(3000)
    target = bench_on("terminal", without=without.split()).open("cp in out")
    job = Job("iut", [], {"in": audio}, {"out": len(audio)}, 60, {"out": nudged(audio, 1)})
    assert (target.run(job).outputs, target.run(COPY).outputs) == ({"out": audio}, {"out": CONTENT})


@pytest.mark.parametrize("without", ["stty", "md5sum sha256sum"])
def test_a_tool_that_has_none_is_named(bench_on, without):
    with pytest.raises(SetupError, match=f"has no {without.split()[0]}"):
        bench_on("terminal", without=without.split()).open("true")


@pytest.mark.parametrize("way", [as_device, as_rfc2217])
def test_a_device_or_a_terminal_server(bench_on, way):
    bench = bench_on("terminal")
    with way(bench.terminal.port) as port:
        assert copies(bench, port=port, baud=921600)
        bench.targets[0].close()


def test_a_port_that_cannot_be_used(bench_on, link_to, tmp_path):
    bench = bench_on("terminal")
    (tmp_path / "file").touch()
    hooks = dict.fromkeys(("flash", "reset"), f"touch '{tmp_path}/touched'")
    for port in ("telnet://127.0.0.1:1", "socket://127.0.0.1", str(tmp_path / "file")):
        with pytest.raises(SetupError, match=r"targets\.bench"):
            bench.open("true", port=port)
    for port in (str(tmp_path / "ttyUSB9"), f"socket://127.0.0.1:{free_port()}"):
        with pytest.raises(LabFault, match=r"(?s)cannot open.*cable"):
            bench.open("true", port=port)
    with as_device(bench.terminal.port) as port:
        first = bench.targets[0]
        other = Line("other", first.settings.model_copy(update={"port": port}), first.log)
        with pytest.raises(BoardInUse, match="another program"):
            bench.open("true", port=port, **hooks)
        other.close()
    with pytest.raises(LabFault, match="refused"):
        bench.open("true", port=f"socket://127.0.0.1:{free_port()}", **hooks)
    assert not (tmp_path / "touched").exists()
    link = link_to(bench.terminal.port)
    link.tamper = lambda data, _: bytes(byte ^ 0x80 for byte in data)
    with pytest.raises(LabFault, match=r"(?s)gives no shell.*baud"):
        bench.open("true", port=link.url, link_timeout=0.5)


def test_set_up_steps_that_lose_characters_are_repeated(bench_on, link_to):
    bench, steps = bench_on("terminal"), [b"md5sum||", b"sh -c '", b"stty -echo"]

    def spoil_each_once(data, way):
        if way == "up" and steps and steps[0] in data:
            return data.replace(steps[0], steps.pop(0)[:-1])
        return data

    link = link_to(bench.terminal.port)
    link.tamper = spoil_each_once
    assert (copies(bench, port=link.url), steps) == (True, [])


def test_a_noisy_line_costs_only_time(bench_on, link_to, iut_for):
    bench = bench_on("terminal")
    link = link_to(bench.terminal.port)
    link.tamper = Faults(1, every=500, weights={"flip": 1})
    assert copies(bench, port=link.url)
    link.tamper = None
    target = bench.open(iut_for("host"), port=link.url)
    link.tamper = Faults(1, every=2000)
    assert set(run_with_faults(target, link.tamper, 60)) == {"right"}


def test_a_slow_login_amid_kernel_messages(bench_on, tmp_path, monkeypatch):
    chatter = "for n in $(echo {1..40}); do echo '[    1.000000] eth0: up'; done"
    (tmp_path / "getty").write_text(
        f"trap : INT\nuntil [ $user$secret = rootsesame ]; do\nprintf 'login: '; {chatter}\n"
        "read user && [ $user ] || continue\nsleep 3; printf 'Password: '; read secret\n"
        "echo $secret >>tried\ndone 2>/dev/null\ntrap - INT; exec sh -i"
    )
    monkeypatch.setenv("SECRET", "sesame")
    bench = bench_on("terminal", shell="bash getty")
    assert copies(bench, password_env="SECRET")
    assert (tmp_path / "tried").read_text() == "sesame\n"


def test_closing_stops_the_sending_of_a_program(bench_on, link_to, iut_for):
    bench = bench_on("terminal")
    link = link_to(bench.terminal.port)
    link.tamper = at_baud(115200)
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(bench.open, iut_for("host"), port=link.url)
        eventually(lambda: any(path.endswith("iut/iut") for path in bench.files()))
        bench.targets[0].close()
        with pytest.raises(LabFault):
            opening.result()
    assert (link.carried < 100_000, bench.files()) == (True, [])


def test_a_login_prompt_and_kernel_messages(bench_on, board, link_to, monkeypatch):
    bench, link = bench_on("console"), link_to(board.console_port)
    leave_the_console = (
        "kill -9 $(ps -o pid,ppid,comm | awk '$2 == 1 && $3 != \"dropbear\" { print $1 }')"
    )
    user = "echo tester:$(mkpasswd sesame):0:0::/root:/bin/sh >>/etc/passwd"
    board.sh(f"{user}; echo FAIL_DELAY 0 >/etc/login.defs; touch /etc/getty; {leave_the_console}")
    login = {"port": link.url, "user": "tester", "password_env": "SECRET"}
    try:
        monkeypatch.setenv("SECRET", "wrong")
        with pytest.raises(SetupError, match="refused the login of tester"):
            bench.open("true", **login)
        monkeypatch.setenv("SECRET", "sesame")
        level, heard = board.sh("cat /proc/sys/kernel/printk"), []
        link.tamper = lambda data, _: heard.append(data) or data
        # Only the worst messages get past `dmesg -n 1`.
        messages = "echo '<0>grave' >/dev/kmsg; echo '<2>mild' >/dev/kmsg"
        chatter = f"for n in $(seq 30); do {messages}; usleep 40000; done"
        target = bench.open("cp in out", **login)
        with ThreadPoolExecutor() as pool:
            pool.submit(board.sh, chatter)
            outcome = target.run(COPY)
        assert (outcome.outputs, outcome.lab_faults) == ({"out": CONTENT}, [])
        assert (b"grave" in b"".join(heard), b"mild" in b"".join(heard)) == (True, False)
        target.close()
        assert board.sh("cat /proc/sys/kernel/printk") == level
    finally:
        board.sh(f"rm /etc/getty; {leave_the_console}")


def test_a_reboot_in_mid_job_costs_a_retry(bench_on, board):
    bench = bench_on("console")
    bench.sh("touch /tmp/first-boot")
    target = bench.open(f"[ ! -e /tmp/first-boot ] || {bench.nap}; cp in out", reconnect=120)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(target.run, COPY)
        eventually(bench.napping)
        board.reboot()
        outcome = running.result()
    assert (outcome.outputs, len(outcome.lab_faults)) == ({"out": CONTENT}, 1)
