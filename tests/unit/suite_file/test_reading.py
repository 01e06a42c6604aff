"""From a suite file to its cases, and every way to write one wrongly."""

import hashlib
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from ctrun.runner.config.config import Config
from ctrun.runner.suites.file.starters import starter
from ctrun.runner.suites.file.suite import FileSuite
from ctrun.targets.errors import SetupError
from tests.suite_files import raw, tones, vectors_of, wav, write_suite

MD5, SHA256 = (hashlib.new(name, b"expected").hexdigest() for name in ("md5", "sha256"))
AUDIO = {"audio": {"rate": 8000}}
LIMIT = {"tolerance": {"mld": 4}}


def test_values_multiply_and_those_of_a_table_change_together(tmp_path):
    each = {"n": [1, 2.5], "Point": [{"khz": 8, "rate": 8000}, {"khz": "x", "rate": 16000}]}
    case = {"each": each, "id": "{n}/{point.KHZ}", "command": "CODEC -r{point.rate} '{{n}} {n}'"}
    vectors = vectors_of(write_suite(tmp_path, case | {"audio": {"rate": "{point.rate}"}}))
    assert list(vectors) == ["1/8", "1/x", "2.5/8", "2.5/x"]
    last = vectors["2.5/x"].case
    assert (last.role, last.arguments, last.rate) == ("codec", ("-r16000", "{n} 2.5"), 16000)


@pytest.mark.parametrize("packed", [False, True])
def test_a_value_from_a_file_name_stays_one_word(tmp_path, packed):
    stems = ["$(x); y", "-o", "a b", "it's {s}", "v1.2"]
    files = {f"in/{stem}.BIT": b"x" for stem in stems} | {"in/._a b.BIT": b"x", "in/d.bit/e": b"x"}
    case = {"each": {"s": "IN/*.bit"}, "id": "{s}", "inputs": ["in/{s}.bit"]}
    case["command"] = "codec {s}.bit --in=in/{s}.bit out"
    path = write_suite(tmp_path, case, files=files, vectors="v.zip" if packed else "vectors")
    shutil.make_archive(tmp_path / "v", "zip", tmp_path, "vectors")
    vectors = vectors_of(path)
    assert list(vectors) == stems
    for stem, vector in vectors.items():
        name = f"{'./' * stem.startswith('-')}{stem}.bit"
        assert vector.job().arguments == (name, f"--in={name}", "out")
        assert vector.job().inputs == {f"{stem}.bit": b"x"}


def test_a_glob_keeps_the_folders_that_it_searches(tmp_path):
    case = {"each": {"s": "set/*/*.bit"}, "id": "{s}"}
    files = {"set/nb/x.bit": b"x", "set/wb/x.bit": b"x"}
    assert list(vectors_of(write_suite(tmp_path, case, files=files))) == ["nb/x", "wb/x"]


@pytest.mark.parametrize(
    "line",
    [
        f"{MD5}  ./Out.pcm",
        f"{SHA256.upper()} *out.pcm",
        f"MD5 (out.pcm) = {MD5}",
        f"out.pcm:{MD5}",
        f"out.pcm:{MD5[1:]}",
    ],
)
def test_each_form_of_a_list_of_hashes(tmp_path, line):
    files = {"sums": f"\ufeff# hashes\r\n\r\n{'0' * 32}  other\r\n{line}\r\n".encode()}
    case = {"expect": {"out": {"list": "sums", "name": "out.pcm"}}}
    vector = vectors_of(write_suite(tmp_path, case, files=files))["a"]
    assert vector.is_exact("out", b"expected")
    assert not any(vector.is_exact("out", other) for other in (b"expected\n", b"", None))
    assert not vector.job().expected


FILES = {
    "empty": b"",
    "odd.raw": b"123",
    "a.wav": wav(tones(99)),
    "cut.wav": wav(tones(99))[:-2],
    "8.wav": wav(tones(99), subtype="PCM_U8"),
    "not.wav": b"1234",
    "sums": f"{MD5}  x\n".encode(),
    "twice": f"{MD5}  x\n{SHA256}  X\n".encode(),
    "short": f"{MD5[2:]}  x\n".encode(),
}
WRONG_CASES = [
    ({"each": {"s": "*.none"}}, r"each\.s: \*\.none matches no file"),
    ({"each": {"s": "../*"}}, r"each\.s: .* leaves the vectors"),
    ({"each": {"s": "**/*"}}, r"each\.s: a glob has one \*"),
    ({"each": {"s": []}}, r"each\.s: the list is empty"),
    ({"each": {"s": 3}}, r"each\.s: it should be a list"),
    ({"each": {"s": [True]}}, r"each\.s: a value should be"),
    ({"each": {"s": ["x" * 256]}}, r"each\.s: .* 255 characters"),
    ({"each": {"s": [{"a": 1}, {"b": 1}]}}, r"each\.s: its tables should all have the same keys"),
    ({"each": {"s": [1], "S": [2]}}, r"each: two names differ only"),
    ({"each": {"s": [1, 2]}}, r"id: each makes this id twice"),
    ({"each": {f"n{n}": list(range(99)) for n in range(9)}}, r"each: .* at most 20,000 cases"),
    ({"each": {f"n{n}": [1] for n in range(33)}}, r"each: .* at most 32 values"),
    ({"each": {"s": ["x" * 255]}, "command": "codec " + "{s}" * 17}, r"command: .* 4,096"),
    ({"each": {"mode": [1]}, "command": "codec {mdoe}"}, r"command: .*\{mdoe\}. Did you mean mode"),
    ({"command": "codec {x"}, r"command: \{x has a lone \{"),
    ({"command": "codec 'x"}, r"command: No closing quotation"),
    ({"command": "codek x"}, r"command: \[programs\] has no codek. Did you mean codec"),
    ({"command": "codec in.bit >out"}, r"command: no shell runs it"),
    ({"command": "codec a.ref out"}, r"command: a.ref is a file of the vectors, but is not in"),
    ({"command": ""}, r"command: .* at least 1"),
    ({"command": None}, r"command is missing"),
    ({"expect": None}, r"expect: the case expects nothing"),
    ({"expect": {}}, r"expect: the case expects nothing"),
    ({"expect": {"out": ""}}, r"expect\.out: it should be a path"),
    ({"expect": {"out": "gone"}}, r"expect\.out: .* has no file gone"),
    ({"expect": {"out": "empty"}}, r"expect\.out: .*empty is empty"),
    ({"expect": {"out": "../suite.toml"}}, r"expect\.out: .* leaves the vectors"),
    ({"expect": {"out": "link"}}, r"expect\.out: .* a link that leads out"),
    ({"expect": {"../out": "a.ref"}}, r"expect: .* with no folder"),
    ({"expect": {"IN.BIT": "a.ref"}}, r"expect: IN.BIT is also an input"),
    ({"expect": {"out": "md5:abc"}}, r"expect\.out: md5: takes 32"),
    ({"expect": {"out": f"sha1:{'0' * 40}"}}, r"expect\.out: a hash starts with md5: or sha256:"),
    ({"expect": {"out": f"md5:{hashlib.md5().hexdigest()}"}}, r"expect\.out: .* an empty file"),
    ({"expect": {"out": {"list": "sums", "name": "y"}}}, r"expect\.out: .* has no hash for y"),
    ({"expect": {"out": {"list": "sums"}}}, r"expect\.out\.name is missing"),
    ({"expect": {"out": {"list": "twice", "name": "x"}}}, r"expect\.out: .*line 2 gives a second"),
    ({"expect": {"out": {"list": "short", "name": "x"}}}, r"expect\.out: .*line 1 is not a name"),
    ({"inputs": ["/etc/hostname"]}, r"inputs: .* leaves the vectors"),
    ({"inputs": ["..\\suite.toml"]}, r"inputs: .* leaves the vectors"),
    ({"inputs": ["in.bit", "IN.BIT"]}, r"inputs: two files would be named IN.BIT"),
    ({"inputs": ["in.bit", "A.REF"]}, r"inputs: A.REF is an expected file"),
    ({"inputs": [1]}, r"inputs: it should be a list of paths"),
    ({"input": ["in.bit"]}, r"unknown key input. Did you mean inputs"),
    ({"formats": {"outt": "g192"}}, r"formats: the case has no file outt"),
    ({"formats": {"out": "mp3"}}, r"formats\.out is 'mp3'"),
    ({"audio": {}}, r"audio: .* audio\.rate is missing"),
    ({"audio": {"rate": 16}}, r"audio\.rate: .* 1000"),
    ({"audio": {"rate": 8000, "frame_ms": 0.1}}, r"audio: .* shorter than one of its samples"),
    ({"audio": {"rate": 8000, "chanels": 2}}, r"unknown key audio\.chanels. Did you mean channels"),
    (AUDIO | {"expect": {"out": "odd.raw"}}, r"audio: .* not a whole number of samples"),
    (AUDIO | {"expect": {"out": "a.wav"}}, r"audio: .* 48000 Hz, but audio\.rate is 8000"),
    (AUDIO | {"expect": {"out": "not.wav"}}, r"audio: .* no WAV header"),
    (LIMIT | {"expect": {"out": "cut.wav"}}, r"audio: .* promises 198 bytes of samples, not 196"),
    (LIMIT | {"expect": {"out": "8.wav"}}, r"audio: .* its samples are not int16"),
    (AUDIO | {"tolerance": {}}, r"tolerance: it has no limit"),
    (AUDIO | {"tolerance": {"max_abs": 2}}, r"tolerance: max_abs is a share of full scale"),
    (AUDIO | {"tolerance": {"max_abs": float("nan")}}, r"tolerance\.max_abs: .* finite"),
    (AUDIO | {"tolerance": {"mld": float("inf")}}, r"tolerance\.mld: "),
    (AUDIO | {"tolerance": {"mld": float("nan")}}, r"tolerance\.mld: "),
    (AUDIO | {"tolerance": {"rms_bits": 0}}, r"tolerance\.rms_bits: "),
    (AUDIO | {"tolerance": {"snr": 60}}, r"unknown key tolerance\.snr"),
    (AUDIO | LIMIT | {"expect": {"out": f"md5:{MD5}"}}, r"tolerance: .* out has only a hash"),
    (AUDIO | LIMIT | {"formats": {"out": "codes"}}, r"tolerance: .* no output is audio"),
]


@pytest.mark.parametrize(("keys", "message"), WRONG_CASES, ids=lambda each: str(each)[:50])
def test_an_error_names_the_case_and_the_key(tmp_path, keys, message):
    path = write_suite(tmp_path, {}, {"id": "b", **keys}, files=FILES)
    (tmp_path / "vectors/link").symlink_to(path)
    with pytest.raises(SetupError, match=rf"^{re.escape(str(path))}: case 2 \(b\): {message}"):
        vectors_of(path)


@pytest.mark.parametrize(
    ("case_id", "message"),
    [
        ("A", "case 1 has this id too"),
        ("a/out", "a/out is both in an id, and another case's output"),
        *((name, "it should be one name") for name in ("../x", "/x", "x/", "x\ny", "é" * 101)),
    ],
)
def test_an_id_is_a_new_folder_inside_the_run(tmp_path, case_id, message):
    with pytest.raises(SetupError, match=f"(?s)case 2 .*: id: {message}"):
        vectors_of(write_suite(tmp_path, {}, {"id": case_id}))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cases": []}, "cases: there is none"),
        ({"name": "a\x1b[2J"}, "name cannot be"),
        ({"vectors": "gone"}, "gone: no such folder"),
        ({"programs": {"log": "x"}}, "programs: ctrun uses the name log itself"),
        ({"programs": {"../x": "x"}}, "programs: '../x' is not a name"),
        ({"implementation": {"decoder": "x"}}, r"names its programs in \[programs\]"),
        ({"reference_programs": {"other": "x"}}, "reference_programs.other"),
    ],
)
def test_an_error_outside_the_cases(tmp_path, keys, message):
    with pytest.raises(SetupError, match=message):
        vectors_of(write_suite(tmp_path, {}, **keys))


def test_a_link_may_lead_into_a_named_folder(tmp_path):
    path = write_suite(tmp_path, {"expect": {"out": "link"}}, links_into=["."])
    (tmp_path / "vectors/link").symlink_to(path)
    assert vectors_of(path)["a"].reference == path.read_bytes()


def test_all_that_decides_a_result_changes_the_key_for_resume(tmp_path):
    changes = [
        {},
        {"command": "codec -x in.bit out"},
        {"command": "other in.bit out"},
        {"inputs": {"in.bit": "b"}},
        {"inputs": ["in.bit", "b"]},
        {"expect": {"out": "b"}},
        {"expect": {"out2": "a.ref"}},
        {"expect": {"out": f"md5:{MD5}"}},
        {"expect": {"out": f"md5:{'0' * 32}"}},
        {"expect": {"out": "a.ref", "log": f"md5:{MD5}"}},
        {"expect": {"out": "a.ref", "log": f"md5:{'0' * 32}"}},
        {"formats": {"in.bit": "words16"}},
        AUDIO,
        {"audio": {"rate": 8000, "channels": 2}},
        AUDIO | LIMIT,
        AUDIO | {"tolerance": {"mld": 3}},
    ]
    cases = [change | {"id": str(number)} for number, change in enumerate([*changes, {}])]
    path = write_suite(tmp_path, *cases, files={"b": b"bb"}, programs={"codec": "a", "other": "b"})
    *keys, same = (vector.sha256 for vector in vectors_of(path).values())
    assert len(set(keys)) == len(changes)
    assert same == keys[0]


def test_each_format_is_swapped_by_its_own_width(tmp_path):
    formats = {"a": "words32", "b": "g192", "c": "binary", "d": "audio", "e": "audio"}
    files = dict.fromkeys("abcd", b"123456789abc") | {"e": wav(tones(9), subtype="PCM_24")}
    case = {"inputs": list(formats), "formats": formats | {"out": "binary"}, "command": "codec"}
    case["audio"] = {"rate": 48000, "sample_type": "int24"}
    job = vectors_of(write_suite(tmp_path, case, files=files))["a"].job()
    assert {name: swap(job.inputs[name]) for name, swap in job.swaps.items()} == {
        "a": b"43218765cba9",
        "b": b"21436587a9cb",
        "d": b"321654987cba",
        "e": files["e"],
    }
    reversed_wav = b"".join(files["e"][at : at + 3][::-1] for at in range(0, len(files["e"]), 3))
    assert job.swaps["e"](reversed_wav) == reversed_wav


def test_an_input_is_cut_only_where_the_frames_and_the_look_ahead_are_known(tmp_path):
    audio = {"rate": 8000, "frame_ms": 10}
    case = {"expect": {"out": "pcm"}, "audio": audio | {"lookahead_frames": 1}}
    files = {"in.bit": bytes(40), "odd": bytes(41), "pcm": raw(tones(320))}
    others = {"id": "odd", "inputs": {"in.bit": "odd"}}, {"id": "unknown", "audio": audio}
    vectors = vectors_of(write_suite(tmp_path, case, *(case | o for o in others), files=files))
    cuts = {name: vector.case.cuts(vector) for name, vector in vectors.items()}
    assert (cuts["a"].ends, cuts["a"].settled[:4]) == ([10, 20, 30, 40], [0, 160, 320, 480])
    assert (cuts["odd"].ends, cuts["unknown"].ends) == ([41], [40])


def programs_on(tmp_path, target, **keys):
    path = write_suite(tmp_path, {}, **{"programs": {"codec": "a", "decoder": "b"}, **keys})
    (tmp_path / "lab.toml").write_text(f"[targets.t]\nkind = 'local'\n{target}")
    config = FileSuite(path).load_config(tmp_path / "lab.toml")
    return {role: config.program("t", role)[0].name for role in config.roles("t")}


def test_which_programs_a_target_tests(tmp_path):
    assert programs_on(tmp_path, "programs.CODEC = 'x'") == {"codec": "x", "decoder": "b"}
    assert programs_on(tmp_path, "decoder = 'x'") == {"codec": "a", "decoder": "x"}
    assert programs_on(tmp_path, "[implementation]\ndecoder = 'evs'")["decoder"] == "b"
    shared = "decoder = 'evs'\nprograms = {codec = 'x', decoder = 'y', other = 'z'}"
    assert programs_on(tmp_path, shared) == {"codec": "x", "decoder": "y"}
    assert programs_on(tmp_path, "", programs={"codec": False, "decoder": "b"}) == {"decoder": "b"}
    for wrong in ("programs.codek = 'x'", "encoder = 'evs'\ndecoder = 'evs'"):
        with pytest.raises(SetupError, match=r"targets\.t\.\S+: suite.toml has no program"):
            programs_on(tmp_path, wrong)


def test_no_suite_passes_over_the_programs_of_another_in_silence(tmp_path):
    programs_on(tmp_path, "programs.decoder = 'x'\n[implementation]\ndecoder = 'evs'")
    with pytest.raises(SetupError, match="programs is only for suite files"):
        Config(tmp_path / "lab.toml").roles("t")
    (note,) = FileSuite(tmp_path / "suite.toml").load_config(tmp_path / "lab.toml").notes
    assert note.startswith("implementation.decoder in")


def test_a_case_has_a_real_time_factor_only_if_its_length_is_known(tmp_path):
    stereo = {"id": "b", "audio": {"rate": 8000, "channels": 2}}
    named = {"id": "c", "each": {"n": [3]}, "mode": "mode {n}", "inputs": None, "command": "codec"}
    vectors = vectors_of(write_suite(tmp_path, {}, stereo, named)).values()
    found = [(vector.case.mode(vector), vector.case.audio_seconds) for vector in vectors]
    assert found == [("codec", None), ("codec, 8 kHz", 2 / 8000), ("mode 3", None)]


def test_a_config_that_is_named_must_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite = FileSuite(write_suite(tmp_path, {}))
    assert suite.load_config(Path("ctrun.toml")).roles("local") == ["codec"]
    with pytest.raises(SetupError, match="no such file"):
        suite.load_config(Path("lba.toml"), optional=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cases"), [("AMR-WB", 20), ("G.729", 15), ("g726", 56), ("G728", 13), ("LC3plus", 24)]
)
def test_a_starter_names_each_file_that_it_lacks_and_then_has_its_cases(tmp_path, name, cases):
    file, content = starter(name)
    (path := tmp_path / file).write_bytes(content)
    (folder := tmp_path / tomllib.loads(content.decode())["vectors"] / "input").mkdir(parents=True)
    (folder.parent / "readme").touch()
    while True:
        try:
            assert len(vectors_of(path)) == cases
            return
        except SetupError as error:
            if listed := re.search(r"(\S+) has no hash for (\S+)\.$", str(error)):
                with open(listed[1], "a") as hashes:
                    hashes.write(f"{listed[2]}:{MD5[1:]}\n")
                continue
            missing = folder.parent / re.search(r"has no file (\S+)\.$", str(error))[1]
            missing.write_bytes(wav(tones(9)) if missing.suffix == ".wav" else b"#\n")
