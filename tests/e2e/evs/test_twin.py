"""`evs --twin` and `--extra`, on the demo codec as the host's compiler builds it."""

import json
import re
import shutil
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ctrun.runner import api
from ctrun.runner.config.config import Config
from ctrun.runner.suites.evs.extra.recipe import Recipe
from ctrun.runner.suites.evs.suite import EvsSuite
from ctrun.targets.errors import SetupError
from ctrun.targets.program import load_program
from ctrun.targets.registry import make_target
from tests.lab.browser import opened
from tests.project import programs_of, write_script
from tests.source_project import edit, use_source

REFERENCE = "the reference code under this compiler"
SATURATION = "fmaxf(-32768, fminf(32767, sample))"
JBM = "jbm/demo16_6400.jbm.OUT"
LOSSY = "dec/demo16_6400.f06.OUT"


@pytest.fixture
def project(project):
    return use_source(project)


def twin(project, *options, before=()):
    return project.ctrun(*before, "evs", "--twin", *options)


def summary(run):
    return run.target["twin"]["summary"]


def twins(run):
    return {case["id"]: case.get("twin") for case in run.target["cases"]}


def extras(run):
    return {case["id"][6:9]: case for case in run.target["extra_cases"]}


def verdict_of(run):
    keys = ("verdict", "conformant", "statement", "tests")
    return run.code, [run.target[key] for key in keys], [c["verdict"] for c in run.cases.values()]


def count_jobs(project):
    """Returns a function that says how many jobs have run since it was last called."""
    log = project.folder / "jobs"
    log.touch()
    counting = f'case $* in *ctrun-probe*) ;; *) echo >>"{log}" ;; esac; exec "$@"'
    launcher = write_script(project.folder / "count.sh", counting)
    project.set("targets.local", kind="local", launcher=["sh", str(launcher)])

    def jobs():
        number = len(log.read_text())
        log.write_text("")
        return number

    return jobs


def test_failures_that_the_twin_shares_are_not_the_port_s(project):
    project.set("rows.vendor", flags="-O2 -ffp-contract=off -DSEEDED_BUG")
    plain = verdict_of(project.ctrun("evs"))
    run = twin(project, "--resume")
    assert verdict_of(run) == plain
    assert (run.code, set(twins(run).values())) == (1, {"same"})
    failures = sum(case["verdict"] == "fail" for case in run.cases.values())
    first, advice = summary(run)
    assert first.startswith(
        f"The IUT is identical to {REFERENCE} in all 14 cases: the {failures} failures come not "
        "from the port, but from the compiler, its flags or the code's version."
    )
    assert "too large for rounding" in first
    assert re.search(r"run: ctrun bisect \S+ --good ROW --failure$", advice)
    assert first in " ".join(run.stdout.split())


def test_a_bug_that_the_standard_lets_pass_is_found_and_placed(project):
    edit(project.folder / "port/decoder.c", "#define FADE 0.75f", "#define FADE 0.75002f")
    run = twin(project, "--test=dec,jbm")
    assert (run.code, run.target["verdict"]) == (0, "pass"), run
    assert {name for name, state in twins(run).items() if state != "same"} == {LOSSY, JBM}
    assert run.cases[LOSSY]["twin_difference"] == run.cases[LOSSY]["first_difference"]
    assert summary(run)[:-1] == [
        f"The IUT differs from {REFERENCE} in 2 of 8 cases.",
        "This run left out 6 of the package's 14 cases.",
    ]

    # The twin is no longer bit-exact, so only its digest can say where the difference is.
    project.set("rows.vendor", flags="-O2 -ffp-contract=off -DROUNDING=4")
    run = twin(project, "-k", "*6400.f06*", "-k", "dec/demo8*")
    assert run.cases[LOSSY]["twin_difference"]["frame"] % 16 in (12, 13)
    assert re.fullmatch(r".* in 1 of 2 cases, first at .*a lost frame\.", summary(run)[0])
    assert summary(run)[-1] == f"To find the code that differs, run: ctrun bisect {LOSSY}"
    (suite,) = ElementTree.parse(run.folder / "junit.xml").getroot()
    assert summary(run)[0] in suite.find("system-out").text
    assert suite.get("failures") == "0"


def test_only_extra_cases_show_a_wrap_around(project):
    edit(project.folder / "port/decoder.c", SATURATION, "sample")
    run = twin(project, "--extra", 3)
    assert (run.code, run.target["conformant"], run.verdicts) == (0, True, {"bit-exact"}), run
    assert summary(run)[0] == f"The IUT is identical to {REFERENCE} in all 14 cases."
    encoder, decoder, unknown_to_the_demo = extras(run).values()
    assert (encoder["twin"], decoder["twin"]) == ("same", "differs")
    assert "twin" not in unknown_to_the_demo
    assert unknown_to_the_demo["twin_reason"] == "the twin's encoder exited with status 255"
    assert summary(run)[1].startswith(
        "The IUT differs from the twin in 1 of 2 extra cases, first at"
    )
    assert summary(run)[-1].endswith(f"ctrun bisect {decoder['id']}")
    kept = run.folder / "outputs/local" / decoder["id"]
    assert {path.name for path in kept.iterdir()} == {"in.COD", "out.OUT", "twin.out.OUT"}
    assert not (run.folder / "outputs/local" / encoder["id"]).exists()

    alone = twin(project, "--extra", 3, "-k", "extra/002*")
    assert (alone.code, alone.target["cases"], list(extras(alone))) == (4, [], ["002"])
    assert extras(alone)["002"] == decoder
    assert "Only extra cases ran." in alone.target["statement"]

    # `ctrun bisect` makes the same case again from its id.
    paths = run.target["twin"]["programs"]
    programs = {role: load_program(Path(each["path"]), role) for role, each in paths.items()}
    with closing(
        make_target("twin", Config(project.folder / "ctrun.toml").target("local"), programs)
    ) as target:
        target.open(Recipe(2).disk_budget(None))
        vector = EvsSuite().extra_vector(decoder["id"], target.run)
        with pytest.raises(SetupError, match="no expected output, since the twin's encoder exited"):
            EvsSuite().extra_vector("extra/3", target.run)
    assert vector.source == (kept / "in.COD").read_bytes()
    assert vector.reference == (kept / "twin.out.OUT").read_bytes()


def test_the_report_shows_the_twin(project):
    edit(project.folder / "port/decoder.c", SATURATION, "sample")
    run = twin(project, "--test=dec", "--extra=1")
    with opened(run.folder / "report.html") as page:
        assert all(line in page.inner_text(".twin") for line in summary(run))
        page.click("summary:has-text('Cases that differ from the twin (1)')")
        assert extras(run)["002"]["command"] in page.inner_text(".twin")
        assert page.troubles == []


def test_the_twin_runs_again_only_for_what_has_changed(project):
    jobs, options = count_jobs(project), ("-k", LOSSY, "--extra", 2)
    first = twin(project, *options)
    assert jobs() == (1 + 2) + (1 + 3)  # the twin also encodes the decoder's input
    assert summary(twin(project, *options, before=["--out", "other"])) == summary(first)
    assert jobs() == 1 + 2
    assert twin(project, *options, "--resume").target == first.target
    assert jobs() == 0

    for entry in (project.folder / "the cache/ctrun/twins").iterdir():
        entry.write_bytes(entry.read_bytes()[:-30])
    assert twin(project, *options, "--resume").target == first.target
    assert jobs() == 1 + 3

    edit(project.folder / "reference/decoder.c", "#define FADE 0.75f", "#define FADE 0.5f")
    run = twin(project, *options, "--resume")
    assert jobs() == 1 + 2  # the twin's decoder, and the IUT for the case with a new expectation
    assert (twins(run), run.verdicts) == ({LOSSY: "differs"}, {"bit-exact"})
    assert "In 1 of these, it is the IUT that is bit-exact with the vector." in summary(run)

    project.set("targets.local", timeout=1000)
    twin(project, *options, "--resume")
    assert jobs() == (1 + 2) + (1 + 3)

    edit(project.folder / "count.sh", "exec", "exec env")
    twin(project, *options, "--resume")
    assert jobs() == (1 + 2) + (1 + 3)


def test_a_crash_after_a_whole_output_is_never_the_same(project):
    crash = "    return 0;\n}\n", "    return 7;\n}\n"
    text = (source := project.folder / "port/decoder.c").read_text()
    source.write_text(text.removesuffix(crash[0]) + crash[1])
    assert project.ctrun("evs", "-k", LOSSY).code == 1
    journal = project.folder / "ctrun-run/journal.jsonl"
    line = json.loads(journal.read_text())
    del line["result"]["ended_badly"]  # as an earlier release wrote it
    journal.write_text(json.dumps(line))
    run = twin(project, "-k", LOSSY, "--resume", "--test=dec", "--extra=1")
    for case in (run.cases[LOSSY], extras(run)["002"]):
        assert case["twin"] == "differs"
        assert case["twin_reason"] == "exited with status 7, unlike the twin"

    shutil.copy(source, project.folder / "reference")
    run = twin(project, "-k", LOSSY)
    assert (run.code, twins(run)) == (1, {LOSSY: None})
    assert summary(run) == [
        f"{LOSSY} could not be compared: the twin's decoder exited with status 7."
    ]


def test_a_lab_fault_of_the_twin_costs_only_the_comparison(project):
    (project.folder / "the cache/ctrun").mkdir(parents=True)
    (project.folder / "the cache/ctrun/twins").touch()
    run = twin(project, "--extra=1")
    assert (run.code, run.target["conformant"], set(twins(run).values())) == (0, True, {None})
    assert "twin" not in extras(run)["001"]
    assert all("could not be compared: a lab fault: cannot write" in each for each in summary(run))


def test_a_prebuilt_fixed_point_decoder_on_a_board_and_on_the_host(project, openssh):
    project.set("implementation", source=None, build=None, encoder=None, arithmetic="fixed")
    project.set("implementation", decoder=programs_of("fixed")["decoder"])
    project.set("rows.vendor", flags="-O2 -ffp-contract=off -DROUNDING=5")
    project.set("evs.reference_programs", decoder="demo_dec")
    project.set("targets.board", **openssh.settings(), decoder=programs_of("buggy")["decoder"])
    run = twin(project, "--extra=1", before=["--target=local", "--target=board"])
    host, board = run.record["targets"]
    assert {case["twin"] for case in host["cases"] + host["extra_cases"]} == {"same"}, run
    assert host["twin"]["summary"][0].startswith(f"The IUT is identical to {REFERENCE} in all 8")
    assert "rounding" not in host["twin"]["summary"][0]
    assert {case["twin"] for case in board["cases"] + board["extra_cases"]} == {"differs"}
    assert "from its source, and run: ctrun --target board bisect" in board["twin"]["summary"][-1]


def test_an_encoder_alone_from_python(project, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", project.environment["XDG_CACHE_HOME"])
    project.set("implementation", decoder=None)
    edit(project.folder / "port/encoder.c", "SILENCE_PEAK = 16", "SILENCE_PEAK = 9000")
    config, out = project.folder / "ctrun.toml", project.folder / "out"
    (target,) = api.run_evs(config, out=out, twin=True, extra=1).targets
    assert [case.id for case in target.cases if case.twin != "same"] == ["enc/demo16_dtx_3200.COD"]
    assert [(case.id[:13], case.twin) for case in target.extra_cases] == [
        ("extra/001_enc", "differs")
    ]
    assert f"ctrun --config '{config}' bisect" in target.twin.summary[-1]


def test_unlike_builds_and_a_port_that_is_its_own_reference_are_named(project):
    edit(project.folder / "port/Makefile", "-std=c99", "-std=c99 -DROUNDING=4")
    assert "only the IUT has -DROUNDING=4" in " ".join(summary(twin(project, "-k", LOSSY)))
    project.set("evs", reference_source="port")
    assert "compared with itself" in summary(twin(project, "-k", LOSSY))[-1]


def test_what_the_twin_needs_is_checked_before_any_build(project):
    def refused(options, *phrases):
        run = project.ctrun("evs", *options.split())
        run.refused(*phrases)
        assert "building" not in run.stderr

    refused("--extra 5", "--extra needs --twin")
    refused("--twin --extra -1", "from 0 to 5,000")
    refused("--twin --extra 5001", "from 0 to 5,000")
    refused("--twin --extra 2 -k extra/003*", "matches no case")
    refused("--twin --outputs testvec", "--outputs runs none")
    refused("--twin --test mos", "--test mos has none")
    project.set("evs", reference_source="absent")
    refused("--twin", "absent: no such folder", "evs.reference_source")
    project.set("evs", reference_source=None)
    refused("--twin", "evs.reference_source is missing")
    project.set("evs", reference_source="reference")
    project.set("implementation", source=None, build=None, row=None, **programs_of("optimised"))
    refused("--twin", "nothing says which compiler and flags built the IUT")
    project.set("implementation", row="vendor", encoder=None)
    project.set("targets.local", kind="local", encoder=programs_of("optimised")["encoder"])
    refused("--twin", "Set evs.reference_programs.encoder")
