import contextlib
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctrun.runner.suites.evs.package.calls import ScriptError, read_calls
from ctrun.runner.suites.evs.package.package import Package
from ctrun.targets.errors import SetupError

FILES = {
    "testv/bitstreams/a.f06.COD": b"coded!",
    "testv/decoded/a.f06.OUT": b"decoded!",
    "testv/decoded/a.JBMT": b"1;2\n",
    "testv/input/a.INP": b"audio!",
    "switchPaths/13k2.bin": b"rate",
    "rf.cfg": b"HI 3",
    "it's a/b c.COD": b"spaced",
}
CALL = "$DEC_BIN 16 testv/bitstreams/a.f06.COD a.f06.OUT"
DIFF = "$DIFF_BIN testv/decoded/a.f06.OUT a.f06.OUT"
CLEAN = f"{CALL}\n{DIFF}\n"


@pytest.fixture(params=["folder", "zip"])
def make(request, tmp_path):
    def make(script, name="Readme_EVS_dec.txt", **more):
        files = {**FILES, name: script.encode(), **more}
        if request.param == "zip":
            with zipfile.ZipFile(tmp_path / "p.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                for path, content in files.items():
                    archive.writestr(f"26444-g00/testvec/{path}", content)
            return Package(tmp_path / "p.zip")
        for path, content in files.items():
            (tmp_path / "testvec" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "testvec" / path).write_bytes(content)
        return Package(tmp_path)

    return make


@pytest.mark.parametrize(
    "script",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("testv/", "./TestV//").replace(".COD", ".cod"),
        f'#!/bin/bash\n# don\'t run $DEC_BIN\nDEC_BIN=$1; DIFF_BIN="diff -b"\nrm -f *.OUT\n{CLEAN}',
        'export T="testv"\nB=${T}/bitstreams\nOPTS=""\n'
        + CLEAN.replace("testv/bitstreams", "$B").replace(" 16", " $OPTS 16"),
        CLEAN.replace("testv/", "${ROOT:-testv}\\"),
        f"{CALL} > /dev/null 2>&1 # quiet\n{DIFF} >>log.txt 2>> err.txt\n",
        f"{CALL} && {DIFF} | tee -a log || echo FAILED $DEC_BIN",
        f"if [ ! -x $DEC_BIN ]; then exit 1; fi\n{CALL}\nif ! {DIFF}; then echo no; fi",
        CLEAN.replace(" 16 ", " 16 \\\r\n  ").replace("$DEC_BIN", '"${DEC_BIN}"'),
        f"{CALL}\n$DIFF_BIN -b a.f06.OUT testv/decoded/a.f06.OUT",
        CLEAN.replace("$DEC_BIN", "../c-code/EVS_dec.exe").replace("$DIFF_BIN", "cmp"),
    ],
)
def test_a_script_as_it_is_really_written(make, script):
    with make(script, "README_evs_DEC.TXT") as package:
        (case,) = package.cases
        vector = package.load(case)
    assert (case.id, case.rate) == ("dec/a.f06.OUT", 16000)
    assert case.arguments == ("16", "a.f06.COD", "a.f06.OUT")
    assert (vector.inputs, vector.reference) == ({"a.f06.COD": b"coded!"}, b"decoded!")


def test_every_file_that_an_encoder_names_goes_with_it(make):
    script = (
        "$ENC_BIN -dtx 8 -rf rf.cfg -max_band WB switchPaths/13k2.bin 32 testv/input/a.INP x.COD\n"
        "$DIFF_BIN testv/bitstreams/a.f06.COD x.COD"
    )
    with make(script, "Readme_AMRWB_IO_enc.txt") as package:
        (case,) = package.cases
    assert (case.id, set(case.inputs)) == ("enc/x.COD", {"rf.cfg", "13k2.bin", "a.INP"})
    assert " ".join(case.arguments) == "-dtx 8 -rf rf.cfg -max_band WB ./13k2.bin 32 a.INP x.COD"


@pytest.mark.parametrize("trace_diff", ["$DIFF_BIN -w testv/decoded/a.JBMT a.JBMT", ""])
def test_a_trace_is_a_second_output(make, trace_diff):
    call = CALL.replace("16", "-Tracefile a.JBMT -fec_cfg_file fec.txt -VOIP 16")
    with make(f"{call}\n{DIFF}\n{trace_diff}", "Readme_JBM_dec.txt") as package:
        (case,) = package.cases
    assert case.id == "jbm/a.f06.OUT"
    assert [output.reference.name for output in case.outputs] == ["a.f06.OUT", "a.JBMT"]


@pytest.mark.parametrize("name", ['"it\'s a/b c.COD"', "it\\'s\\ a/b\\ c.COD"])
def test_spaces_and_quotes_stay_in_a_name(make, name):
    with make(f"$DEC_BIN 8 {name} '$x;y'\n$DIFF_BIN testv/decoded/a.f06.OUT '$x;y'") as package:
        assert package.cases[0].arguments == ("8", "b c.COD", "./$x;y")


def test_an_earlier_output_in_the_package_is_not_sent(make):
    with make(CLEAN, **{"a.f06.OUT": b"decoded!"}) as package:
        assert list(package.cases[0].inputs) == ["a.f06.COD"]


def test_an_output_name_used_twice_gives_two_cases(make):
    with make(CLEAN + CLEAN.replace("16", "32")) as package:
        assert [case.id for case in package.cases] == ["dec/a.f06.OUT", "dec/a.f06.OUT~2"]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        (CALL, "no .DIFF_BIN line"),
        ("$DIFF_BIN rf.cfg other.OUT", "compare one output"),
        (f"{CALL}; $DIFF_BIN a.f06.OUT ./a.f06.OUT", "compare one output"),
        (f"{CALL}; {DIFF}; $DIFF_BIN rf.cfg a.f06.OUT", "already compared"),
        ("$DEC_BIN in out", "too few arguments"),
        (CLEAN.replace("16", "44"), "44 is not a sampling rate"),
        (CLEAN.replace("a.f06.COD", "gone.COD"), "no file testv/bitstreams/gone.COD"),
        (CLEAN.replace("16", "-rf gone.cfg 16"), "no file gone.cfg"),
        (CLEAN.replace("testv/b", "$UNSET/b"), "unset variable"),
        (CLEAN.replace("testv/b", '"testv/b'), "open quote"),
        (f"for r in 8 16; do {CALL.replace('16', '$r')}; done", "unset variable"),
        (f"wine {CLEAN}", "cannot tell"),
        (CLEAN.replace("$DEC_BIN", "$DECODER"), "cannot tell"),
        (f"log=$({CALL})", "inside"),
        (". more_cases.sh", "includes another script"),
        (CLEAN.replace("testv/bitstreams", "testv/../.."), "points out of the package"),
        (CLEAN.replace("testv/bitstreams", "/etc"), "points out of the package"),
        (CLEAN.replace("testv/bitstreams", "C:\\vectors"), "points out of the package"),
        (CLEAN.replace(" a.f06.OUT", " ..\\a.OUT"), "points out of the package"),
    ],
)
def test_a_line_that_cannot_be_understood_is_an_error(make, lines, problem):
    with pytest.raises(SetupError, match=rf"Readme_EVS_dec\.txt, line 4: .*{problem}"):
        make(f"{CLEAN}\n{lines}")


@pytest.mark.parametrize(("content", "problem"), [(b"", "is empty"), (b"odd", "cut short")])
def test_a_damaged_reference_is_refused(make, content, problem):
    with pytest.raises(SetupError, match=problem):
        make(CLEAN, **{"testv/decoded/a.f06.OUT": content})


def test_letter_case_that_could_mean_two_files_is_refused(make):
    with pytest.raises(SetupError, match="could be"):
        make(CLEAN.replace(".COD", ".Cod"), **{"testv/bitstreams/a.f06.cod": b"xx"})


def test_a_variable_that_doubles_without_end_is_refused(make):
    with pytest.raises(SetupError, match="line 101"):
        make("A=x\n" + "A=$A$A\n" * 99 + CLEAN.replace("16", "$A 16"))


def test_a_link_cannot_lead_out_of_a_folder(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "package/in").symlink_to("../secret")
    (tmp_path / "package/Readme_EVS_dec.txt").write_text("$DEC_BIN 8 in out\n$DIFF_BIN in out")
    with pytest.raises(SetupError, match="leads out"):
        Package(tmp_path / "package")


@pytest.mark.parametrize("member", ["../evil", "/evil", "a\\..\\..\\evil"])
def test_a_member_cannot_lead_out_of_a_zip(tmp_path, member):
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        archive.writestr(member, "x")
    with pytest.raises(SetupError, match="points out of it"):
        Package(tmp_path / "p.zip")


PIECES = [*"\n \"'\\$;&|<>(){}`#=", CALL, DIFF, "$DEC_BIN", "A=", "$A", "${A:-", "x", "if", "2>&1"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_read_or_refused(script):
    with contextlib.suppress(ScriptError):
        assert len(read_calls(script)) <= script.count("$DEC_BIN") + script.count("$A")
