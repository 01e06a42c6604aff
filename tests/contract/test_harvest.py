"""Folders that an untrusted program leaves behind."""

import pytest

from ctrun.targets.harvest import objection_to
from ctrun.targets.job import MIB, Harvest, Job
from tests.project import write_script


@pytest.mark.parametrize("machine", ["host", "busybox"])
def test_only_plain_files_come_back(bench_on, machine, tmp_path):
    target = bench_on(machine).open(write_script(tmp_path / "iut", 'eval "$1"'))
    harvest = Harvest("out", tmp_path / "back", 0, 2 * MIB)
    scripts = {
        "ln -s /etc out/link": "left a link",
        "mkfifo out/pipe": "left a link, or something else",
        "mkdir -p out/1/2/3/4/5/6/7/8/9/10": "more than 8 deep",
        ": >'out/two\nlines'": "name cannot be used",
        "for n in 1 2 3; do head -c 1000000 /dev/zero >out/$n; done": "more than the limit",
        "rmdir out; ln -s /etc out": "",
    }
    for script, objection in scripts.items():
        ending = target.run(Job("iut", [script], {}, {}, 60, harvest=harvest)).ending
        assert objection in (ending.limit_hit or "")
        assert list(harvest.destination.iterdir()) == []


def test_no_name_leads_out_of_the_folder():
    for names in (["../x"], ["/x"], ["a/./b"], ["a", "a/b"], ["\udcff"]):
        assert "name cannot be used" in objection_to(dict.fromkeys(names, 1), MIB)
    assert objection_to({"a/.b": 1, "ü": 0}, MIB) is None
