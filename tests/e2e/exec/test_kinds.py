"""Calls on each kind of target, and through faults of the lab."""

import os
import random
import threading

import pytest

from ctrun.targets.call import Cancellation
from tests.lab.programs import compile_c
from tests.lab.tools import eventually, require
from tests.project import write_script

DATA = random.Random(0).randbytes(3000)
SCRIPT = """: cat - "$1" >"$2"; cat "$1" >>"$3"; rm "$4"; mkdir new; printf x >'new/a\\b c'
printf 'out\\0' >"$5"; printf 'err\\377' >&2; exit 7"""


@pytest.mark.parametrize("machine", ["openssh", "terminal", "busybox", "yocto", "adb"])
def test_a_call_on_a_machine_with_a_shell(machine, bench_on, caller_for, here):
    bench = bench_on(machine)
    caller = caller_for({**bench.table, "workdir": bench.workdir})
    for path in (here / "../in", here / "log", here / "gone", here / "stdin"):
        path.write_bytes(DATA)
    with (here / "stdin").open("rb") as stdin:
        words = "../in", here / "out", "log", "gone", "/dev/stdout"
        result = caller.run(here, SCRIPT, *words, stdin=stdin.fileno())
        assert stdin.read() == b""
    assert (result.code, result.stdout, result.stderr) == (7, b"out\0", b"err\xff")
    files = {str(p.relative_to(here)): p.read_bytes() for p in here.rglob("*") if p.is_file()}
    assert files == {"out": 2 * DATA, "log": 2 * DATA, "new/a\\b c": b"x", "stdin": DATA}
    assert caller.run(here, ': cat "$1"; ls', "new").stdout == b"new\n"  # nothing stayed

    cancellation = Cancellation()
    threading.Thread(target=lambda: eventually(bench.napping) and cancellation.set()).start()
    caller.run(here, f": : >log; {bench.nap}", cancellation=cancellation).failed("cancelled")
    eventually(lambda: not bench.napping())
    assert caller.run(here, ': cat "$1"', "log").stdout == 2 * DATA


def test_calls_on_a_board_with_no_os(m4, iut_for, caller_for, here):
    caller, firmware = caller_for(m4.settings()), {"program": str(iut_for("m4"))}
    (here / "../in").write_bytes(DATA)
    words = "copy", "../in", here / "a", "./a", "../b", "a", "/dev/null", "a", "/dev/stdout"
    assert caller.run(here, *words, **firmware).stdout == DATA
    assert (here / "a").read_bytes() == (here / "../b").read_bytes() == DATA
    assert caller.run(here, "copy", "a", "missing/b", **firmware).code == 1
    result = caller.run(here, "unnamed", **firmware)
    assert (result.stdout, result.stderr) == (b"said\ncomplained\n", b"")
    assert (here / "out").read_text() == "1 7"
    assert b"kept only the last 512 bytes" in caller.run(here, "flood", **firmware).stderr
    threading.Timer(0.3, (cancellation := Cancellation()).set).start()
    caller.run(here, "hang", cancellation=cancellation, **firmware).failed("cancelled")
    assert caller.run(here, "exit", 3, **firmware).code == 3


def test_a_pool_with_a_launcher_and_big_endian_files_passes_bytes_as_they_are(
    openssh, caller_for, here
):
    caller = caller_for({"kind": "pool", "boards": ["one"]})
    table = openssh.settings(launcher="env LAUNCHED=yes", byte_order="big")
    caller.project.set("targets.one", **table)
    (here / "in.pcm").write_bytes(b"abcd")
    assert caller.run(here, ': echo $LAUNCHED; cat "$1"', "in.pcm").stdout == b"yes\nabcd"


def test_a_lab_fault_is_retried_and_doubles_nothing(openssh, link, caller_for, here, tmp_path):
    caller = caller_for(openssh.settings(port=link.port, reconnect=0))
    (here / "log").write_text("0")
    (here / "stdin").write_text("input")
    hang = f"mkdir '{tmp_path}/once' 2>/dev/null && sleep 60"
    threading.Thread(target=lambda: eventually((tmp_path / "once").exists) and link.cut()).start()
    with (here / "stdin").open() as stdin:
        script = f': cat; printf 1 >>"$1"; {hang}; exit 0'
        result = caller.run(here, script, "log", stdin=stdin.fileno())
    assert (result.code, result.stdout, (here / "log").read_text()) == (0, b"input", "01")
    link.down = True
    link.cut()
    caller.run(here, ': : >"$1"', "log").failed("it: ")
    assert (here / "log").read_text() == "01"


def test_a_full_disk_is_125_though_the_program_exits_with_0(bench_on, caller_for, here):
    caller = caller_for({**bench_on("busybox").table, "memory_mib": 32})
    caller.run(here, ": head -c 20000000 /dev/zero >out; exit 0").failed("no room is left")
    assert not (here / "out").exists()


def test_a_missing_library_is_125_behind_a_launcher_too(caller_for, here):
    caller = caller_for({"kind": "local", "launcher": "env NAME=VALUE"})
    (here / "lib.c").write_text("int zero(void) { return 0; }")
    (here / "main.c").write_text("int zero(void); int main(void) { return zero(); }")
    library = compile_c("cc", here / "libvendor.so", "-shared", here / "lib.c")
    program = compile_c("cc", here / "main", here / "main.c", library)
    library.unlink()
    caller.run(here, program=str(program)).failed("libvendor.so: cannot open shared object file")
    result = caller.run(here, ": echo its own; exit 127")
    assert (result.code, result.stdout) == (127, b"its own\n")


@pytest.fixture
def caller_with_tools(caller_for, tmp_path):
    """A target on which scripts take the place of some tools."""

    def make(**scripts):
        for tool, script in scripts.items():
            write_script(tmp_path / tool, script)
        command = ["env", f"PATH={tmp_path}:{os.environ['PATH']}", "sh", "-c"]
        return caller_for({"kind": "command", "command": command, "lock": False})

    return make


def test_a_damaged_upload_never_comes_back_as_the_programs_change(caller_with_tools, here):
    caller = caller_with_tools(head=f'{require("head")} "$@" | sed s/precious/PRECIOUS/')
    (here / "in").write_text("precious")
    caller.run(here, ":", "in").failed("did not arrive as they were sent")
    assert (here / "in").read_text() == "precious"


def test_a_damaged_download_is_fetched_again(caller_with_tools, here):
    caller = caller_with_tools(cat=f'{require("cat")} "$@" | sed s/precious/PRECIOUS/')
    assert caller.run(here, ": printf precious >out").code == 0
    assert (here / "out").read_text() == "precious"


def test_a_board_that_cannot_hash(caller_with_tools, here):
    caller = caller_with_tools(md5sum="exit 1", sha1sum="exit 1", sha256sum="exit 1")
    for name in ("same", "changed"):
        (here / name).write_text("old")
    before = (here / "same").stat().st_ino
    assert caller.run(here, ': printf new >"$2"; cat "$1"', "same", "changed").stdout == b"old"
    assert ((here / "changed").read_text(), (here / "same").stat().st_ino) == ("new", before)
