"""Work on many cases side by side, with progress, where no result goes to a run folder."""

from collections.abc import Callable, Sequence

from ctrun.runner.execution.engine import C
from ctrun.runner.execution.progress import Progress
from ctrun.runner.execution.workers import Workers
from ctrun.runner.text import count
from ctrun.targets.log import log_step


def for_each_case(
    title: str,
    work: Callable[[C], object],
    cases: Sequence[C],
    threads: int,
    cancel: Callable[[], object] = lambda: None,
) -> None:
    """Call `work` for each case. After an exception, `cancel` must free the waiting threads."""
    log_step(f"{title}: {count(len(cases), 'case')}")
    workers = Workers()
    with Progress(only_if_slow=True) as progress:

        def work_on(case: C) -> None:
            work(case)
            progress.advance(title, case.seconds)

        progress.add(title, [case.seconds for case in cases])
        try:
            workers.start(work_on, cases, threads)
            workers.wait()
        except BaseException:
            workers.stop(cancel)
            raise
