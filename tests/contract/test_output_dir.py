"""Folders that an untrusted program leaves behind."""

import pytest

from ctrun.targets.job import MIB, Job, OutputDir
from ctrun.targets.output_dir import problem_with
from tests.project import write_script


@pytest.mark.parametrize("machine", ["host", "busybox"])
def test_only_plain_files_come_back(bench_on, machine, tmp_path):
    target = bench_on(machine).open(write_script(tmp_path / "iut", 'eval "$1"'))
    output_dir = OutputDir("out", tmp_path / "back", 0, 2 * MIB)
    scripts = {
        "ln -s /etc out/link": "left a link",
        "mkfifo out/pipe": "left a link, or something else",
        "mkdir -p out/1/2/3/4/5/6/7/8/9/10": "more than 8 deep",
        ": >'out/two\nlines'": "name cannot be used",
        "for n in 1 2 3; do head -c 1000000 /dev/zero >out/$n; done": "more than the limit",
        "rmdir out; ln -s /etc out": "",
    }
    for script, problem in scripts.items():
        exit_status = target.run(
            Job("iut", [script], {}, {}, 60, output_dir=output_dir)
        ).exit_status
        assert problem in (exit_status.limit_hit or "")
        assert list(output_dir.destination.iterdir()) == []


def test_no_name_leads_out_of_the_folder():
    for names in (["../x"], ["/x"], ["a/./b"], ["a", "a/b"], ["\udcff"]):
        assert "name cannot be used" in problem_with(dict.fromkeys(names, 1), MIB)
    assert problem_with({"a/.b": 1, "ü": 0}, MIB) is None
