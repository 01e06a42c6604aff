import shutil

import pytest

from tests.project import write_script

HEADER = "name,bandwidth,rate,dtx,material,level,noise,snr,erasures,delays\n"


@pytest.fixture
def project(project, demo):
    """Two conditions that share their bitstreams, two files, and programs that log their calls."""
    shutil.copytree(demo / "mos", project.folder / "mos")
    (project.folder / "mos/conditions.csv").write_text(
        f"{HEADER}clean,NB,24400,off,music,-26,,,,\nlossy,NB,24400,off,music,-26,,,6,\n"
    )
    project.use_build("fused")
    for role in ("encoder", "decoder"):
        body = f'echo >>"$here/fixed-{role}.calls"; codec "$@"'
        project.wrap(role, body, "fixed", "evs.mos", f"fixed_{role}")
    project.set("evs.mos", conditions="mos/conditions.csv", music="mos/music", cache="cache")
    write_script(project.folder / "score", 'echo >>scorer.calls; exec mos/demo_scorer "$@"')
    project.set("evs.mos.scorer", command="./score {reference} {degraded}", pattern=r": (\S+)")
    return project
