"""`ctrun run` and the other commands on a suite file."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from ctrun.runner import api
from tests.project import Project, write_script
from tests.source_project import edit, use_source
from tests.suite_files import tones, wav, write_suite


@pytest.fixture
def toy(tmp_path):
    """A project with no config. Its codec copies a file, and counts its calls."""
    write_script(tmp_path / "codec.sh", f'echo >>"{tmp_path}/calls"; cp -- "$1" "$2"')
    return Project(tmp_path)


def run_sh(folder):
    return subprocess.run(["sh", folder / "run.sh"], capture_output=True).returncode


def test_files_hashes_and_tolerances_with_no_config(toy):
    signal, folder = tones(channels=2), toy.folder
    files = {"a.wav": wav(signal), "near.wav": wav(signal + 2**-15), "far.wav": wav(signal * 0.9)}
    audio = {"each": {"name": ["near", "far"]}, "id": "dec/{name}", "inputs": ["{name}.wav"]}
    audio |= {"command": "codec {name}.wav out", "expect": {"out": "a.wav"}}
    md5 = {text: f"md5:{hashlib.md5(text.encode()).hexdigest()}" for text in ("bits", "other")}
    hashed = [{"id": f"enc/{text}", "expect": {"out": digest}} for text, digest in md5.items()]
    write_suite(folder, audio | {"tolerance": {"rms_bits": 14}}, *hashed, files=files, note="Toys.")

    run = toy.ctrun("run", "suite.toml")
    assert (run.code, run.record["standard"], run.target["conformant"]) == (1, "Toy", False)
    assert [case["verdict"] for case in run.cases.values()] == ["pass", "fail", "bit-exact", "fail"]
    for said in ("2 outputs with MD5 hashes", "rms_bits = 14", "a gain", "Toys."):
        assert said in run.stdout
        assert said in (run.folder / "report.html").read_text()
    statement = (run.folder / "statement.html").read_text()
    assert ("not a claim of conformance" in statement, "rms_bits = 14" in statement) == (True, True)
    assert toy.ctrun("report", "ctrun-run").stdout == run.stdout
    modes = run.target["cost"]["modes"]  # the hashed files have no known length of audio
    assert [("real_time_factor" in m, "peak_kib" in m) for m in modes] == [
        (True, True),
        (False, True),
    ]

    assert toy.ctrun("repro", "ctrun-run", "other").code == 0
    assert toy.ctrun("repro", "ctrun-run", "far", "--failure").code == 0
    hash_repro, audio_repro = (folder / "ctrun-repro" / name for name in ("enc-other", "dec-far"))
    assert (run_sh(hash_repro), run_sh(audio_repro)) == (1, 1)
    original = (folder / "codec.sh").read_text()
    mended = f'case $1 in *.wav) cp "{folder}/vectors/near.wav" out ;; *) printf other >out ;; esac'
    write_script(folder / "codec.sh", mended)
    assert (run_sh(hash_repro), run_sh(audio_repro)) == (0, 0)
    (folder / "codec.sh").write_text(original)

    # Only the two cases whose limit has changed run again.
    write_suite(folder, audio | {"tolerance": {"rms_bits": 16}}, *hashed)
    (folder / "calls").write_text("")
    again = toy.ctrun("run", "suite.toml", "--resume")
    assert (again.cases["dec/near"]["verdict"], (folder / "calls").read_text()) == ("fail", "\n\n")


def test_a_narrowed_run_says_so_and_loads_no_numpy(toy):
    case = {"inputs": {"in.bit": "a.wav"}, "expect": {"out": "a.wav"}, "tolerance": {"mld": 1}}
    write_suite(toy.folder, case, {"id": "b"}, files={"a.wav": wav(tones())})
    script = (
        "import sys; from ctrun.runner import api; record = api.run_file('suite.toml', globs='a')\n"
        "assert record.exit_code == 0 and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=toy.folder, check=True)
    (target,) = api.read_record(toy.folder / "ctrun-run").targets
    assert target.statement == (
        "1 case, all bit-exact. This run left out 1 of the suite's 2 cases. "
        "This is not a claim of conformance."
    )
    assert "so a copy passes too" in target.tests[0].details[-1]


def test_a_target_over_ssh_has_its_own_program_and_byte_order(toy, openssh):
    big_endian = "printf 'ibst' | cmp - in.bit && printf 'xeeptcde' >out"
    write_script(toy.folder / "big.sh", big_endian)
    hashed = {"id": "b", "expect": {"out": f"md5:{hashlib.md5(b'expected').hexdigest()}"}}
    formats = {"formats": {"in.bit": "words16", "out": "words16"}}
    write_suite(toy.folder, formats, hashed | formats)
    toy.set("targets.board", **openssh.settings(), byte_order="big", **{"programs.codec": "big.sh"})
    run = toy.ctrun("--target", "board", "run", "suite.toml")
    assert (run.code, run.verdicts) == (0, {"bit-exact"})
    doctor = toy.ctrun("doctor", "suite.toml")
    assert (doctor.code, "sample cases: 2 bit-exact" in doctor.stdout) == (0, True)


def test_a_row_builds_it_and_a_bug_is_found_by_the_twin_and_bisect(project, demo):
    use_source(project)
    path = shutil.copy(demo / "suite.toml", project.folder / "port.toml")
    edit(path, "[programs]", 'reference_source = "reference"\n[programs]')
    edit(path, 'encoder = "builds/reference/demo_cod"', 'coder = "demo_cod"')
    edit(path, "builds/reference/demo_dec", "demo_dec")
    edit(path, '"encoder 64000', '"coder 64000')
    edit(path, "frame_ms = 20 }\ntolerance", "frame_ms = 20, lookahead_frames = 1 }\n#")
    edit(path, "frame_ms = 20 }", "frame_ms = 20, lookahead_frames = 1 }")
    coded = (project.folder / "testvec/testv/bitstreams/wb/demo16_6400.COD").read_bytes()
    with path.open("a") as file:
        file.write(
            '[[cases]]\nid = "hash"\ncommand = "coder 64000 16 demo16.INP out"\n'
            'inputs = "input/wb/demo16.INP"\n'
            f'expect.out = "sha256:{hashlib.sha256(coded).hexdigest()}"\n'
            '[implementation]\nsource = "port"\nbuild = "make"\nrow = "vendor"\n'
        )
    line = edit(project.folder / "port/encoder.c", "lrintf(", "floorf(")

    run = project.ctrun("run", "port.toml", "--twin")
    differing = [name for name, case in run.cases.items() if case["twin"] == "differs"]
    assert (run.code, differing) == (1, ["enc/64kbps", "hash"])
    assert "run: ctrun bisect enc/64kbps --suite port.toml" in run.stdout
    found = project.ctrun("bisect", "hash", "--suite", "port.toml", "--json")
    assert (found.code, json.loads(found.stdout)["lines"]) == (0, [f"encoder.c:{line}"])
    assert "With 2 of 75 frames" in project.ctrun("repro", "ctrun-run", "enc/64kbps").stdout


def test_init_writes_a_suite_file_once(toy):
    assert "ctrun run g729.toml" in toy.ctrun("init", "--suite", "G.729").stdout
    toy.ctrun("init", "--suite", "g729").refused("exists already")
    toy.ctrun("init", "--suite", "opus").refused("amr-wb, g726, g728, g729, lc3plus")
    toy.ctrun("run", "g729.toml").refused(
        "test_vectors: no such folder", "Set vectors in g729.toml"
    )
