"""Vectors whose files are symbolic links into a store, as git-annex, DVC and Bazel keep them."""

import json
import re

import pytest

from ctrun.runner.files.archive import Folder
from ctrun.runner.files.links import AllowedLinks
from ctrun.runner.suites.cae.dataset import _check_links
from ctrun.targets.errors import SetupError


def test_the_message_gives_the_key_that_allows_the_links(project):
    store = project.folder / ".git/annex/objects"
    for number, file in enumerate(sorted((project.folder / "testvec").rglob("*.[CO]??"))):
        (store / str(number)).mkdir(parents=True)
        file.symlink_to(file.rename(store / str(number) / "content"))
    refusal = project.ctrun("evs")
    refusal.refused("leads out of")
    advised = json.loads(re.search(r"set evs.links_into = (.*)\.$", refusal.stderr)[1])
    assert advised == [str(store)]
    project.set("evs", links_into=advised)
    assert project.ctrun("evs", "--test", "dec").verdicts == {"bit-exact"}


@pytest.mark.fast
def test_a_link_may_lead_only_into_a_named_folder(tmp_path):
    for name in ("vectors", "store", "store2", "other/deep"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "file").write_text(name)
    (tmp_path / "store/onward").symlink_to("../store2/file")
    (tmp_path / "alias").symlink_to("store")
    links = {"a": "store/file", "b": "store/onward", "c": "other/deep", "d": "store/gone"}
    for name, target in {**links, "all": "store"}.items():
        (tmp_path / "vectors" / name).symlink_to(f"../{target}")
    folder = Folder(tmp_path / "vectors", AllowedLinks([tmp_path / "alias"], "key"))
    assert [folder.read(folder.find(name)) for name in ("a", "all/file")] == [b"store"] * 2
    value = json.dumps([str(tmp_path / name) for name in ("alias", "other/deep", "store2")])
    for name in ("b", "c/file"):
        with pytest.raises(SetupError, match=re.escape(f"set key = {value}.")):
            folder.find(name)
    with pytest.raises(SetupError, match=r"store/gone, which is not there.\nFetch"):
        folder.find("d")


@pytest.mark.fast
@pytest.mark.parametrize(("target", "message"), [("gone", "not there"), ("..", "to a folder")])
def test_no_file_of_a_dataset_is_left_out_in_silence(tmp_path, target, message):
    (tmp_path / "link").symlink_to(target)
    with pytest.raises(SetupError, match=message):
        _check_links(tmp_path)
