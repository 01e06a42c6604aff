"""Shards merge to the record of an unsharded run, and nothing else merges to a pass."""

import json
import os
import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from ctrun.runner import api, plugin
from ctrun.runner.execution.run import RunRequest, run_suite
from ctrun.runner.suites.cae.examples.writer import write_example
from tests.project import Project, programs_of
from tests.source_project import edit, use_source

VARYING = {"started", "seconds", "cpu_seconds", "peak_kib", "cost", "merged_from"}
VARYING |= {"scored", "recalled"}
FOLDERS = ["s1", "s2", "s3"]


def lasting(folder):
    """A record without what differs between any two runs."""
    text = Path(folder, "results.json").read_text()
    text = re.sub(r"\d+ new scores?, \d+ recalled", "", text)
    text = re.sub(rf"{folder}(?=/listening)|\w+(?=/run-aim)", "", text)
    return json.loads(text, object_hook=lambda o: {k: o[k] for k in o.keys() - VARYING})


def kept_files(folder):
    paths = (p for part in ("outputs", "exhibits") for p in Path(folder, part).rglob("*"))
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def shards_of(run, count=2):
    return [run(shard=f"{n}/{count}", out=f"s{n}") for n in range(1, count + 1)]


def merged_as_whole(run, count=2):
    """Run it whole and in shards, and check that the merge gives the same."""
    whole, shards = run(out="whole"), shards_of(run, count)
    merged = api.merge(FOLDERS[:count], out="merged")
    assert lasting("merged") == lasting("whole")
    assert kept_files("merged") == kept_files("whole")
    assert merged.exit_code == whole.exit_code
    assert not any(target.conformant for shard in shards for target in shard.targets)
    return merged, shards


@pytest.fixture(scope="module")
def finished(demo, tmp_path_factory):
    """The buggy build's run on `a`, and its three shards on three targets of one kind."""
    project = Project.copy_of(demo, tmp_path_factory.mktemp("shards") / "a project")
    project.use_build("buggy")
    for name in "abc":
        command = ["env", f"BOARD={name}", "sh", "-c"]
        project.set(f"targets.{name}", kind="command", command=command, lock=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.folder)
        api.run_evs(targets="a", tests="dec", out="whole")
        for number, name in enumerate("abc", 1):
            api.run_evs(targets=name, tests="dec", shard=f"{number}/3", out=f"s{number}")
    return project


@pytest.fixture
def sharded(finished, tmp_path, monkeypatch):
    """A copy in another folder, as on another machine."""
    project = Project(shutil.copytree(finished.folder, tmp_path / "copy", symlinks=True))
    project.tables = json.loads(json.dumps(finished.tables))
    monkeypatch.chdir(project.folder)
    return project


def test_three_targets_merge_to_the_unsharded_run_which_other_commands_can_use(finished):
    merged = finished.ctrun("merge", "s3", "s1", "s2", "--out", "merged")
    whole = finished.folder / "whole"
    assert merged.code == 1
    assert lasting(merged.folder) == lasting(whole)
    assert kept_files(merged.folder) == kept_files(whole) != {}
    assert [list(each["targets"]) for each in merged.record["merged_from"]] == [["a"], ["b"], ["c"]]
    assert "Shard 2/3 ran on b (" in merged.stdout
    assert (merged.folder / "logs/shard-3/c.log").exists()
    failure = next(name for name, case in merged.cases.items() if case["verdict"] == "fail")
    assert finished.ctrun("repro", "merged", failure).code == 0


def test_each_case_is_in_one_shard_which_leaves_the_ratios_to_the_merge(finished):
    (whole,) = api.read_record(finished.folder / "whole").targets
    shards = [api.read_record(finished.folder / name).targets[0] for name in FOLDERS]
    ids = sorted(case.id for shard in shards for case in shard.cases)
    assert ids == sorted(case.id for case in whole.cases)
    assert whole.tests[0].steps
    assert not any(test.steps or test.figures for shard in shards for test in shard.tests)
    assert all("It claims no conformance" in shard.statement for shard in shards)


def rewrite(path, old, new):
    def spoil(project):
        edit(project.folder / path, old, new)

    return spoil


def shard_again(change, **options):
    """Run shard 2 with something changed, and put the config back."""

    def spoil(project):
        config = Path("ctrun.toml").read_text()
        change(project)
        api.run_evs(**{"targets": "b", "tests": "dec", "shard": "2/3", "out": "s2"} | options)
        Path("ctrun.toml").write_text(config)

    return spoil


def change_a_sample(project):
    for path in project.folder.rglob("testvec/**/decoded/*/*.OUT"):
        path.write_bytes(b"\x55" + path.read_bytes()[1:])


def change_another_shards_vector(project):
    case = api.read_record("s3").targets[0].cases[0]
    path = next(project.folder.rglob(f"testvec/**/{case.id.removeprefix('dec/')}"))
    path.write_bytes(b"\x55" + path.read_bytes()[1:])


def drop_a_script(project):
    next(project.folder.rglob("Readme_AMRWB_IO_dec.txt")).unlink()


def change_an_output(project):
    next(project.folder.glob("s?/outputs/*/*.OUT")).write_bytes(b"other")


def nothing(project):
    pass


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shard_again(lambda p: p.use_build("optimised")), "They differ in the decoder"),
        (shard_again(lambda p: p.set("targets.b", max_memory_kib=1)), r"memory_kib \(none and 1"),
        (shard_again(lambda p: p.set("evs", corridor=None)), "their vectors, limits or other"),
        (shard_again(nothing, targets="local"), r"kind \(command and local"),
        (shard_again(change_another_shards_vector), "their vectors, limits or other"),
        (shard_again(nothing, shard="2/40"), r"number of shards \(3 and 40"),
        (shard_again(nothing, shard="1/3"), "s1 and s2 are both shard 1/3"),
        (shard_again(nothing, tests="jbm"), "the selection's tests"),
        (shard_again(nothing, shard=None, tests="jbm"), "s2: this run is not a shard"),
        (change_a_sample, "ran with other programs, vectors"),
        (drop_a_script, "the number of cases"),
        (
            lambda p: p.use_build("optimised"),
            "s1 and the target a of this set-up differ in the dec",
        ),
        (rewrite("s2/results.json", '"interrupted": false', '"interrupted": true'), "was changed"),
        (rewrite("s2/shard.json", '"verdict": "bit-exact"', '"verdict": "pass"'), "was changed"),
        (rewrite("s2/shard.json", "{", ""), "not valid JSON"),
        (lambda p: shutil.copy("s1/shard.json", "s2"), "from different runs"),
        (change_an_output, "OUT: it was changed"),
        (lambda p: os.remove("s2/results.json"), "s2: it has no results.json"),
        (lambda p: shutil.move("testvec", "moved"), "A merge needs the config, programs and vec"),
    ],
)
def test_what_does_not_fit_is_refused_and_leaves_no_verdict(sharded, spoil, message):
    spoil(sharded)
    with pytest.raises(api.SetupError, match=message):
        api.merge(FOLDERS, out="whole")
    assert not Path("whole/results.json").exists()


def test_a_merge_overwrites_no_shard(sharded):
    for out in ("s1", ".", "s1/merged"):
        with pytest.raises(api.SetupError, match="Pass another --out"):
            api.merge(FOLDERS, out=out)
    assert Path("s1/results.json").exists()


def test_two_files_of_each_shard_are_enough_with_any_line_ends(sharded):
    for name in FOLDERS:
        (small := Path("small", name)).mkdir(parents=True)
        for file in ("results.json", "shard.json"):
            text = Path(name, file).read_text()
            (small / file).write_text(text, "utf-8-sig", newline="\r\n")
    merged = api.merge(Path("small").iterdir(), targets="c", baseline="whole")
    assert (merged.verdict, merged.exit_code, merged.targets[0].name) == ("fail", 0, "c")
    assert "were not in the shards' folders" in merged.notes[-1]


def test_a_missing_or_unfinished_shard_is_never_a_pass(project):
    stop = 'kill -INT $(cat "$here/pid"); sleep 9'
    project.wrap("decoder", f'if [ -e "$here/pid" ]; then {stop}; fi; codec "$@"')
    project.set("implementation", encoder=None)
    shards_of(api.run_evs)
    whole = api.merge(["s1", "s2"], out="whole")
    assert (whole.exit_code, whole.targets[0].conformant) == (0, True)

    missing = api.merge(["s1"], baseline="whole")
    assert (missing.verdict, missing.exit_code) == ("incomplete", 4)
    assert missing.targets[0].statement.endswith("Shard 2/2 is missing.")

    Path("pid").write_text(str(os.getpid()))
    assert api.run_evs(shard="2/2", out="s2", jobs=1).interrupted
    unfinished = api.merge(["s1", "s2"])
    assert (unfinished.exit_code, unfinished.merged_from[1].state) == (4, "unfinished")

    Path("pid").unlink()
    api.run_evs(shard="2/2", out="s2", resume=True)
    api.merge(["s1", "s2"])
    assert lasting("ctrun-run") == lasting("whole")


def test_a_missing_shard_that_had_no_case_is_no_pass_either(project):
    run = partial(api.run_evs, globs="dec/demo16_6400.OUT")
    assert [shard.exit_code for shard in shards_of(run)] == [0, 4]
    assert api.merge(["s1", "s2"]).exit_code == 0
    assert api.merge(["s1"]).exit_code == 4


def test_a_limit_on_cost_that_fails_in_one_shard_fails_the_merge(project):
    busy = "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"
    project.wrap("decoder", f'case $* in *f06*) {busy} ;; esac; codec "$@"')
    project.set("targets.local", max_real_time_factor=0.04)
    shards = shards_of(partial(api.run_evs, globs=["demo16_6400.OUT", "demo16_6400.f06.OUT"]))
    assert 1 in [shard.exit_code for shard in shards]
    merged = api.merge(["s1", "s2"])
    assert (merged.exit_code, merged.targets[0].cost.limits.verdict) == (1, "fail")


def test_the_mos_test_is_shared_out_even_if_only_one_shard_needs_it(project, demo):
    shutil.copytree(demo / "mos", "mos")
    rows = "".join(f"c{n},NB,24400,music,{n}\n" for n in range(2))
    Path("mos/conditions.csv").write_text(f"name,bandwidth,rate,material,erasures\n{rows}")
    fixed = {f"fixed_{role}": path for role, path in programs_of("fixed").items()}
    project.set("evs.mos", conditions="mos/conditions.csv", music="mos/music", **fixed)
    project.set(
        "evs.mos.scorer", command="mos/demo_scorer {reference} {degraded}", pattern=": (.+)"
    )
    project.set("implementation", encoder=None)
    fused = f'exec "$here/{programs_of("fused")["decoder"]}" "$@"'
    project.wrap("decoder", f'case $out in *demo16_6400.OUT) {fused} ;; esac; codec "$@"')
    merged, shards = merged_as_whole(api.run_evs)
    assert merged.targets[0].tests[-1].figures
    conditions = [[c.id for c in s.targets[0].cases if c.id.startswith("mos/")] for s in shards]
    assert sorted(conditions) == [["mos/c0"], ["mos/c1"]]


def test_the_twin_and_its_extra_cases_merge_without_running_again(project):
    use_source(project)
    project.set("rows.vendor", flags="-O0 -DSEEDED_BUG")  # the twin shares these failures
    edit(project.folder / "port/decoder.c", "fminf(32767, sample)", "fminf(9000, sample)")
    run = partial(api.run_evs, globs="dec/demo16_6400*", tests="dec", twin=True, extra=3)
    whole, shards = run(out="whole"), shards_of(run)
    shutil.rmtree("the cache/ctrun/twins")
    api.merge(["s1", "s2"], out="merged")
    assert lasting("merged") == lasting("whole")
    assert kept_files("merged") == kept_files("whole")
    assert "differs" in {case.twin for case in whole.targets[0].extra_cases}
    assert sorted(len(shard.targets[0].extra_cases) for shard in shards) == [1, 2]
    assert not any("no result" in str(s.targets[0].twin.summary) for s in shards)

    edit(project.folder / "reference/decoder.c", "32767", "32766")
    with pytest.raises(api.SetupError, match="other programs, vectors or limits"):
        api.merge(["s1", "s2"], out="merged")
    assert not Path("merged/results.json").exists()


def test_a_suite_file_on_two_targets(project, demo):
    shutil.copy(demo / "suite.toml", ".")
    project.set("targets.buggy", kind="local", **programs_of("buggy"))
    merged, _ = merged_as_whole(partial(api.run_file, "suite.toml", targets=["local", "buggy"]))
    assert [target.verdict for target in merged.targets] == ["pass", "fail"]


def test_an_aim_gets_its_listening_test_from_the_merge(project):
    manifest = write_example("srs.assembler", project.folder / "aim", 2)
    merged, shards = merged_as_whole(partial(api.run_cae, manifest))
    assert [run.exit_code for run in (*shards, merged)] == [0, 0, 4]
    (form,) = json.loads(Path("s1/form.json").read_text())["forms"]
    assert form["final_evaluation"] == "Incomplete"
    (sheet,) = Path("merged/listening/local").glob("*.csv")
    assert sheet.read_text() == Path("whole/listening/local", sheet.name).read_text()
    sheet.write_text(answered := f"{sheet.read_text().rstrip()}A\n")
    api.merge(["s1", "s2"], out="merged")
    assert sheet.read_text() == answered


@dataclass(frozen=True)
class Scored:
    id: str
    seconds: float = 1


class Scores:
    name, target, cases = "local", None, [Scored(f"score/{n}") for n in range(4)]

    def open(self):
        return plugin.OpenedTarget(1, "none")

    def prepare(self, case):
        result = plugin.CaseResult(id=case.id, verdict="pass", scores={"errors": 1})
        return "key", lambda: plugin.JudgedCase(result, {})

    def close(self):
        pass


class Budget(plugin.Suite):
    """A plug-in that knows nothing of shards, and allows three errors in all."""

    name, standard = "budget", "A budget of errors"

    def run(self, run):
        cases = run.engine.run([Scores()], plugin.Reuse(False))["local"]
        holds = sum(case.scores["errors"] for case in cases if case.scores) <= 3
        fields = {"verdict": "pass" if holds else "fail", "conformant": holds, "statement": ""}
        fields |= {"name": "local", "settings": {}, "programs": {}, "tests": []}
        return plugin.Summary([plugin.TargetResult(cases=cases, **fields)])


def test_a_plug_ins_limit_on_a_total_is_judged_by_the_merge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ctrun.runner.merge.find_suite", {"budget": Budget}.get)

    def run(out, shard=None):
        request = RunRequest(config=Path("none"), targets=["local"], out=Path(out), shard=shard)
        return run_suite(Budget(), request)

    merged, shards = merged_as_whole(run)
    assert [each.exit_code for each in (*shards, merged)] == [0, 0, 1]
