import io
import os
import tarfile

import pytest

from ctrun.images.source import MAX_SOURCE_BYTES, read_source
from ctrun.targets.errors import SetupError


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def members(source):
    with tarfile.open(fileobj=io.BytesIO(source.tar)) as tar:
        return {member.name: member for member in tar if not member.isdir()}


def test_what_an_earlier_build_or_run_left_is_no_source(tmp_path):
    kept = ["Makefile", "a b/é.c", "lib/vendor.a", "rules.d"]
    left = [
        "build/a.o",
        "build/a.d",
        "build/a.P",
        "EVS_dec",
        ".git/HEAD",
        "run/.ctrun-run",
        "run/x",
    ]
    source = read_source(tree(tmp_path, *kept, *left), [tmp_path / "EVS_dec"], "key", ".ctrun-run")
    assert sorted(members(source)) == kept


def test_the_hash_follows_content_and_nothing_else(tmp_path):
    one, other = tree(tmp_path / "one", "a.c", "b.c"), tree(tmp_path / "other", "b.c", "a.c")
    os.utime(other / "a.c", (1, 1))
    hashes = [read_source(one, [], "key", ".ctrun-run").sha256]
    assert read_source(other, [], "key", ".ctrun-run").sha256 == hashes[0]
    for change in (lambda p: p.write_text("a.C"), lambda p: p.chmod(0o755), lambda p: p.unlink()):
        change(one / "a.c")
        hashes.append(read_source(one, [], "key", ".ctrun-run").sha256)
    assert len(set(hashes)) == 4


def test_a_link_stays_a_link_and_a_pipe_is_passed_over(tmp_path):
    root = tree(tmp_path, "secret", "code/a.c") / "code"
    (root / "link").symlink_to(tmp_path / "secret")
    (root / "loop").symlink_to(".")
    os.mkfifo(root / "pipe")
    found = members(read_source(root, [], "key", ".ctrun-run"))
    assert {name: member.issym() for name, member in found.items()} == {
        "a.c": False,
        "link": True,
        "loop": True,
    }


def test_a_missing_huge_or_deep_tree(tmp_path):
    with pytest.raises(SetupError, match=r"(?s)gone: No such file.*the.key"):
        read_source(tmp_path / "gone", [], "the.key", ".ctrun-run")
    os.truncate(tree(tmp_path / "huge", "a") / "a", MAX_SOURCE_BYTES + 1)
    with pytest.raises(SetupError, match="over 512 MiB"):
        read_source(tmp_path / "huge", [], "the.key", ".ctrun-run")
    with pytest.raises(SetupError, match="100 folders deep"):
        read_source(tree(tmp_path / "deep", "d/" * 101 + "a"), [], "the.key", ".ctrun-run")


def test_a_generated_file_stays_older_than_its_source(tmp_path):
    tree(tmp_path, "table.h", "table.txt")
    for older, newer in (("table.h", "table.txt"), ("table.txt", "table.h")):
        os.utime(tmp_path / older, (1, 1))
        os.utime(tmp_path / newer, (1.5, 1.5))
        found = members(read_source(tmp_path, [], "key", ".ctrun-run"))
        assert found[older].mtime < found[newer].mtime
