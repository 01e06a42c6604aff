import json
import signal

import pytest

from tests.lab.tools import eventually, free_port
from tests.project import write_script

DECODE = ("--jobs", "1", "evs", "--test", "dec")
LOGGED = 'echo "$out" >>"$here/calls"'
STOPS_AT_FOURTH = (
    f'{LOGGED}\nif [ $(wc -l <"$here/calls") = 4 ]; then echo $$ >"$here/pid"; exec sleep 999; fi\n'
    'codec "$@"'
)


def calls(project):
    return (project.folder / "calls").read_text().split()


def start_and_stall(project, *arguments):
    """Returns ctrun's process and the IUT's folder in /proc, once three results are stored."""
    process = project.start(*arguments)
    pid, journal = project.folder / "pid", project.folder / "ctrun-run/journal.jsonl"
    eventually(lambda: pid.exists() and pid.read_text() and journal.read_text().count("\n") == 3)
    return process, pid.parent / f"/proc/{pid.read_text().strip()}/cwd"


@pytest.mark.parametrize("kind", ["local", "ssh"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_and_goes_on(project, openssh, tmp_path, kind, stop):
    table = openssh.settings() if kind == "ssh" else {}
    project.set("targets.local", **table, workdir=str(tmp_path / "work"))
    project.wrap("decoder", STOPS_AT_FOURTH)
    process, iut = start_and_stall(project, *DECODE)
    process.send_signal(stop)
    run = project.finish(process)
    if stop == signal.SIGKILL:
        assert not (run.folder / "results.json").exists()
    else:
        assert (run.code, run.record["verdict"]) == (130, "incomplete")
        assert run.verdicts == {"bit-exact", "incomplete"}
    eventually(lambda: not iut.is_symlink() or not iut.exists(), 5)
    eventually(lambda: not any((tmp_path / "work").iterdir()), 5)

    run = project.ctrun(*DECODE, "--resume")
    assert (run.code, len(run.cases), len(calls(project))) == (0, 7, 8)


def test_a_lost_link_is_an_error_and_goes_on(project, openssh, link):
    project.set("targets.local", **openssh.settings(port=link.port, reconnect=0))
    project.wrap("decoder", STOPS_AT_FOURTH)
    process, _ = start_and_stall(project, *DECODE)
    link.down = True
    link.cut()
    run = project.finish(process)
    assert (run.code, run.verdicts) == (3, {"bit-exact", "error"})
    link.down = False
    assert (project.ctrun(*DECODE, "--resume").code, len(calls(project))) == (0, 8)


def change_vector(project):
    with (project.folder / "testvec/testv/decoded/nb/demo8_2440.OUT").open("r+b") as reference:
        reference.write(b"\1")


def tear_journal(project):
    journal = project.folder / "ctrun-run/journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])


@pytest.mark.parametrize(
    ("change", "reruns"),
    [
        (lambda project: project.set("targets.local", slots=2), 0),
        (change_vector, 1),
        (tear_journal, 1),
        (lambda project: project.wrap("decoder", f'{LOGGED}; codec "$@" # rebuilt'), 7),
        (lambda project: project.set("evs", corridor=None), 7),
        (lambda project: project.set("evs.readings", rms_bits=16), 7),
        (lambda project: project.set("implementation", arithmetic="fixed"), 7),
        (lambda project: project.set("targets.local", launcher="env"), 7),
    ],
)
def test_a_result_is_reused_only_while_all_that_it_rests_on_is_the_same(project, change, reruns):
    project.wrap("decoder", f'{LOGGED}; codec "$@"')
    project.ctrun(*DECODE)
    change(project)
    for _ in range(2):
        assert project.ctrun(*DECODE, "--resume").code == 0
        assert len(calls(project)) == 7 + reruns


def test_a_forgotten_resume_loses_nothing(project):
    journal = (project.ctrun(*DECODE).folder / "journal.jsonl").read_text()
    run = project.ctrun("evs", "--test", "jbm")
    assert (run.folder / "previous/journal.jsonl").read_text() == journal
    assert project.ctrun("evs", "--test", "jbm").code == 0


def test_short_runs_do_not_push_out_the_long_one(project):
    journal = (project.ctrun(*DECODE).folder / "journal.jsonl").read_text()
    for _ in range(3):
        folder = project.ctrun("evs", "--test", "jbm").folder
    assert (folder / "largest/journal.jsonl").read_text() == journal
    assert (
        len(json.loads((folder / "largest/results.json").read_text())["targets"][0]["cases"]) == 7
    )
    project.ctrun(*DECODE)
    assert (folder / "largest").exists()
    project.ctrun("evs", "--test", "jbm")
    assert (folder / "previous/journal.jsonl").read_text().count("\n") == 7
    assert not (folder / "largest").exists()


def test_a_folder_that_is_not_ours_is_left_alone(project):
    (project.folder / "mine").mkdir()
    (project.folder / "mine/results.json").write_text("precious")
    project.ctrun("--out", "mine", "evs").refused("mine", "did not write")
    project.ctrun("--out", "ctrun.toml", "evs").refused("ctrun.toml")
    assert [path.read_text() for path in (project.folder / "mine").iterdir()] == ["precious"]


def test_two_runs_never_share_a_folder(project):
    project.wrap("decoder", STOPS_AT_FOURTH)
    process, _ = start_and_stall(project, *DECODE)
    project.ctrun(*DECODE, "--resume").refused("another run")
    process.terminate()
    assert project.finish(process).code == 130


def test_a_board_that_is_down_costs_no_earlier_result(project, openssh, link):
    project.use_build("buggy")
    project.set("targets.local", **openssh.settings(port=link.port))
    earlier = project.ctrun(*DECODE).cases
    link.down = True
    assert project.ctrun(*DECODE).verdicts == {"error"}
    run = project.ctrun(*DECODE, "--resume")
    assert (run.code, run.cases) == (1, earlier)


def test_a_changed_launcher_reuses_nothing(project):
    project.set("targets.local", launcher="./simulator")
    write_script(project.folder / "simulator", 'exec "$@"')
    assert project.ctrun(*DECODE).code == 0
    write_script(project.folder / "simulator", "exit 1")
    assert project.ctrun(*DECODE, "--resume").verdicts == {"error"}


def test_runs_that_reach_no_target_do_not_push_the_last_record_out(project):
    project.set("targets.gone", kind="serial", port=f"socket://127.0.0.1:{free_port()}")
    real = project.ctrun("evs", "-k", "dec/demo8*").record
    assert [project.ctrun("--target=gone", "evs").code for _ in range(2)] == [3, 3]
    assert json.loads((project.folder / "ctrun-run/results.json.old").read_text()) == real
