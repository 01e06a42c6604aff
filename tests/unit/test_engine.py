from types import SimpleNamespace

from ctrun.runner.execution.engine import Engine, Reuse
from ctrun.runner.results.journal import Journal
from ctrun.runner.results.run_folder import RunFolder


def test_after_ctrl_c_a_later_round_opens_no_target(tmp_path):
    closed = []
    cases = [SimpleNamespace(id="a/b", seconds=1)]
    work = SimpleNamespace(name="board", cases=cases, target=None, close=lambda: closed.append(1))
    engine = Engine(Journal(RunFolder(tmp_path)), stopped_by=KeyboardInterrupt())
    (result,) = engine.run([work], Reuse(True))["board"]
    assert (result.verdict, result.reason, closed) == ("incomplete", "not run: interrupted", [1])
