import os

import pytest

from ctrun.runner.files.disk_cache import BoundedCache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "ctrun/values"


def test_a_damaged_or_misplaced_value_is_missing(folder):
    cache = BoundedCache("values", 9999)
    cache.put("a", b"value")
    whole = (folder / "a").read_bytes()
    assert cache.get("a") == b"value"
    for damaged in (b"", whole[:-1], whole[:-1] + b"E", whole + b"\0"):
        (folder / "a").write_bytes(damaged)
        assert cache.get("a") is None
    (folder / "b").write_bytes(whole)
    assert cache.get("b") is None


def test_it_keeps_to_its_size_and_drops_what_was_used_longest_ago(folder):
    cache = BoundedCache("values", 2500)
    for key in "abc":
        cache.put(key, bytes(1000))
    assert sorted(os.listdir(folder)) == ["a", "b"]
    os.utime(folder / "a", (1, 1))
    os.utime(folder / "b", (2, 2))
    later = BoundedCache("values", 2500)
    assert later.get("a")
    later.put("c", bytes(1000))
    later.close()
    assert sorted(os.listdir(folder)) == ["a", "c"]


def test_a_cache_that_cannot_be_written_says_so_once(folder, capsys):
    folder.parent.mkdir()
    folder.touch()
    cache = BoundedCache("values", 9999)
    for key in "ab":
        cache.put(key, b"value")
    cache.close()
    assert cache.get("a") is None
    assert capsys.readouterr().err.count("cannot be written") == 1
