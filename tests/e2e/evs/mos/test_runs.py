"""`ctrun evs --test mos`, as users run it."""

import signal
from pathlib import Path

import pytest

from ctrun.runner.demo.builds import PROGRAMS, SOURCE
from tests.lab.programs import build_firmware
from tests.lab.tools import eventually
from tests.project import programs_of, write_script

PROBES = SPOT_CHECKS = 2


def mos(project, *more):
    return project.ctrun("evs", "--test", "mos", *more)


def calls(project, program):
    """Since it was last asked."""
    path = project.folder / f"{program}.calls"
    number = len(path.read_text()) if path.exists() else 0
    path.unlink(missing_ok=True)
    return number


def after_the_probes(project, body):
    script = f"echo >>scorer.calls; [ $(wc -c <scorer.calls) -le {PROBES} ] || {{ {body}; }}"
    write_script(project.folder / "score", f'{script}\nexec mos/demo_scorer "$@"')


def test_nothing_is_done_twice_and_no_audio_is_kept(project):
    project.wrap("encoder", 'echo >>"$here/encoder.calls"; codec "$@"', "fused")
    project.set("evs", vectors=None)
    first = mos(project)
    test = first.target["tests"][0]
    assert (first.code, first.target["conformant"], len(test["figures"])) == (0, False, 24)
    assert "indicative" in first.target["statement"]
    assert "Indicative only: the scorer is not declared to be P.863" in first.stdout
    assert "Worst 1: mos/" in first.stdout
    assert first.cases["mos/lossy"]["scores"]["A"] < first.cases["mos/clean"]["scores"]["A"] - 0.03
    assert (calls(project, "fixed-encoder") <= 2 + SPOT_CHECKS, calls(project, "encoder")) == (
        True,
        2,
    )
    scored = first.record["sources"]["mos"]["scorer"]["scored"]
    assert calls(project, "scorer") == scored + PROBES
    assert {path.name for path in first.folder.rglob("*") if path.suffix != ".log"} == {
        "logs",
        *(".ctrun-run", "journal.jsonl", "junit.xml", "report.html", "results.json"),
        *("statement.html", "summary.md"),
    }
    cases, _ = first.cases, calls(project, "fixed-decoder")

    assert mos(project).cases == cases
    work = [calls(project, name) for name in ("fixed-encoder", "fixed-decoder", "scorer")]
    assert work[0] == SPOT_CHECKS
    assert (work[1] <= 2 * SPOT_CHECKS, work[2]) == (True, PROBES + SPOT_CHECKS)

    project.use_build("buggy")
    second = mos(project)
    assert (second.code, second.verdicts) == (1, {"fail"})
    assert second.cases["mos/clean"]["scores"]["A"] == cases["mos/clean"]["scores"]["A"]
    assert second.record["sources"]["mos"]["scorer"]["scored"] <= 0.75 * scored + SPOT_CHECKS
    assert calls(project, "fixed-encoder") == SPOT_CHECKS
    assert "only indicative" in second.target["statement"]
    assert "NB A-D" in second.stdout


def test_a_scorer_that_changes_behind_its_script_inherits_no_scores(project):
    write_script(project.folder / "score", 'exec ./inner "$@"')
    scores = []
    for drop in (0, 0.2):
        lowered = f"""mos/demo_scorer "$@" | awk '{{print ": " $NF - {drop}}}'"""
        write_script(project.folder / "inner", lowered)
        scores.append(mos(project, "-k", "clean").cases["mos/clean"]["scores"])
    assert scores[1] == pytest.approx({chain: s - 0.2 for chain, s in scores[0].items()})


def test_a_reference_that_changes_behind_its_script_stops_the_run(project):
    body = '"$here/builds/$(cat "$here/which")/demo_dec" "$@"'
    project.wrap("decoder", body, table="evs.mos", key="fixed_decoder")
    (project.folder / "which").write_text("fixed")
    assert mos(project).code == 0
    (project.folder / "which").write_text("reassociated")
    mos(project).refused("the fixed-point decoder gives a different result", "mos.sqlite")


def test_a_reference_that_breaks_down_in_chain_d_is_not_the_iuts_failure(project):
    once = '[ ! -e "$here/broken" ] || exit 1; codec "$@"'
    project.wrap("decoder", once, "fixed", "evs.mos", "fixed_decoder")
    project.wrap("encoder", 'touch "$here/broken"; codec "$@"', "buggy")
    (project.folder / "mos/music/high.wav").unlink()
    run = mos(project, "-k", "clean")
    assert (run.code, "on its own bitstream too" in run.stdout) == (3, True)


def test_a_plain_run_adds_it_only_where_the_fallback_needs_it(project):
    for name in ("optimised", "buggy", "fused"):
        project.set(f"targets.{name}", kind="local", **programs_of(name))
    run = project.ctrun("--target=optimised", "--target=buggy", "--target=fused", "evs")
    exact, buggy, fused = run.record["targets"]
    assert (exact["conformant"], len(exact["cases"]), len(buggy["cases"])) == (True, 14, 14)
    assert (fused["verdict"], fused["conformant"], len(fused["cases"])) == ("incomplete", False, 16)
    assert [test["verdict"] for test in fused["tests"]] == ["pass", "pass", "incomplete"]
    assert "only indicative" in fused["statement"]


def test_it_resumes_by_file(project):
    project.wrap("decoder", 'echo >>"$here/decoder.calls"; codec "$@"', "fused")
    after_the_probes(project, "[ $(wc -c <scorer.calls) -lt 12 ] || [ -e go ] || sleep 600")
    process = project.start("--jobs=1", "evs", "--test=mos")
    journal = project.folder / "ctrun-run/journal.jsonl"
    eventually(lambda: (project.folder / "scorer.calls").exists(), 120)
    eventually(lambda: len((project.folder / "scorer.calls").read_text()) == 12, 120)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    done, _ = len(journal.read_text().splitlines()), calls(project, "decoder")
    (project.folder / "go").touch()
    run = mos(project, "--resume")
    assert (run.code, 0 < calls(project, "decoder") <= 2 * (4 - done)) == (0, True)
    assert "4/4 cases, 4 reused" in mos(project, "--resume").stderr
    assert calls(project, "decoder") == 0


def test_one_lost_score_leaves_an_error_and_no_average(project):
    after_the_probes(
        project,
        'set -C; cksum <"$2" 2>/dev/null >victim; '
        '[ "$(cksum <"$2")" != "$(cat victim)" ] || { echo ": nan"; exit; }',
    )
    run = mos(project, "--jobs=1")
    assert (run.code, run.target["tests"][0]["figures"]) == (3, [])
    assert "error" in run.verdicts
    assert "the scorer printed 'nan' for a score" in run.stdout


def test_a_scorer_that_ignores_the_audio_is_caught(project):
    write_script(project.folder / "score", "echo version: 2.4")
    run = mos(project)
    assert (run.code, run.verdicts) == (3, {"error"})
    assert "Check that evs.mos.scorer.pattern picks the score" in run.stderr


def test_no_more_scorers_run_than_there_are_licences(project):
    after_the_probes(project, "mkdir licence || touch over; sleep 0.05; rmdir licence")
    project.set("evs.mos.scorer", licences=1)
    assert mos(project, "--jobs=4").code == 0
    assert not (project.folder / "over").exists()


def test_missing_files_are_named_and_their_conditions_are_not_judged(project):
    with (project.folder / "mos/conditions.csv").open("a") as conditions:
        conditions.write("car,NB,24400,off,music,-26,car,15,,\ntalk,NB,24400,off,speech,-26,,,,\n")
        conditions.write("typo,NB,24400,off,speach,-26,,,,\n")
    run = mos(project)
    assert (run.code, run.target["tests"][0]["figures"]) == (4, [])
    assert [case["verdict"] for case in run.cases.values()] == 2 * ["pass"] + 3 * ["incomplete"]
    assert "3 of 5 MOS-LQO conditions could not be judged" in run.target["statement"]
    assert run.cases["mos/typo"]["reason"].endswith("mos/speach (did you mean speech?)")
    assert run.cases["mos/car"]["reason"] == "missing: evs.mos.noise.car"
    assert "Dutch_FB_clause_B.3.2/male 2.wav of ITU-T P.501 annex B" in run.stderr
    assert len(run.record["sources"]["mos"]["missing"]) == 32


def test_what_an_iut_can_do_wrong(project):
    """Each rate sets off one fault."""
    faults = {
        "9600": ("kill -SEGV $$", "the encoder crashed with SIGSEGV"),
        "13200": ("truncate -s -532 $out", "the encoder wrote 74 frames, not 75"),
        "16400": ("echo junk >>$out", "the encoder wrote no valid bitstream"),
    }
    arms = "".join(f"*{rate}*) {fault};;" for rate, (fault, _) in faults.items())
    project.wrap("encoder", f'codec "$@"; case "$*" in {arms} esac')
    project.wrap(
        "decoder",
        'codec "$@"; case "$*" in *VOIP*) truncate -s 99998 $out;;'
        " *\\ 16\\ *) truncate -s -2 $out;;"
        " *\\ 32\\ *) n=$(wc -c <$out); head -c $n /dev/zero >$out;; esac",
    )
    rows = [f"{rate},NB,{rate},,music" for rate in faults]
    rows += ["jbm,NB,24400,jitter,music", "short,WB,24400,,music", "mute,SWB,24400,,music"]
    header = "name,bandwidth,rate,delays,material"
    (project.folder / "mos/conditions.csv").write_text("\n".join([header, *rows]))
    run = mos(project)
    assert (run.code, run.verdicts) == (1, {"fail"})
    reasons = {rate: reason for rate, (_, reason) in faults.items()}
    reasons |= {"jbm": "gave 6.25 s", "short": "47,998 bytes, not 48,000", "mute": "only silence"}
    for name, reason in reasons.items():
        assert reason in run.cases[f"mos/{name}"]["reason"]


def test_a_condition_that_the_reference_refuses_is_not_the_iuts_failure(project):
    project.wrap("encoder", "echo no such mode; exit 255", table="evs.mos", key="fixed_encoder")
    project.wrap("encoder", "exit 255")
    mos(project).refused("the fixed-point encoder exited with status 255", "no such mode")
    mos(project, "-k", "nothing").refused("-k nothing matches no case", "mos/clean")


def test_a_decoder_alone_on_a_board_gets_chain_c(project, openssh):
    project.set("implementation", encoder=None)
    project.set("targets.board", **openssh.settings())
    run = mos(project, "--target=board")
    assert (run.code, set(run.cases["mos/lossy"]["scores"])) == (0, {"A", "C"})
    assert "need both an encoder and a decoder" in run.stdout


def test_a_board_with_no_os_is_not_flashed_for_every_file(project, m4):
    for role, name in PROGRAMS.items():
        sources = ["-ffp-contract=off", SOURCE / "codec.c", SOURCE / f"{role}.c"]
        build_firmware(project.folder / name, *sources)
    settings = m4.settings(**PROGRAMS)
    project.set("targets.m4", **settings | {"flash": f"echo >>flash.calls; {settings['flash']}"})
    for item in (project.folder / "mos/music").glob("*.wav"):
        Path(f"{item}.copy.wav").write_bytes(item.read_bytes())
    assert mos(project, "--target=m4").code == 0
    assert calls(project, "flash") <= 5


def test_visqol_is_the_default_and_says_so(project):
    project.set("evs.mos.scorer", command=None, pattern=None)
    project.use_build("buggy")
    run = mos(project, "--jobs=1", "-k", "clean")
    scores = run.cases["mos/clean"]["scores"]
    assert (run.code, scores["B"] < scores["A"] - 0.14) == (1, True)
    assert "Scorer: ViSQOL (visqol-python 3." in run.stdout
