"""`ctrun cae` as users run it: targets, the form, bad manifests and hostile outputs."""

import json
import sys
from xml.etree import ElementTree

import pytest

from ctrun.runner.files.hashes import file_sha256
from ctrun.runner.suites.cae.formats.arrays import read_array
from ctrun.runner.suites.cae.formats.checklist import CheckFailed
from ctrun.runner.suites.cae.formats.documents import read_json
from ctrun.runner.suites.cae.judges.catalogue import TESTS
from ctrun.targets.errors import SetupError
from tests.aim_example import Example
from tests.lab.programs import compile_c
from tests.project import Project, write_script

ANALYSER = "ees.speech-feature-analyser-1"


@pytest.fixture
def example(tmp_path):
    return Example(ANALYSER, tmp_path / "an example", 1)


def scripted(example, body):
    """The AIM becomes a script with the arguments `in` and `out`."""
    write_script(example.folder / "aim.sh", body)
    lines = example.manifest.read_text().splitlines()
    ours = 'command = "./aim.sh {utterance} {features}"'
    example.manifest.write_text("\n".join(ours if x.startswith("command =") else x for x in lines))


def test_from_an_example_to_its_form(tmp_path):
    project = Project(tmp_path)
    assert (len(TESTS), project.ctrun("cae", "--list").stdout.count("ports")) == (19, 19)
    assert project.ctrun("cae", "--example", ANALYSER, "mine").code == 0
    project.ctrun("cae", "--example", ANALYSER, "mine").refused("exists already")
    manifest = tmp_path / "mine/manifest.toml"
    text = manifest.read_text().replace('tester = ""', 'tester = "<b>T&C</b>"')
    manifest.write_text(text, encoding="utf-8-sig", newline="\r\n")
    run = project.ctrun("cae", "mine/manifest.toml")
    assert (run.code, run.record["suite"], run.target["conformant"]) == (0, "cae", False)
    assert "Only a test by the MPAI Store is official." in run.stdout
    assert ElementTree.parse(run.folder / "junit.xml").getroot().get("tests") == "6"
    (form,) = json.loads((run.folder / "form.json").read_text())["forms"]
    assert form["fields"]["Standard, Use Case ID and Version"] == "CAE:EES:1:0"
    assert (len(form["actual_output"]), form["final_evaluation"]) == (6, "Passed")
    assert (form["readings"]["ees.m"], form["results"][-1]) == (10, "Res: 0 (below 10)")
    page = (run.folder / "form.html").read_text()
    assert "&lt;b&gt;T&amp;C" in page
    assert "MPAI Store" in page
    statement = (run.folder / "statement.html").read_text()
    assert "<h1>This is not a claim of conformance</h1>" in statement
    assert file_sha256(tmp_path / "mine/aim/ees.py") in statement
    assert "run-aim" not in json.dumps(run.target)
    assert sys.executable not in statement

    (tmp_path / "mine/dataset/r2/expected/features.json").write_text('{"intonations": [], "x": 1')
    project.ctrun("cae", manifest).refused("r2/expected/features.json: not valid JSON")
    assert not (run.folder / "form.html").exists()
    again = project.ctrun("cae", manifest, "--resume", "-k", "R1")
    assert (again.code, "1 reused" in again.stderr) == (0, True)


@pytest.mark.fast
def test_an_aim_that_changes_on_the_target_is_not_reused(example):
    example.edit(" aim/ees.py", f" '{example.folder}/aim/ees.py'")
    example.edit('files = ["aim"]', "")
    target, script = example.run(), example.folder / "aim/ees.py"
    hashes = {program.path: program.sha256 for program in target.programs.values()}
    assert (target.verdict, hashes[str(script)]) == ("pass", file_sha256(script))
    (example.folder / "aim/ees.py").write_text("raise SystemExit(7)")
    assert example.run(resume=True).cases[0].reason == "run: the AIM exited with status 7"


def test_the_aim_sees_its_inputs_and_nothing_else(example):
    scripted(example, 'find . -type f | sort; echo changed >>"$1"; exit 1')
    before = example.given(example.folder / "r1", "utterance.wav").read_bytes()
    sent = ["./aim/ees.py", "./aim/kit.py", "./aim/voice.py", "./in/utterance.wav"]
    assert example.run().cases[0].log.split() == sent
    assert example.given(example.folder / "r1", "utterance.wav").read_bytes() == before


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("true", "features.json: it is missing"),
        ("kill -SEGV $$", "crashed with SIGSEGV"),
        ('ln -s /etc/passwd "$2"', "left a link"),
        ('head -c 999999999 /dev/zero >"$2"', "output_mib raises it"),
        ('head -c 20000000 /dev/zero >"$2"', "larger than the limit of 16 MiB"),
        ("""echo '{"intonations": [{"pitch": NaN}]}' >"$2" """, "NaN is not a number"),
        ("""echo '{"intonations": [{"pitch": 1e999}]}' >"$2" """, "finite"),
        ("""echo '{"unit": "", "unit": ""}' >"$2" """, "one key twice"),
    ],
)
@pytest.mark.fast
def test_a_hostile_output_fails_its_record(example, body, reason):
    scripted(example, body)
    (case,) = example.run().cases
    assert (case.verdict, reason in case.reason) == ("fail", True), case.reason


def test_files_made_to_exhaust_the_host(tmp_path):
    path = tmp_path / "file"
    for depth in (34, 100_000):
        path.write_text("[" * depth + "]" * depth)
        with pytest.raises(CheckFailed, match="nested more than 32 deep"):
            read_json(path)
    huge = b"{'descr': '<c8', 'fortran_order': False, 'shape': (99999999999, 99999, 2), }\n"
    for header in (huge, huge.replace(b"'<c8'", b"()"), b"-" * 9000 + b"1"):
        path.write_bytes(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header)
        with pytest.raises(CheckFailed, match="cannot be read"):
            read_array(path)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (f'"{ANALYSER}"', '"ees.speech-feature-analyzer-1"', f"Did you mean {ANALYSER}?"),
        ("ees.m = 10", "", "readings.ees.m is missing"),
        ("ees.m = 10", "ees.m = 10\npesq.threshold = 1", "greater than or equal to 2"),
        ('id = "r1"', 'id = "r1"\nt6 = 1', "unknown key records.0.t6. Did you mean t60?"),
        ('id = "r1"', 'id = "../r1"', "records.0.id cannot be"),
        ("inputs.utterance", "inputs.utterence", "no port utterence. Did you mean utterance?"),
        ("inputs/utterance.wav", "inputs/gone.wav", "gone.wav is missing"),
        ("inputs/utterance.wav", "expected/features.json", "features.json: not a WAV"),
        ("{features}", "{feature}", "no port {feature}. Did you mean features?"),
        (" {features}", "", "needs {features}"),
        ('files = ["aim"]', 'files = ["dataset"]', "expected output, and the AIM would get it"),
        ("[form]", "[partners.x]\ncommand = 'x'\n[form]", "no partner x"),
    ],
)
@pytest.mark.fast
def test_a_broken_manifest_is_the_users_error(example, old, new, problem):
    example.edit(old, new)
    with pytest.raises(SetupError) as refusal:
        example.run()
    assert problem in str(refusal.value)
    assert not (example.folder / "run").exists()


def test_a_command_that_the_target_lacks_is_not_the_aims_failure(example):
    example.edit('command_on.sandbox = "python3', 'command_on.local = "python-9')
    with pytest.raises(SetupError, match="local has no python-9"):
        example.run()


def test_one_test_of_each_use_case_in_a_container(tmp_path, engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine.environment["DOCKER_HOST"])
    tests = ["ees.emotion-inserter-2", "arp.tape-audio-restoration"]
    tests += ["srs.speech-model-creation", "eae.speech-detection-and-separation"]
    examples = [Example(test, tmp_path / test, 1) for test in tests]
    base = f"--build-arg=BASE={engine.debian}"
    engine.docker("build", "--network=host", base, "-t", "ctrun-example-aim", examples[0].folder)
    for example in examples:
        target = example.run(targets=["sandbox"])
        assert (target.verdict, "image" in target.identity) == ("pass", True), target.cases
    assert engine.remains() == []


def test_on_the_armv8_board(tmp_path, board):
    example = Example("eae.synthesis-transform", tmp_path, 1)
    source = tmp_path / "aim/synthesis_transform.c"
    compile_c("aarch64-linux-gnu-gcc", tmp_path / "synthesis", "-s", source, "-lm")
    command = "./synthesis {denoised} {speech} {convention}"
    example.edit('files = ["aim"]', f'command_on.board = "{command}"')
    Project(tmp_path).set("targets.board", **board.settings())
    target = example.run(targets=["board"])
    assert (target.verdict, target.identity["machine"]) == ("pass", "aarch64"), target.cases
