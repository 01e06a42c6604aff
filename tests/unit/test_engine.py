from contextlib import closing
from types import SimpleNamespace

from ctrun.runner.execution.engine import Engine, Reuse
from ctrun.runner.results.journal import Journal, JudgedCase
from ctrun.runner.results.record import CaseResult
from ctrun.runner.results.run_folder import RunFolder


def test_after_ctrl_c_a_later_round_opens_no_target(tmp_path):
    closed = []
    cases = [SimpleNamespace(id="a/b", seconds=1)]
    work = SimpleNamespace(name="board", cases=cases, target=None, close=lambda: closed.append(1))
    engine = Engine(Journal(RunFolder(tmp_path)), stopped_by=KeyboardInterrupt())
    (result,) = engine.run([work], Reuse(True))["board"]
    assert (result.verdict, result.reason, closed) == ("incomplete", "not run: interrupted", [1])


def test_a_result_that_names_no_board_goes_with_any_board_of_its_pool(tmp_path):
    case = JudgedCase(CaseResult(id="mos/1", verdict="fail"), {})
    with RunFolder(tmp_path / "run") as folder:
        with closing(Journal(folder)) as journal:
            journal.begin(resume=False)
            journal.store("rack", "key", "Linux", case, ["one", "two"])
        with closing(Journal(folder)) as journal:
            journal.begin(resume=True)
            line = journal.earlier("rack", "mos/1", "key", "Linux")
    assert (line.ran_within(["one", "two", "new"]), line.ran_within(["two"])) == (True, False)
