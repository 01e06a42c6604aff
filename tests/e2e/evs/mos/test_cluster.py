"""The host's work on a real Dask cluster."""

from contextlib import closing

from ctrun.runner.demo.builds import CORRIDOR_BUILDS
from tests.lab.cluster import Cluster
from tests.lab.tools import eventually, free_port
from tests.project import write_script


def test_results_equal_the_local_ones_though_a_worker_is_killed(project, demo, tmp_path):
    # The scorer's parent is the process apart, whose parent is the worker.
    log = "ps -o ppid= -p $PPID >>parents; [ ! -e hold ] || [ $(wc -l <parents) != 5 ] || sleep 600"
    write_script(project.folder / "score", f'{log}\nexec mos/demo_scorer "$@"')
    local = project.ctrun("evs", "--test", "enc,mos", "-k", "enc/demo8*", "-k", "mos/*").cases
    parents = project.folder / "parents"
    parents.write_text("")
    (project.folder / "hold").touch()
    project.set("evs.mos", cache="another")
    project.set("evs.mos.scorer", licences=1)
    with closing(Cluster(tmp_path, 2)) as cluster:
        scheduler = f"--scheduler={cluster.address}"
        process = project.start("evs", scheduler, "--test=enc,mos", "-kenc/demo8*", "-kmos/*")
        eventually(lambda: len(parents.read_text().split()) == 5 or process.poll(), 180)
        workers = {worker.pid: worker for worker in cluster.workers}
        workers[int(parents.read_text().split()[-1])].kill()
        run = project.finish(process)
        assert run.code == 0, run
        assert set(map(int, parents.read_text().split())) == set(workers)
        for name, case in run.cases.items():
            varying = dict.fromkeys(["seconds", "cpu_seconds", "peak_kib"])
            assert case | varying == local[name] | varying

        sources = [f"--from={demo}/ctrun-run/outputs/{name}" for name in CORRIDOR_BUILDS]
        assert project.ctrun("corridor", "--write=again", *sources, scheduler).code == 0
        assert project.ctrun("corridor", "--diff", "corridor", "again").code == 0


def test_a_scheduler_that_is_not_there(project):
    run = project.ctrun("evs", "--scheduler", f"127.0.0.1:{free_port()}")
    assert (run.code, "no Dask scheduler answers" in run.stderr) == (3, True)
    project.ctrun("evs", "--scheduler", "carrier://pigeon").refused("An address looks like")
