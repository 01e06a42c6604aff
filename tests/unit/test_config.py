import re
from importlib.resources import files

import pytest

from ctrun.runner.config.config import Config
from ctrun.targets.errors import SetupError


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "ctrun.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Config(path)

    return read


def test_paths_are_relative_to_the_file(read, tmp_path):
    config = read(
        '[implementation]\ndecoder = "a/dec"\nencoder = "/abs/enc"\n'
        '[targets.sim]\nkind = "local"\ndecoder = "b/dec"\nworkdir = "w"\nlauncher = "t/sim -x"\n'
        '[targets.board]\nkind = "ssh"\nhost = "h"\nworkdir = "w"\nlauncher = ["t/sim"]\n'
    )
    assert config.program("local", "decoder")[0] == tmp_path / "a/dec"
    assert config.program("sim", "decoder")[0] == tmp_path / "b/dec"
    assert str(config.program("sim", "encoder")[0]) == "/abs/enc"
    sim, board = config.target("sim"), config.target("board")
    assert (sim.workdir, sim.launcher) == (f"{tmp_path}/w", [f"{tmp_path}/t/sim", "-x"])
    assert (board.workdir, board.launcher) == ("w", ["t/sim"])


def test_a_file_as_windows_saves_it(read):
    config = read(
        '\ufeff[Implementation]\r\n\r\nArithmetic = "FIXED"\r\n'
        '[targets.B]\r\nKind = "SSH"\r\nhost = "h"'
    )
    assert (config.implementation.arithmetic, config.target("B").kind) == ("fixed", "ssh")


def test_the_template_is_valid_with_its_examples_switched_on(read):
    template = files("ctrun.runner.config").joinpath("template.toml").read_text()
    assert not re.search(r"docs/|\.md", template)  # an installed ctrun has no manual
    assert list(read(template).targets) == ["local"]
    assert "aarch64-board" in read(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", template)).targets


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "[implementation]\ndecodr = 'x'",
            "unknown key implementation.decodr. Did you mean decoder?",
        ),
        ("[evss]", "unknown key evss. Did you mean evs?"),
        ("[evs.readings]\nrms_bit = 1", "Did you mean rms_bits?"),
        ("[targets.b]\nkind = 'ssh'\nhots = 'h'", "targets.b.hots. Did you mean host?"),
        ("[targets.b]\nkind = 'ssh'", "targets.b.host is missing"),
        ("[targets.b]\nkind = 'shh'", "Did you mean ssh?"),
        ("[targets.b]\nhost = 'h'", "targets.b.kind is missing"),
        ("[targets.'../b']\nkind = 'local'", "cannot name a folder"),
        ("[targets.local]\nslots = 0", "targets.local.slots"),
        ("[targets.local]\nslots = true", "targets.local.slots"),
        ("[targets.local]\ntimeout = nan", "targets.local.timeout"),
        ('[targets.local]\nlauncher = "it\'s"', "No closing quotation"),
        ('[targets.local]\nlauncher = "a\\u0000"', "NUL"),
        ('[evs]\nvectors = "a\\u0000"', "NUL"),
        ("[implementation]\narithmetic = 'fix'", "'float' or 'fixed'"),
        ("[evs]\nvectors = 1", "evs.vectors should be a path"),
        ("evs = 1", "evs should be a table"),
        ("[evs]\nvectors = 'a'\nVectors = 'b'", "differ only in letter case"),
        ("[evs\n", "line 1"),
        ("[evs]".encode("utf-16"), "UTF-8"),
        pytest.param("a = " + "[" * 9999, "nested too deeply|not valid TOML", id="deep"),
        pytest.param("#" * 2**21, "at most 1 MiB", id="large"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(SetupError, match=rf"ctrun\.toml: .*({message.replace('?', '[?]')})"):
        read(content)
