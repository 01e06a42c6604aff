"""The rows, and the config's word on them. No engine is needed."""

import os

import pytest

from ctrun.images.matrix import built_in_rows
from ctrun.runner.config.config import Config
from ctrun.targets.errors import SetupError
from tests.project import Project

SOURCE = '[implementation]\nsource = "code"\nbuild = "make"\ndecoder = "out/dec"\n'
DSP = '[rows.dsp]\nmachine = "c6000"\ncompiler = "cl6x"\n'


def config(tmp_path, text):
    (tmp_path / "ctrun.toml").write_text(text)
    return Config(tmp_path / "ctrun.toml")


def test_the_table_has_the_standards_ten_rows():
    rows = [row.settings for row in built_in_rows().values() if row.origin == "table"]
    assert [f"{row.machine} {row.flags[0]}" for row in rows] == [
        *["aarch64 -O2", "aarch64 -O3"] * 2,
        "x86_64 -O2",
        *(f"i686 -O{level}" for level in range(4)),
        "x86_64 -O3",
    ]


@pytest.mark.parametrize(
    ("text", "stand_ins"),
    [
        ("", 0),
        ("[images]\nstand_ins = true", 3),
        ('[images]\nstand_ins = ["icc-19_x86_64_avx2"]', 1),
        ('[images]\nstand_ins = true\n[rows.icc-19_x86_64_avx2]\nimage = "mine"', 2),
    ],
)
def test_a_stand_in_is_used_only_when_asked_for(tmp_path, text, stand_ins):
    origins = [row.origin for row in config(tmp_path, text).rows([])]
    assert (len(origins), origins.count("stand-in")) == (10, stand_ins)


def test_which_row_a_target_gets(tmp_path):
    tables = (
        '[targets.a]\nkind = "docker"\nrow = "dsp"\n[targets.b]\nkind = "local"\ndecoder = "d"\n'
    )
    found = config(tmp_path, f'{SOURCE}row = "gcc-7_i686_-O1"\n{DSP}image = "ti"\n{tables}')
    rows = [found.row_of(name, found.target(name)) for name in ("local", "a", "b", "dsp")]
    assert [row and row.name for row in rows] == ["gcc-7_i686_-O1", "dsp", None, "dsp"]
    found = config(tmp_path, SOURCE)
    with pytest.raises(SetupError, match=r"targets\.local\.row"):
        found.row_of("local", found.target("local"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[implementation]\nsource = "code"', "source and build go together"),
        (SOURCE.replace("out/dec", "../dec"), "a path inside it"),
        (SOURCE.replace("out/dec", "/bin/dec"), "a path inside it"),
        (f'{SOURCE}row = "gcc-7_i686_O1"', "Did you mean gcc-7_i686_-O1?"),
        (f'{DSP}image = "ti"\nrecipe = "clang-6"', "either image or recipe"),
        ('[rows.dsp]\ncompiler = "cl6x"\nimage = "ti"', "rows.dsp.machine is missing"),
        ('[evs.reference_programs]\ndecoder = "../dec"', "a path inside it"),
        (f'{DSP}recipe = "clang6"', "Did you mean clang-6?"),
        (f'{DSP}image = "ti"\ntarget = "bord"', "no target bord"),
        (f'{DSP}image = "../x"', "rows.dsp.image cannot be"),
        (f'{DSP}image = "ti"\nflag = ""', "Did you mean flags?"),
        ('[rows.gcc-7_i686_-O1]\nflags = "-Ofast"', "unknown key"),
        ('[rows."a/b"]', "cannot name a folder"),
        ('[images]\nstand_ins = ["gcc-7_i686_-O1"]', "no stand-in for"),
        ('[targets.local]\nrow = "gcc-7_i686_-O1"\ndecoder = "d"', "not both"),
    ],
)
def test_a_bad_config(tmp_path, text, message):
    with pytest.raises(SetupError) as error:
        config(tmp_path, text)
    assert message in str(error.value)


def test_the_rows_are_listed_without_a_config_or_an_engine(tmp_path):
    nowhere = {**os.environ, "DOCKER_HOST": f"unix://{tmp_path}/none"}
    run = Project(tmp_path).ctrun("matrix", env=nowhere)
    assert (run.code, run.stdout.count("Table B.8"), run.stdout.count("unknown")) == (3, 10, 10)
    assert "cannot reach the Docker engine" in run.stderr
