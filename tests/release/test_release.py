"""Today's ctrun works with the files, configs and calls of release 0f09acf.

These tests use only the command line and the public API.
"""

import json
import re
import shutil
import socket
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import UnixStreamServer
from tempfile import TemporaryDirectory

import pytest

from ctrun.runner import api
from tests.project import Project
from tests.release.folders import LAB_TARGETS, PROJECT, WRITTEN, environment_for

AIM = "ees.emotion-inserter-1"
EXIT_CODES = {"sound": 0, "buggy": 1, "mos": 0, "every-key": 0, "lab": 1, "cae": 1, "listening": 4}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    for part in (PROJECT, WRITTEN):
        shutil.copytree(part, project.folder, dirs_exist_ok=True)
    project.environment = environment_for(project.folder, f"unix://{tmp_path}/no-engine")
    return project


def calls(project):
    """Count the runs of the toy programs since the last count."""
    log = project.folder / "calls"
    lines = log.read_text().splitlines() if log.exists() else []
    log.write_text("")
    return Counter(lines)


def stored(run, name="results.json"):
    return json.loads((WRITTEN / "runs" / run / name).read_text())


def results(record):
    """Each case's verdict and hashes, and its figures without the last digits."""
    keys = ("verdict", "vector_sha256", "output_sha256", "scores")
    return {
        (target["name"], case["id"]): [
            *map(case.get, keys),
            [(round(f["value"], 4), round(f["limit"], 4)) for f in case.get("figures", [])],
        ]
        for target in record["targets"]
        for case in target["cases"]
    }


def assert_resumed(run, name):
    """A case that runs again adds a line to the journal."""
    assert (run.code, results(run.record)) == (EXIT_CODES[name], results(stored(name))), run
    journal = WRITTEN / "runs" / name / "journal.jsonl"
    assert (run.folder / journal.name).read_text() == journal.read_text()


def assert_contains(new, old, place=""):
    """A later release may add keys, and must keep the old ones."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_contains(new[key], value, f"{place}.{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_contains(*pair, f"{place}.{index}")
    else:
        assert new == old, place


@pytest.mark.parametrize("name", EXIT_CODES)
def test_report_reads_a_run_folder(project, name):
    run = project.ctrun("report", f"runs/{name}")
    assert run.code == EXIT_CODES[name], run
    junit = (project.folder / "runs" / name / "junit.xml").read_text()
    assert all(case.split("/")[-1] in junit for _, case in results(stored(name)))
    statement = (project.folder / "runs" / name / "statement.html").read_text()
    assert "<h1>This is not a claim of conformance" in statement
    record = api.read_record(project.folder / "runs" / name)
    assert_contains(record.model_dump(mode="json"), stored(name))


@pytest.mark.fast
def test_report_draws_the_plot_data_and_fills_in_the_form(project):
    project.ctrun("report", "runs/buggy")
    page = (project.folder / "runs/buggy/report.html").read_text()
    plots = [json.loads(path.read_text()) for path in WRITTEN.glob("runs/buggy/exhibits/*")]
    curves = [json.dumps(plot["curve"]["values"]).replace(" ", "") for plot in plots]
    assert [curve in page.replace(" ", "") for curve in curves] == [True, True]

    (form := project.folder / "runs/cae/form.json").unlink()
    project.ctrun("report", "runs/cae")
    assert_contains(json.loads(form.read_text()), stored("cae", "form.json"))


def test_diff_compares_two_runs(project):
    run = project.ctrun("diff", "runs/sound", "runs/buggy/results.json")
    assert (run.code, "dec/out.OUT" in run.stdout, "enc/" in run.stdout) == (1, True, False), run


def test_repro_cuts_the_input(project):
    record = project.folder / "runs/buggy/results.json"
    record.write_text(record.read_text().replace("/tmp/ctrun-release", str(project.folder)))
    run = project.ctrun("repro", "runs/buggy", "dec/out.OUT")
    assert (run.code, "5 of 10 frames" in run.stdout) == (0, True), run


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("sound", "evs --test dec,enc"),
        ("buggy", "--target buggy evs --test dec,enc"),
        ("mos", "evs --test mos"),
        ("every-key", "--config every-key.toml evs -k short.OUT --outputs outputs"),
        ("cae", "cae cae/every-key.toml"),
        ("listening", "cae cae/listening.toml"),
    ],
)
def test_resume_reuses_every_result(project, name, command):
    assert_resumed(project.ctrun("--out", f"runs/{name}", *command.split(), "--resume"), name)
    iut = {"encode 1", "decode 3", "decode 2000", "inserter", "synthesiser"}
    assert not iut & calls(project).keys()


@pytest.mark.fast
def test_resume_reuses_the_results_of_each_kind_of_target(project):
    """The targets are unreachable, so a result that is not reused becomes an error."""
    with socket.socket() as closed, (project.folder / "lab.toml").open("a") as config:
        closed.bind(("127.0.0.1", 0))
        print(f'jump = "127.0.0.1:{closed.getsockname()[1]}"', file=config, flush=True)
        options = ["--config", "lab.toml", "--out", "runs/lab", *LAB_TARGETS]
        assert_resumed(project.ctrun(*options, "evs", "-k", "short.OUT", "--resume"), "lab")


@pytest.mark.parametrize(
    ("name", "command", "failed"),
    [
        ("buggy", "--target buggy evs", ("buggy", "dec/out.OUT")),
        ("cae", "cae cae/every-key.toml", ("local", f"{AIM}/bad")),
    ],
)
def test_failed_runs_the_failed_case_again(project, name, command, failed):
    run = project.ctrun("--out", f"runs/{name}", *command.split(), "--failed")
    assert (run.code, results(run.record)) == (1, {failed: results(stored(name))[failed]}), run
    previous = json.loads((run.folder / "previous/results.json").read_text())
    assert previous == stored(name)


def test_a_listening_sheet_still_counts(project):
    (sheet,) = project.folder.glob("runs/listening/listening/local/*.csv")
    (project.folder / "filled.csv").write_bytes(sheet.read_bytes().rstrip() + b"yes")
    command = ["--out", "runs/listening", "cae", "cae/listening.toml", "--sheet", "filled.csv"]
    assert (project.ctrun(*command).code, calls(project)) == (0, {})


def test_the_corridor_gives_the_same_results(project):
    run = project.ctrun("corridor", "--show", "corridor")
    assert (run.code, "near" in run.stdout, "far" in run.stdout) == (0, True, True), run
    run = project.ctrun("corridor", "--show", "corridor", "-k", "dec/out.OUT")
    assert re.search(r"\b5 +33\.07\d* +far", run.stdout), run
    run = project.ctrun("evs", "--test", "dec,enc")
    assert (run.code, results(run.record)) == (0, results(stored("sound"))), run
    assert project.ctrun("diff", "runs/sound", "ctrun-run").code == 0


def test_the_mos_cache_gives_the_scores(project):
    """The scorer runs only for the two cached scores that every run checks."""
    run = project.ctrun("evs", "--test", "mos")
    assert (run.code, results(run.record)) == (0, results(stored("mos"))), run
    scored = [each["sources"]["mos"]["scorer"]["scored"] for each in (run.record, stored("mos"))]
    assert scored[0] <= 2 < scored[1]


@pytest.mark.parametrize(
    ("role", "old", "new"), [("encoder", "codes[3]", "codes[4]"), ("decoder", "* 256", "* 255")]
)
def test_the_mos_cache_knows_the_references_outputs(project, role, old, new):
    """Only a run that finds the release's entries can notice that a program has changed."""
    toy = project.folder / "bin/toy"
    toy.write_text(toy.read_text().replace(old, new))
    project.ctrun("evs", "--test", "mos").refused(f"fixed-point {role}", "mos.sqlite")


@contextmanager
def engine_with_image(image_id):
    """Answer as a Docker engine that has this image, and can run nothing.

    A real engine cannot be used, because no two machines make an image with the same id.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = {"ApiVersion": "1.41", "Id": image_id}
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with TemporaryDirectory() as folder, UnixStreamServer(f"{folder}/socket", Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"unix://{server.server_address}"
        finally:
            server.shutdown()


@pytest.mark.fast
def test_a_corridor_reuses_the_builds_the_outputs_and_the_measures(project):
    def files(folder):
        paths = [folder / "ctrun-rows/journal.jsonl", *folder.glob("ctrun-rows/measures/*/*")]
        # That release did not measure the high band, which the second opinion needs.
        return {path: path.stat().st_mtime_ns for path in paths if path.suffix != ".high"}

    before = files(project.folder)
    build = json.loads(next(WRITTEN.glob("cache/ctrun/builds/*/build.json")).read_text())
    with engine_with_image(build["image_id"]) as project.environment["DOCKER_HOST"]:
        rows = ["--row", "near", "--row", "far"]
        run = project.ctrun("--config", "rows.toml", "corridor", "--write", "again", *rows)
    assert run.code == 0, run
    assert (files(project.folder), calls(project).keys()) == (before, {"decode 0"})
    assert project.ctrun("corridor", "--diff", "corridor", "again").code == 0


def test_the_config_that_init_wrote(project):
    """Its commented lines are switched on too."""
    config = project.folder / "template.toml"
    config.write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", config.read_text()))
    shutil.copytree(project.folder / "vectors", project.folder / "testvec")
    run = project.ctrun("--config", config, "evs", "-k", "short.OUT", "--outputs", "outputs")
    assert (run.code, run.verdicts) == (0, {"bit-exact"}), run


@pytest.mark.parametrize("command", sorted(path.name for path in WRITTEN.glob("help/*")))
def test_every_command_keeps_its_options(project, command):
    def options(text):
        return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))

    run = project.ctrun(*{command} - {"ctrun"}, "--help")
    assert run.code == 0
    assert options(run.stdout) >= options((WRITTEN / "help" / command).read_text())


@pytest.fixture
def inside(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    for name, value in project.environment.items():
        monkeypatch.setenv(name, value)


def verdicts(record):
    return {case.id: case.verdict for target in record.targets for case in target.cases}


@pytest.mark.fast
def test_run_evs_takes_every_argument(project, inside):
    record = api.run_evs(
        config="ctrun.toml",
        targets=["buggy"],
        out="runs/buggy",
        tests="dec",
        globs=["*.OUT"],
        resume=True,
        failed=True,
        smoke=False,
        outputs=None,
        corridor=project.folder / "corridor",
        keep_all=False,
        jobs=1,
        scheduler=None,
    )
    assert isinstance(record, api.RunRecord)
    assert (record.exit_code, verdicts(record), calls(project)) == (1, {"dec/out.OUT": "fail"}, {})
    assert record.targets[0].cases[0].first_difference.frame == 4

    record = api.run_evs("ctrun.toml", tests=["dec"], smoke=True, keep_all=True)
    assert record.verdict == "pass"
    assert len(list(project.folder.glob("ctrun-run/outputs/local/*"))) == len(verdicts(record))
    record = api.run_evs(globs="short.OUT", outputs="outputs")
    assert verdicts(record) == verdicts(api.read_record(run="ctrun-run/results.json"))
    assert verdicts(record) == {"dec/short.OUT": "bit-exact"}


@pytest.mark.fast
def test_run_cae_takes_every_argument(project, inside):
    record = api.run_cae(
        manifest="cae/every-key.toml",
        config="ctrun.toml",
        targets="local",
        out="again",
        globs="good",
        resume=False,
        failed=False,
        strict=True,
        sheets=[],
        own_partners=True,
        outputs="runs/cae/outputs/local",
        jobs=1,
        scheduler=None,
    )
    assert (verdicts(record), calls(project)) == ({f"{AIM}/good": "pass"}, {})
    record = api.run_cae("cae/every-key.toml", out="runs/cae", failed=True, resume=True)
    assert (verdicts(record), calls(project)) == ({f"{AIM}/bad": "fail"}, {})


def test_the_errors_of_the_api(inside):
    with pytest.raises(api.SetupError) as refusal:
        api.run_evs("missing.toml")
    assert isinstance(refusal.value, api.CtrunError)
    assert issubclass(api.LabFault, api.CtrunError)
    assert (refusal.value.exit_code, api.LabFault.exit_code) == (2, 3)
