"""Where a launcher puts the program and its arguments."""

import re
import shlex
from pathlib import Path

import pytest
from pydantic import ValidationError

from ctrun.targets.errors import SetupError
from ctrun.targets.settings import TargetSettings
from ctrun.targets.shell.launch_line import launch_line

GUIDE = Path(__file__).parents[2] / "docs/guide/simulators.md"


def read(launcher):
    return TargetSettings(kind="local", launcher=launcher).launcher


def line(launcher, *arguments, program="/p"):
    return launch_line(read(launcher), program, arguments)


def test_the_table_in_the_guide():
    rows = re.findall(r"(?m)^\| `(sim.*?)` \| (.*) \|$", GUIDE.read_text())
    assert len(rows) == 5
    for launcher, words in rows:
        assert line(launcher, "16", "in", "out", program="PATH") == re.findall("`(.*?)`", words)


@pytest.mark.parametrize("joined", ['sim "{args}"', "sim\r\n\t'{args}'\n", ["sim", "'{args}'"]])
def test_quoted_arguments_are_one_word_even_if_there_is_none(joined):
    assert line(joined, "-q", "./16_é.bin") == ["sim", "-q ./16_é.bin", "/p"]
    assert line(joined) == ["sim", "", "/p"]


def test_a_word_of_its_own_takes_any_text():
    texts = ["", "a b", "$(x);'", "{program}", "{args}", "\\1"]
    path = "/a b/{args},'"
    launcher = ["sim", "--elf={program}", "{args}", "{program}", "-q"]
    assert line(launcher, *texts, program=path) == ["sim", f"--elf={path}", *texts, path, "-q"]


@pytest.mark.parametrize("text", ["", *(f"a{sign}b" for sign in " \t\n'\"\\$`;&|<>()*?[~#,{!")])
def test_text_that_joining_could_change_is_refused(text):
    for launcher in ("sim '{args}'", "sim --line={args}", "sh -c 'sim {args}'"):
        with pytest.raises(SetupError, match=re.escape(f"the argument {text!r}")):
            line(launcher, "16", text)
    for launcher in ("sh -c 'sim {program}'", "sim -device loader,file={program}"):
        with pytest.raises(SetupError, match="the program's path"):
            line(launcher, program=text)


@pytest.mark.parametrize(
    "launcher",
    [
        """sh -c 'program=$1; shift; args=$*; "${program}" ${args}' -""",
        "sim {} {0} {{core}} #1 '' a\\ b",
    ],
)
def test_a_launcher_without_placeholders_keeps_its_meaning(launcher):
    assert line(launcher, "a b") == [*shlex.split(launcher), "/p", "a b"]


def test_placeholders_in_their_usual_places_change_nothing():
    assert read("wine {program} {args}") == read("wine {program}") == ["wine"]
    assert line("sim {args} {program}", "a") == ["sim", "a", "/p"]
    assert line("sim -s {program} {program} {args}", "a") == ["sim", "-s", "/p", "/p", "a"]
    with pytest.raises(ValidationError, match="must start with a command"):
        read("{program} -q")
