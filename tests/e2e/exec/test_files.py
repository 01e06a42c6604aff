"""What a call does to the host's files. The same script, run natively, gives the right answer."""

import os
import resource
import shutil
import subprocess

import pytest

from ctrun.runner.exec.delivery import Delivery
from ctrun.runner.exec.mirror import Mirror
from ctrun.targets.call import Effects
from ctrun.targets.errors import LabFault


def furnish(root):
    here, there = root / "the current folder", root / "there"
    for folder in (here / "sub/deep", here / "empty", here / "k=v", there / "inner"):
        folder.mkdir(parents=True)
    for path in (
        "in",
        "old",
        "8",
        "sub/a",
        "sub/deep/b",
        "k=v/a",
        "-x",
        "../there/far",
        "a 'b' $c\\*",
    ):
        (here / path).write_text(f"this is {path}\n")
    (here / "link").symlink_to("in")
    (here / "away").symlink_to("../there/inner")
    (here / "far link").symlink_to("../there/far")
    (here / "dangling").symlink_to("../there/new")
    (here / "null").symlink_to("/dev/null")
    (here / "sub/loop").symlink_to(".")
    (here / "tool").write_text("#!/bin/sh\necho ran\n")
    (here / "tool").chmod(0o755)
    (here / "old").chmod(0o604)
    return here


def contents(root):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    paths = (os.path.join(top, name) for top, a, b in os.walk(root) for name in a + b)
    return {os.path.relpath(path, root): describe(root / path) for path in paths}


AS_NATIVE = {
    "relative paths": ('cat "$1" "$2" >"$3"', "in", "../there/far", "../there/inner/new"),
    "absolute paths": ('cat "$1" >"$2"; cp "$1" "$3"', "ROOT/there/far", "ROOT/new", "HERE/old"),
    "options": (
        'cat "${1#*=}" "${2#-i}" "${3#@}" >"${4#*=}"',
        "a=in",
        "-i./8",
        "@old",
        "--o=ROOT/o",
    ),
    "two keys": ('cat "${1##*=}" "${2#*=}" >"$3"', "-p=file=HERE/in", "--in=k=v/a", "k=v/new"),
    "odd names": ('cat "$1" "$2" >"$3"', "a 'b' $c\\*", "HERE/-x", "ü \udcff"),
    "a word that equals a name": ('echo "$@"', "8", "link", "empty", "/", "/q", "", "x" * 300),
    "the same size": ('echo this is new >"$1"', "old"),
    "appending": ('echo more >>"$1"', "old"),
    "emptying": (': >"$1"', "old"),
    "removing": ('rm "$1"', "old"),
    "renaming": ('mv "$1" "$2"', "in", "../there/far"),
    "swapping": ('mv "$1" t; mv "$2" "$1"; mv t "$2"', "sub/a", "sub/deep/b"),
    "a failure after a part": ('echo part >"$1"; exit 3', "old"),
    "a failure before any output": ("exit 255", "in", "old"),
    "unnamed outputs": ("echo a >new; mkdir -p d/e d/f; echo b >d/e/.new; chmod +x new",),
    "appending to an unnamed file": ("echo more >>old",),
    "one file twice": ('echo 1 >>"$1"; echo 2 >>"$2"; echo 3 >>"$3"; cat "$4"', *["in"] * 4),
    "two paths": ('for f; do echo 1 >>"$f"; done', "in", "link", "HERE/in", "sub/../in", "./in"),
    "two paths to a new file": ('echo 1 >>"$1"; echo 2 >>"$2"', "away/x", "ROOT/there/inner/x"),
    "through links": ('echo 1 >>"$1"; echo 2 >"$2"', "far link", "dangling"),
    "up from a link": ('cat "$1"', "away/../far"),
    "up from the root": ('cat "$1"', "../" * 40 + "ROOT/there/far"),
    "removing a link": ('rm -r "$1" "$2"', "far link", "away"),
    "a folder": ('cat "$1"/deep/b >"$1"/deep/c; rm "$1"/a; mkdir "$1"/new', "sub"),
    "removing a folder": ('rm -r "$1" "$2"', "sub/deep", "empty"),
    "a file for a folder": ('rm -r "$1" "$2"; echo a >"$1"; mkdir "$2"; : >"$2"/b', "empty", "old"),
    "a new folder": ('mkdir -p "$1" && echo a >"$1"b', "ROOT/new/folder/"),
    "a folder that is missing": ('{ echo a >"$1"; } 2>/dev/null', "missing/out"),
    "the current folder": ('cat "$1"/in "$1"/sub/a; rm old', "."),
    "an executable": ('"$1"', "./tool"),
    "devices": ('echo a >"$1"; echo b >"$2"; head -c 3 "$3"', "/dev/null", "null", "/dev/zero"),
    "streams as files": ('echo a >"$1"; echo b >"$2"', "/dev/stdout", "/dev/fd/2"),
    "bytes": (r"printf 'a\0\r\n\377'; printf '\n\nb' >&2; exit 125",),
}


@pytest.mark.parametrize("case", AS_NATIVE)
def test_a_call_ends_as_it_does_natively(case, host, tmp_path):
    script, *words = AS_NATIVE[case]
    here = furnish(root := tmp_path / "root")
    words = [
        f": {script}",
        *(w.replace("ROOT", str(root)).replace("HERE", str(here)) for w in words),
    ]
    native = subprocess.run([host.program, *words], cwd=here, capture_output=True, umask=0o027)
    expected = native.returncode, native.stdout, native.stderr, None, contents(root)
    shutil.rmtree(root)
    result = host.run(furnish(root), *words)
    assert (result.code, result.stdout, result.stderr, result.problem, contents(root)) == expected


REFUSED = {
    "the arguments name more than 1 MiB": ("", "big"),
    "a pipe or a device cannot": ("", "pipe"),
    "/dev/fd/63: a pipe": ("", "/dev/fd/63"),
    "a name with a line break": ("", "a\nb"),
    "wrote 1 MiB or more": ("trap '' XFSZ; head -c 2000000 /dev/zero >new; exit 0",),
    "limit for one call.\nRaise": ("head -c 2000000 /dev/zero",),
    "it is not a readable file": ('ln -sf /etc/passwd "$2"', "in"),
    "outside the current folder": ('echo new >"${2%/*}/far"', "../there/out"),
    "far link: the program changed it": ("echo new >'far link'",),
    "away/out: the program changed it": ("mkdir away; echo new >away/out",),
    "not a file that may be written": ("echo new >empty",),
    "made a folder in its place": ("mkdir in; echo new >in/a",),
    "name it by two paths": ('rm "$3"', "in", "link"),
}


@pytest.mark.parametrize("phrase", REFUSED)
def test_what_cannot_be_done_whole_is_125_and_changes_nothing(phrase, host, tmp_path):
    here = furnish(root := tmp_path / "root")
    os.mkfifo(here / "pipe")
    for name, size in (("big", 2**20 + 1), ("a\nb", 1), ("away/out", 1)):
        (here / name).write_bytes(bytes(size))
    before = contents(root)
    script, *words = REFUSED[phrase]
    result = host.run(here, f': echo new >"$1"; {script}', "old", *words)
    result.failed(phrase)
    assert contents(root) == before


def test_nothing_else_is_written_and_the_caller_is_told(sh, here):
    result = sh("echo a >../stray; ln -s /etc link; echo b >kept")
    assert (result.code, contents(here.parent).keys()) == (0, {here.name, f"{here.name}/kept"})
    assert result.stderr.count(b"did not come back") == 2


def test_with_sends_what_no_argument_names(sh, here):
    (here / "tables").mkdir()
    (here / "tables/a").write_text("a")
    assert sh("cat tables/a").code == 1
    assert sh("cat tables/a", extras=["tables", "absent"]).stdout == b"a"


def test_an_unnamed_file_that_exists_costs_one_more_run_once(sh, here, tmp_path):
    (here / "log").write_text("0")
    for _ in range(2):
        sh(f"printf 1 >>log; printf r >>'{tmp_path}/runs'")
    assert ((here / "log").read_text(), (tmp_path / "runs").read_text()) == ("011", "rrr")


def test_both_names_of_a_hard_link_change(sh, here):
    (here / "a").write_text("old")
    os.link(here / "a", here / "b")
    assert sh('printf new >"$1"; cat "$2"', "a", "b").stdout == b"new"
    assert (here / "a").read_text() == (here / "b").read_text() == "new"


def test_the_number_of_files_is_limited_both_ways(sh, here, monkeypatch):
    sent = len(here.parts)
    monkeypatch.setattr("ctrun.targets.shell.calls.folder.MAX_ENTRIES", 150)
    monkeypatch.setattr("ctrun.runner.exec.mirror.MAX_ENTRIES", 150 + sent)
    making = "for n in $(seq $1); do echo $n >f$n; done"
    sh(making, 152).failed("left more than 150 files")
    assert sh(making, 150).code == 0
    assert sh("cat f150 f1", ".").stdout == b"150\n1\n"
    for name in "ab":
        (here / name).touch()
    sh("", ".").failed("name more than")


def test_a_file_that_a_parallel_call_removes_from_a_named_folder_is_left_out(here, monkeypatch):
    (here / "kept").write_text("kept")
    (gone := here / "gone").touch()

    def exists_for_the_last_time(path):
        if path == str(gone):
            gone.unlink()
        return True

    monkeypatch.setattr("ctrun.runner.exec.mirror.exists", exists_for_the_last_time)
    (mirror := Mirror(str(here), 100, bytes)).add(".")
    assert mirror.files == {f"{here}/kept": b"kept"}


def test_a_job_folder_that_vanishes_removes_nothing_here(sh, here):
    (here / "in").write_text("precious")
    sh('job=${PWD%%/fs/*}; case $job in */ctrun-*/calls/*) rm -rf "$job" ;; esac', "in").failed(
        "cannot list"
    )
    assert (here / "in").read_text() == "precious"


@pytest.mark.parametrize("path", ["HERE/../x", "HERE//x", "x", "HERE/x\0", "/HERE/x", ""])
@pytest.mark.parametrize("field", ["files", "folders", "removed"])
def test_the_targets_paths_are_not_trusted(path, field, here):
    effects = Effects(b"", **{field: {path.replace("HERE", str(here)): b""}})
    with pytest.raises(LabFault, match="makes no sense"):
        Delivery(effects, Mirror(str(here), 100, bytes))


def test_only_what_was_sent_can_be_removed(here):
    (here / "unsent").touch()
    Delivery(Effects(b"", removed={f"{here}/unsent"}), Mirror(str(here), 100, bytes)).carry_out(0)
    assert (here / "unsent").exists()


def test_a_write_that_fails_on_the_host_changes_no_file(here):
    (here / "a").write_text("old")
    (mirror := Mirror(str(here), 100, bytes)).add("a")
    delivery = Delivery(Effects(b"", files={f"{here}/a": b"new", f"{here}/b": bytes(200)}), mirror)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(LabFault, match="b: File too large"):
            delivery.carry_out(0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in here.iterdir()] == ["old"]
