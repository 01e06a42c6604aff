"""`ctrun exec` and `ctrun shim`, as scripts use them."""

import os
import random
import re
import signal
import socket
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ctrun.runner.exec import stand_in
from ctrun.runner.exec.server import Server
from ctrun.runner.exec.shims import Place, stop_servers, write_shims
from ctrun.targets.errors import SetupError
from ctrun.targets.lifecycle.owner import is_alive, owner
from tests.lab.tools import eventually, free_port
from tests.project import CTRUN, write_script


def bash(project, script, **options):
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    return subprocess.run(["bash", "-c", script], cwd=project.folder, **options)


def place_of(project, target):
    return stand_in.place_of(Place(project.folder / "ctrun.toml", target, None).server_name)


def servers_of(project, target="local"):
    place = place_of(project, target).encode()

    def is_one(path):
        try:
            return place in path.read_bytes()
        except OSError:
            return False

    return [int(path.parent.name) for path in Path("/proc").glob("[0-9]*/cmdline") if is_one(path)]


def test_exec_needs_no_config_and_passes_everything_on(shims, here):
    write_script(here / "program", 'cat >"${1#*=}"; echo "$2 $3"; echo no >&2; exit 2')
    process = shims.start("exec", "--", "program", "--out=a b", "-v", "--", stdin=subprocess.PIPE)
    assert (*process.communicate("input"), process.returncode) == ("-v --\n", "no\n", 2)
    assert (here / "a b").read_text() == "input"
    assert sorted(path.name for path in here.iterdir()) == ["a b", "program"]


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["exec", "true", "-v"], "Put -- before the program"),
        (["--jobs", "0", "exec", "--", "true"], "--jobs"),
        (["exec", "--", "./missing"], "missing: No such file"),
        (["exec", "--target=board", "--", "true"], "ctrun.toml: no such file"),
        (["exec", "--target=a", "--target=b", "--", "true"], "one --target"),
    ],
)
def test_every_failure_of_exec_is_125(words, phrase, tmp_path):
    run = subprocess.run([CTRUN, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (125, "")
    assert phrase in run.stderr
    assert "Traceback" not in run.stderr


def test_shim_replaces_no_program(here):
    program, place = write_script(here / "program", ":"), Place(here / "ctrun.toml", "local", None)
    (other := here / "other").mkdir()

    def write(folder, *programs):
        return write_shims(folder, [*map(str, programs)], place, [], 1, 0)

    (written,) = write(here / "bin", program)
    assert write(here / "bin", program) == [written]
    refused = {
        "is not a stand-in": (here, program),
        "this is a stand-in": (other, written),
        "the same name": (here / "bin", program, write_script(other / "program", ":")),
        "not a folder": (program, program),
    }
    for phrase, arguments in refused.items():
        with pytest.raises(SetupError, match=phrase):
            write(*arguments)
    assert program.read_text() == "#!/bin/sh\n:\n"


def test_a_script_runs_through_stand_ins(shims, here, openssh, link):
    shims.set("targets.board", **openssh.settings(port=link.port, slots=2, reconnect=0))
    padding = f"\n# {random.Random(0).randbytes(50_000).hex()}"
    write_script(here / "upper", f'tr a-z A-Z <"$1" >"$2"{padding}')
    busy = f"'{here}/busy'"
    write_script(here / "slot", f"mkdir {busy}/$1; sleep 0.3; ls {busy} | wc -l; rmdir {busy}/$1")
    (here / "busy").mkdir()
    assert shims.ctrun("--target=board", "shim", "bin", "upper", "slot").code == 0

    # The first calls start together. This returns only if the server holds none of the pipes.
    counts = bash(shims, "for n in 1 2 3 4 5 6; do bin/slot $n & done; wait").stdout.split()
    assert (len(counts), max(counts)) == (6, "2")
    (server,) = servers_of(shims, "board")
    assert stat.S_IMODE(Path(place_of(shims, "board")).parent.stat().st_mode) == 0o700

    carried = link.carried
    loop = "printf 'a\\nb\\n' | while read n; do echo $n >$n; env -i bin/upper $n $n.up; done"
    assert bash(shims, f"{loop}; cat a.up b.up").stdout == "A\nB\n"
    assert shims.ctrun("--target=board", "exec", "--", "upper", "a", "c").code == 0
    assert link.carried - carried < len(padding) / 2  # so the program was not sent again

    times = (here / "upper").stat()
    write_script(here / "upper", f'tr a-z B-Z <"$1" >"$2"{padding}')
    os.utime(here / "upper", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert bash(shims, "bin/upper a a.up; cat a.up").stdout == "B\n"

    shims.set("targets.board", port=free_port())
    assert bash(shims, "bin/upper b a.up 2>/dev/null; echo $?; cat a.up").stdout == "125\nB\n"
    assert servers_of(shims, "board") == [server]
    stopped = shims.ctrun("shim", "--stop", "bin")
    assert stopped.code == 125
    assert re.search(r"bin/upper b a.up.*\nctrun or the lab failed in 1 call\b", stopped.stderr)
    eventually(lambda: not servers_of(shims, "board"))


def test_the_life_of_a_server(shims, here):
    write_script(here / "nap", f"echo $$ >'{here}/next'; mv '{here}/next' '{here}/pid'; sleep $1")
    assert shims.ctrun("shim", "bin", "nap", "--idle=1").code == 0

    def start_napping():
        (here / "pid").unlink(missing_ok=True)
        caller = subprocess.Popen(["bin/nap", "60"], cwd=here, stderr=subprocess.PIPE, text=True)
        eventually((here / "pid").exists)
        return caller, owner(int((here / "pid").read_text()))

    caller, program = start_napping()
    with caller:
        caller.send_signal(signal.SIGINT)
        assert (caller.wait(), caller.stderr.read()) == (-signal.SIGINT, "")
    eventually(lambda: not is_alive(program))

    caller, _ = start_napping()
    with caller:
        os.kill(*servers_of(shims), signal.SIGKILL)
        assert (caller.wait(), "server ended" in caller.stderr.read()) == (125, True)

    assert bash(shims, "bin/nap 1.5 <&- >&-").returncode == 0  # longer than the idle time
    eventually(lambda: not servers_of(shims))
    assert not Path(f"{place_of(shims, 'local')}.socket").exists()


def test_stop_lists_a_call_that_was_killed_while_it_waited(shims, here):
    """A script's own time limit does that, and the script may then compare an old output."""
    never_connects = ["sh", "-c", f"touch '{here}/connecting'; exec sleep 60"]
    shims.set("targets.lost", kind="command", command=never_connects, lock=False)
    place = Place(here / "ctrun.toml", "lost", None)
    write_shims(here / "bin", [str(write_script(here / "program", ":"))], place, [], 9, 0)
    with subprocess.Popen(["bin/program", "out"], cwd=here) as caller:
        eventually((here / "connecting").exists)
        caller.kill()
    assert [line.split(" ", 2)[2] for line in stop_servers(here / "bin")] == [
        "bin/program out: the stand-in was killed, or has not ended."
    ]
    assert os.listdir(here / "bin") == ["program"]


def test_writing_stand_ins_again_keeps_the_calls_that_failed(here):
    place = Place(here / "ctrun.toml", "local", None)
    writing = here / "bin", [str(write_script(here / "program", ":"))], place, [], 9, 0
    write_shims(*writing)
    stand_in.note_failure(here / "bin" / stand_in.FAILURES, ["program"], "the board was lost.")
    write_shims(*writing)
    assert len(stop_servers(here / "bin")) == 1
    assert stop_servers(here / "bin") == []


def test_a_stand_in_imports_only_what_is_built_in(shims, here):
    write_script(here / "program", ":")
    write_shims(here / "bin", [f"{here}/program"], Place(here / "ctrun.toml", "local", 1), [], 9, 0)

    def imported(*words):
        command = [sys.executable, "-IS", "-X", "importtime", *words]
        said = subprocess.run(command, cwd=here, capture_output=True, text=True, check=True).stderr
        return set(re.findall(r"(?m)\| +(\S+)$", said))

    assert "subprocess" in imported("bin/program")  # the first call starts the server
    assert imported("bin/program") - imported("-c", "") == {"stand_in", "_socket"}


def test_a_folder_that_others_can_enter_is_refused(tmp_path):
    tmp_path.chmod(0o755)
    with pytest.raises(PermissionError, match="mode 700"):
        stand_in.ask(f"{tmp_path}/name", None)


@pytest.mark.parametrize("is_same_user", [True, False])
def test_the_server_answers_only_its_own_user(is_same_user, tmp_path_factory, monkeypatch):
    """The kernel names the real user, so the server is told that it is someone else."""
    place = f"{tmp_path_factory.mktemp('s')}/name"
    with socket.create_server(f"{place}.socket", family=socket.AF_UNIX) as listener:
        server = Server(listener, place, None)
        server._handle = lambda *_: (0, b"served", b"", None)

        user, main = os.geteuid(), threading.current_thread()
        other = user + (not is_same_user)
        monkeypatch.setattr(
            "posix.geteuid", lambda: user if threading.current_thread() is main else other
        )
        threading.Thread(target=lambda: server._serve(listener.accept()[0])).start()
        reply = stand_in.ask(place, {})
    assert reply == ((0, b"served", b"", None) if is_same_user else None)
