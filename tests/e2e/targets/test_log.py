"""The log of each target: what it tells, and what it must never hold."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctrun.targets import log
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import Job
from tests.lab.tools import make_key

JOB = Job("iut", ["an argument"], {"in": b"private content"}, {"out": 15}, 60)
PASSWORD = "Zq7~Kx9%Wv"


@pytest.fixture
def logged(tmp_path, monkeypatch):
    """Returns what the file of the target `bench` holds now."""
    monkeypatch.setattr(log, "_secrets", set())
    with log.target_logs() as logs:
        logs.write_to(tmp_path / "logs")
        yield (tmp_path / "logs/bench.log").read_text


def has_a_piece_of(secret, text):
    return any(secret[at : at + 3] in text for at in range(len(secret) - 2))


@pytest.mark.parametrize("machine", ["host", "openssh", "terminal", "m4", "busybox"])
def test_every_kind_logs_commands_answers_and_times(logged, bench_on, iut_for, machine):
    target = bench_on(machine).open(iut_for(machine))
    target.run(Job("iut", ["copy", "in", "out"], JOB.inputs, JOB.outputs, 60))
    target.run(Job("iut", ["exit", "3"], {}, {}, 60))
    assert re.search(r"(?s)job started: iut exit 3.*< complained.*status 3 after \d", logged())
    assert re.search(r"(?m)^\d\d:\d\d:\d\d\.\d{3} (\[\w+\] )?> ", logged())
    assert "private content" not in logged()


def test_a_refused_ssh_login_shows_what_was_tried(logged, bench_on, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", PASSWORD)
    make_key(tmp_path / "wrong", passphrase=PASSWORD)
    secrets = {"password_env": "SECRET", "passphrase_env": "SECRET"}
    with pytest.raises(SetupError):
        bench_on("openssh").open("true", key=str(tmp_path / "wrong"), **secrets)
    steps = [
        *("connecting to 127.0.0.1", "OpenSSH", "can continue: publickey"),
        *("Offering public key: .*wrong ED25519 SHA256:", "refused"),
    ]
    assert re.search(".*".join(steps), logged(), re.DOTALL)
    assert "Zq7~" not in logged()


@pytest.mark.parametrize(
    "reading",
    [
        "read secret",
        'read secret; echo "no user ${secret::5}"; echo "${secret:5}"',
        "stty -echo; read secret; stty echo; for n in {0..9}; do "
        "printf '%s[    1.000000] eth0: up\\n' ${secret:n:1}; sleep 0.15; done; echo",
    ],
    ids=["echoed", "repeated in halves", "echoed slowly amid kernel messages"],
)
def test_a_console_that_will_not_log_in(logged, bench_on, tmp_path, monkeypatch, reading):
    (tmp_path / "getty").write_text(
        "trap : INT\nwhile :; do\nprintf 'rack3 login: '; read user && [ $user ] || continue\n"
        f"printf 'Password: '; {reading}; read -t 1 typed_ahead\n"
        "printf 'Your account has \\033[1mexpired\\nLogin incorrect\\n'\ndone"
    )
    monkeypatch.setenv("SECRET", PASSWORD)
    with pytest.raises(SetupError, match="refused the login"):
        bench_on("terminal", shell="bash getty").open("true", password_env="SECRET")
    steps = ["< rack3 login:", "> root", "< Password:", r"> \(the password\)", "expired", "refused"]
    assert re.search(".*".join(steps), logged(), re.DOTALL)
    assert not has_a_piece_of(PASSWORD, logged())
    assert "\x1b" not in logged()


def test_a_hooks_output_is_logged_without_its_command(logged, bench_on, monkeypatch):
    monkeypatch.setenv("TOKEN", "Jv3~Qz")
    flash = f"echo erasing; set -x; ls --token=$TOKEN 2>/dev/null; ls '{PASSWORD}'"
    with pytest.raises(LabFault, match="flash hook failed"):
        bench_on("openssh").open("true", flash=flash)
    assert re.search("(?s)running the flash hook.*< erasing.*No such file", logged())
    assert not has_a_piece_of(f"{PASSWORD}Jv3~Qz", logged())


def test_a_password_is_hidden_before_the_login_needs_it(logged, bench_on, monkeypatch):
    monkeypatch.setenv("SECRET", PASSWORD)
    bench_on("terminal").open("true", password_env="SECRET", flash='echo "it is $SECRET"')
    assert "< it is ***\n" in logged()


def test_what_answers_instead_of_an_agent_is_logged(logged, bench_on, m4, link_to, iut_for):
    m4.load(iut_for("m4"))
    link = link_to(m4.port)
    link.tamper = lambda data, way: b"U-Boot> " if way == "down" else data
    with pytest.raises(LabFault, match="no agent answers"):
        bench_on("m4").open(iut_for("m4"), port=link.url, flash=None, link_timeout=2)
    assert re.search("(?s)> hello.*< .*U-Boot>", logged())


def test_credentials_in_a_url_are_hidden(logged, bench_on):
    bench = bench_on("terminal")
    bench.open("true", port=bench.table["port"].replace("//", f"//admin:{PASSWORD}@"))
    assert "opening socket://***@127.0.0.1" in logged()
    assert not has_a_piece_of(PASSWORD, logged())


@pytest.mark.parametrize(("level", "steps", "commands"), [(0, 0, 0), (1, 1, 0), (2, 1, 1)])
def test_stderr_shows_as_much_as_was_asked(bench_on, capsys, monkeypatch, level, steps, commands):
    monkeypatch.setattr(log, "_verbosity", 0)
    log.set_verbosity(level)
    log.log_step("reading the vectors")
    bench_on("host").open("true").run(JOB)
    shown = capsys.readouterr().err
    assert shown.count("reading the vectors") == steps
    assert len(re.findall("bench: .*job started: iut 'an argument'", shown)) == steps
    assert shown.count("> missing_tools") == commands


def test_runs_append_and_the_newest_lines_survive(tmp_path):
    def run(lines):
        with log.target_logs() as logs:
            target = log.TargetLog("../a")
            for _ in range(log.MAX_HELD_LINES):
                target.step("too early")
            target.step("held")
            logs.write_to(tmp_path)
            for number in range(lines):
                target.received(f"{number} {'x' * 5000}")
        return (tmp_path / "..%2Fa.log").read_text()

    run(0)
    text = run(0)
    assert (text.count("=== A run"), text.count("held")) == (2, 2)
    assert text.count("too early") == 2 * (log.MAX_HELD_LINES - 1)
    assert re.search(r"< 29999 x{300,400}\.\.\. \(cut\)\n$", run(30_000))
    assert [file.stat().st_size <= log.MAX_FILE_BYTES for file in tmp_path.iterdir()] == [True] * 2


def test_a_full_disk_changes_no_result_and_is_said_once(bench_on, tmp_path, capsys):
    (tmp_path / "bench.log").symlink_to("/dev/full")
    with log.target_logs() as logs:
        logs.write_to(tmp_path)
        outcome = bench_on("host").open("cp in out").run(JOB)
    assert (outcome.outputs, outcome.lab_faults) == ({"out": b"private content"}, [])
    assert capsys.readouterr().err.count("No space left on device") == 1


def test_runs_in_two_threads_keep_their_own_logs(tmp_path):
    both = threading.Barrier(2)

    def run(name):
        with log.target_logs() as logs:
            logs.write_to(tmp_path / name)
            both.wait()
            log.TargetLog("board").step(name)
            both.wait()
        return (tmp_path / name / "board.log").read_text().splitlines()[1:]

    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(run, ["one", "two"]))
    assert [[line.split()[1] for line in lines] for lines in found] == [["one"], ["two"]]
