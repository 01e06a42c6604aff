"""Standard input, the output streams and the exit status of a call."""

import os
import pty
import random
import socket
import threading

import pytest

DATA = random.Random(0).randbytes(300_000)


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as reader, open(writing, "wb", buffering=0) as writer:
        yield reader, writer


def write_and_close(writer, data):
    def write():
        with writer:
            writer.write(data)

    (thread := threading.Thread(target=write, daemon=True)).start()
    return thread


@pytest.mark.parametrize("has_ended", [True, False])
def test_a_pipe_keeps_what_the_program_does_not_read(has_ended, sh, pipe):
    reader, writer = pipe
    writer.write(b"one\ntwo\nthree\n")
    if has_ended:
        writer.close()
    assert sh("echo a", stdin=reader.fileno()).stdout == b"a\n"
    assert sh('read -r line; echo "$line"', stdin=reader.fileno()).stdout == b"one\n"
    assert reader.read(100) == b"two\nthree\n"


def test_a_file_keeps_what_the_program_does_not_read(sh, here):
    (here / "list").write_text("one\ntwo\nthree\n")
    with open(here / "list", "rb", buffering=0) as file:
        assert file.read(4) == b"one\n"
        assert sh("echo a", stdin=file.fileno()).stdout == b"a\n"
        assert sh('read -r line; echo "$line"', stdin=file.fileno()).stdout == b"two\n"
        assert file.read() == b"three\n"


def test_an_input_that_never_ends_holds_up_no_program_that_ignores_it(sh, pipe):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        for stdin in (pipe[0], theirs):
            assert sh("echo a", stdin=stdin.fileno()).stdout == b"a\n"


def test_a_terminal_gives_no_input(sh):
    ends = pty.openpty()
    os.write(ends[0], b"typed\n")
    assert sh("cat; echo end", stdin=ends[1]).stdout == b"end\n"
    assert os.read(ends[1], 100) == b"typed\n"
    for end in ends:
        os.close(end)


@pytest.mark.parametrize(
    "words", [("cat >>out; cat out",), ('cat "$1" >>out; cat out', "/dev/stdin")]
)
def test_a_long_input_arrives_whole_and_once(words, sh, here, pipe):
    write_and_close(pipe[1], DATA)
    assert sh(*words, stdin=pipe[0].fileno()).stdout == DATA == (here / "out").read_bytes()
    assert pipe[0].read() == b""


def test_an_input_that_comes_late_is_waited_for(sh, pipe, tmp_path):
    os.mkfifo(started := tmp_path / "started")

    def write_late():
        started.read_bytes()
        started.unlink()
        write_and_close(pipe[1], b"late")

    threading.Thread(target=write_late, daemon=True).start()
    assert sh(f": >'{started}'; cat", stdin=pipe[0].fileno()).stdout == b"late"


def test_an_endless_input_is_refused(sh):
    with open("/dev/zero", "rb") as zeros:
        sh("cat", stdin=zeros.fileno()).failed("standard input has more than 1 MiB")


def test_streams_that_go_to_one_place_keep_their_order(sh):
    result = sh("echo 1; echo 2 >&2; echo 3", merges_streams=True)
    assert (result.stdout, result.stderr) == (b"1\n2\n3\n", b"")


@pytest.mark.parametrize(("name", "code"), [("SEGV", 139), ("KILL", 137)])
def test_death_by_a_signal_adds_nothing_to_the_streams(name, code, sh, pipe):
    for stdin in (None, pipe[0].fileno()):
        result = sh(f"echo a; kill -{name} $$", stdin=stdin)
        assert (result.code, result.stdout, result.stderr) == (code, b"a\n", b"")


def test_a_timeout_is_124_and_leaves_no_old_output(caller_for, here):
    (here / "out").write_text("right, but old")
    result = caller_for({"kind": "local", "timeout": 1}).run(here, ': >"$1"; sleep 60', "out")
    assert (result.code, (here / "out").read_text()) == (124, "")
    assert b"stopped at its deadline" in result.stderr
