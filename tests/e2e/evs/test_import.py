"""`ctrun corridor --import-snr` and `--import-mld`."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.corridors.imports.limit_files import BadLimits, text_values

SNR, MLD = ("--import-snr", "snr/{stem}.txt"), ("--import-mld", "mld/{name}.txt")
DAMAGED_VALUES = ("n/a", "NA", "***", "#DIV/0!", "#N/A", "(2.5)", "ca. 1.5")
CASE = "dec/demo16_6400.OUT"


def limits_in(folder):
    corridor = Corridor(folder)
    return {case: np.array(corridor.limits_of(case)) for case in corridor.manifest.cases}


def as_text(values):
    return "".join(f"{float(value)!r}\n" for value in values).encode()


def export(project, write=as_text, only=None):
    for case, values in limits_in(project.folder / "corridor").items():
        name = case.partition("/")[2]
        path = f"mld/{name}.txt" if case.startswith("enc/") else f"snr/{name[:-4]}.txt"
        (project.folder / path).parent.mkdir(exist_ok=True)
        (project.folder / path).write_bytes((write if only in (None, case) else as_text)(values))


def import_(project, *options):
    return project.ctrun("corridor", "--write", "new", *options)


def test_a_corridor_written_as_text_gives_the_same_verdicts(project):
    export(project)
    run = import_(project, *SNR, *MLD)
    assert (run.code, "the last frame padded" in run.stdout) == (0, True)
    for build, code in (("fused", 0), ("buggy", 1)):
        project.use_build(build)
        made = project.ctrun("evs", "--test=dec,enc,jbm").cases
        run = project.ctrun("evs", "--test=dec,enc,jbm", "--corridor=new")
        # Only a corridor that was made from builds asks for the second opinion's scores.
        assert not any("scores" in case for case in run.cases.values())
        verdicts = [
            {
                c: {**r, **dict.fromkeys(["seconds", "cpu_seconds", "peak_kib", "scores"])}
                for c, r in each.items()
            }
            for each in (made, run.cases)
        ]
        assert (run.code, verdicts[0]) == (code, verdicts[1])
    project.set("evs", corridor="new")
    reports = [(run.folder / name).read_text() for name in ("report.html", "junit.xml")]
    others = [project.ctrun(*c).stdout for c in (["doctor"], ["corridor", "--show", "new"])]
    for text in (run.stdout, *reports, *others):
        assert "snr/{stem}.txt (8 files)" in text
        assert "cannot check that these files" in text
        assert "is not 3GPP" not in text
    assert run.record["sources"]["corridor"]["imported"]["MLD"]["files"] == 6
    assert len(project.ctrun("corridor", "--show=new", "-k", CASE).stdout.splitlines()) == 77
    assert "differ in 0 of 14" in project.ctrun("corridor", "--diff", "corridor", "new").stdout


def test_binary_floats_from_a_zip_and_one_metric_at_a_time(project):
    wanted = limits_in(project.folder / "corridor")
    export(project, lambda values: values.astype("<f4").tobytes())
    shutil.make_archive(project.folder / "3gpp", "zip", project.folder, "snr")
    assert import_(project, "--import-snr=3gpp.zip/SNR/{stem}.TXT", "--import-type=f32").code == 0
    export(project, np.ndarray.tobytes)
    assert import_(project, *MLD, "--import-type=F64").code == 0
    found = limits_in(project.folder / "new")
    assert found.keys() == wanted.keys()
    assert all(np.allclose(found[case], wanted[case], rtol=1e-6) for case in wanted)
    import_(project, *MLD, "--import-type=f64", "-k", "*demo8*").refused("5 cases", "would drop")


def test_files_without_the_last_frame_get_the_strictest_limit_there(project):
    export(project, lambda values: as_text(values[:-1]))
    run = import_(project, *SNR, *MLD)
    assert (run.code, run.stdout.count("gets the strictest limit")) == (0, 2)
    wanted, found = limits_in(project.folder / "corridor"), limits_in(project.folder / "new")
    for case, strictest in ((CASE, 1000), ("enc/demo16_6400.COD", 0)):
        assert [*found[case]] == [*wanted[case][:-1], strictest]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda v: as_text(v[:-1]), "All files must count frames in one way"),
        (lambda v: as_text(v[:-2]), "it has 74 values, but dec/demo16_6400.OUT needs 76 or 75"),
        (lambda v: as_text([*v, 1]), "it has 77 values"),
        (lambda v: as_text([*v[:9], np.nan, *v[10:]]), "frame 9 is nan"),
        (lambda v: as_text([-np.inf, *v[1:]]), "frame 0 is -inf"),
        (lambda v: as_text(10 ** (v / 10)), "from -200 to 1000 dB"),
        (lambda v: as_text(v * 0), "would pass any decoder"),
        (lambda v: as_text(np.arange(len(v))), "as frame numbers or times do"),
        (lambda v: b"".join(b"%d %f\n" % each for each in enumerate(v)), "--import-column"),
        (np.ndarray.tobytes, "--import-type f32 or f64"),
        (lambda v: b"", "it has no numbers"),
        (lambda v: b" " * (16 * 2**20 + 1), "at most 16 MiB"),
    ],
)
def test_a_doubtful_file_is_named_with_the_cause(project, write, cause):
    export(project, write, only=CASE)
    import_(project, *SNR, *MLD).refused("snr/demo16_6400.txt", cause)
    assert not (project.folder / "new").exists()


def test_mistaken_options(project):
    export(project)
    import_(project, "--import-mld=snr/{stem}.txt").refused("it has 76 values")
    import_(project, "--import-snr=snr/{name}.txt").refused("demo8_2440.OUT.txt", "8 of 8 cases")
    import_(project, "--import-snr=snr/all.txt").refused("needs {name} or {stem}")
    import_(project, "--import-snr=~nobody-here/{stem}").refused("no such file")
    import_(project, *SNR, "--import-type=f32").refused("it is text")
    import_(project, *SNR, "--import-type=f16").refused("--import-type f16")
    import_(project, *SNR, "--import-column=0").refused("counts from 1")
    import_(project, *SNR, "--test=enc").refused("no decoder case is selected")
    import_(project, *SNR, "--from=x").refused("do not go together")
    export(project, np.ndarray.tobytes)
    import_(project, *SNR, "--import-type=f32").refused("try --import-type f64")
    export(project, lambda values: values.astype(">f8").tobytes())
    import_(project, *MLD, "--import-type=f64").refused("little-endian")
    export(project, lambda values: as_text(values + 40))
    import_(project, *MLD).refused("Check that it holds the MLD")
    export(project, lambda values: as_text(values + 1))
    assert "counts twice" in import_(project, *MLD).stdout


def test_one_file_cannot_serve_two_vectors(project):
    export(project)
    with (project.folder / "testvec/Readme_EVS_dec.txt").open("a") as script:
        script.write("$DEC_BIN 16 testv/bitstreams/wb/demo16_6400.f06.COD demo16_6400.RAW\n")
        script.write("$DIFF_BIN testv/decoded/wb/demo16_6400.f06.OUT demo16_6400.RAW\n")
    import_(project, *SNR).refused(f"could be for {CASE} or for dec/demo16_6400.RAW")


def test_an_unproven_reference_decoder_passes_no_encoder(project):
    export(project)
    import_(project, *MLD)
    for script in project.folder.glob("testvec/Readme_*_dec.txt"):
        script.unlink()
    silent = 'codec "$@"; size=$(wc -c <"$out"); head -c $size /dev/zero >"$out"'
    project.wrap("decoder", silent, table="evs", key="reference_decoder")
    project.use_build("buggy")
    assert project.ctrun("evs", "--test=enc", "--corridor=new").verdicts == {"incomplete"}


def test_a_corridor_needs_builds_or_an_import(project):
    path = project.folder / "corridor/manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "builds": []}))
    project.ctrun("evs").refused("either builds or imported limits")


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("12.5\n-3\n40.25", None),
        ("\ufeffSNR (dB)\r\n\r\n 12.5 \r\n\N{MINUS SIGN}3\r\n+40.25\r\n\r\n", None),
        ("12.5\r-3\r40.25\r", None),
        ("% 3 frames\n1.2500000e+001\n-3.0D0\n4025E-2 # last", None),
        ("12,5\n-3\n40,25", None),
        ("12,5\n-3,0\n40,25", None),
        ('"12,5"\n"-3,0"\n"40,25"', None),
        ("12.5 dB\n-3dB\n40.25 dB", None),
        ("12.5,\n-3,\n40.25,", None),
        ("[12.5, -3, 40.25]", None),
        ("12,5;-3;40,25", None),
        ("snr = [\n12.5;\n-3;\n40.25;\n];", None),
        ("\t12.5\t\n\t-3\t\n\t40.25\t", None),
        ("0, , 12.5\n1, , -3\n2, , 40.25", "3"),
        ('0,"44,21","12,5"\n1,"9,1",-3\n2,"50,3","40,25"', "3"),
        ("a.OUT;85,25;12,5\na.OUT;1,5;-3\na.OUT;2;40,25", "3"),
        ("gcc 7;12.5;0.3\ngcc 7;-3;0.3\ngcc 7;40.25;1", "2"),
        ("0,02 12,5\n0,04 -3\n0,06 40,25", "2"),
        ("SNR, in dB\n------\n12,5\n-3,0\n40,25", None),
        ("frame,snr,\n0,12.5,\n1,-3,\n2,40.25,", "snr"),
        ("frame SNR (dB)\n0 12.5\n1 -3\n2 40.25", "snr"),
        ("frame,snr\n0,12.5\n1,-3\n2,40.25", "2"),
        ("Build 7\n# frame;SNR (dB);note\n0;12,5;a\n1;-3;b\n2;40,25;c", "snr"),
        ("frame no\tmin snr\n0\t12.5\n1\t-3\n2\t40.25", "Min SNR"),
        ("frame 0: SNR = 12.5\nframe 1: SNR = -3\nframe 2: SNR = 40.25", "4"),
        ("0   12.5  fma\n1     -3  fma, x87\n2  40.25  all", "2"),
    ],
)
def test_usual_spellings(text, column):
    assert [*text_values(text.encode(), column)] == [12.5, -3, 40.25]


def test_infinity_as_several_languages_print_it():
    assert [*text_values(b"Inf\n1.#INF00\n+infinity\n-inf", None)] == [*[np.inf] * 3, -np.inf]


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("0,12\n1,30\n2,40", None, "line 1 has 2 columns"),
        ("12,5\n3,1\n40,25", "1", "one number or two columns"),
        ("0,3\n0,4\n0,1", "2", "one number or two columns"),
        ("max,min\n90,35\n80,20", None, "line 2 has 2 columns"),
        ("0;NA\n1;2,5", "2", "line 1 is not a number"),
        ("1.5\n2.5\nmean 2\n", None, "line 3 is not a number"),
        *((f"snr\n{first}\n2.5\n3.5", None, "line 2 is not") for first in DAMAGED_VALUES),
        *(
            (f"n,snr\n0,{first}\n1,2.5", column, "line 2 is not")
            for first in ("", "n/a")
            for column in ("2", "snr")
        ),
        ("1.5x\n2.5\n3.5", None, "line 1 is not a number"),
        ("1.5\n2.5 7\n3.5", None, "line 2 has a different number of columns"),
        ("0,1.5,9\n1,,9\n2,3.5,9", "2", "column 2 of line 2 is not a number"),
        ("0,,9\n1,,8\n2,,7", "2", "column 2"),
        ("0 1.5\n1 2.5", "3", "column 3 of line 1"),
        ("a b\n0 1.5\n1 2.5", "c", "no column has the title c"),
    ],
)
def test_text_that_is_ambiguous_or_damaged(text, column, cause):
    with pytest.raises(BadLimits, match=cause):
        text_values(text.encode(), column)


@given(st.text('0123456789.,;-e \t\n#infa"', max_size=40), st.sampled_from([None, "1", "2", "a"]))
def test_any_text_is_read_or_refused(text, column):
    try:
        assert len(text_values(text.encode(), column)) > 0
    except BadLimits as problem:
        assert str(problem).endswith(".")
