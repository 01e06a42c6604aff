import signal
import threading
import time

import pytest

from ctrun.runner.execution.workers import Workers


def test_ctrl_c_is_heard_whichever_thread_the_kernel_gives_it_to():
    workers, released, outcomes = Workers(), threading.Event(), []

    def work(_):
        time.sleep(0.2)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        outcomes.append(released.wait(10))

    with pytest.raises(KeyboardInterrupt):
        workers.start(work, [1], 1)
        workers.wait()
    workers.stop(released.set)
    assert outcomes == [True]
