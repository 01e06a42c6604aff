import json
import shutil

import numpy as np

from ctrun.runner.demo.builds import CORRIDOR_BUILDS

TESTS = "--test=dec,enc,jbm"
CASE = "dec/demo16_6400.OUT"


def test_a_corridor_of_five_builds_gives_a_second_opinion(project, demo):
    for build in ("fused", "buggy", "optimised"):
        project.use_build(build)
        three = project.ctrun("--out", build, "evs", TESTS, "--keep-all")
        assert "Second opinion" not in three.stdout
        (project.folder / build / "outputs/local").rename(project.folder / f"{build}-outputs")
    sources = [
        *(f"--from={demo}/ctrun-run/outputs/{name}" for name in CORRIDOR_BUILDS),
        *(f"--from={name}-outputs" for name in ("fused", "optimised")),
    ]
    assert "needs 5 builds" in project.ctrun("corridor", "--show", "corridor").stdout
    assert "needs 5 builds" not in project.ctrun("corridor", "--write=corridor", *sources).stdout

    # A run gives an output the scores that the corridor gave it.
    usual = project.ctrun("evs", "--outputs=fused-outputs", TESTS)
    kept = json.loads((project.folder / "corridor/manifest.json").read_text())["cases"]
    for case in (CASE, "enc/demo16_6400.COD"):
        assert usual.cases[case]["scores"] == {k: v[3] for k, v in kept[case]["scores"].items()}
    assert "unusual" not in usual.target
    assert "the decoder differs from the vectors as compilers do" in usual.stdout

    # A faint high tone passes the decoder test.
    shutil.copytree(project.folder / "fused-outputs", project.folder / "tone")
    audio = np.fromfile(project.folder / "tone" / CASE[4:], "<i2")
    audio[::2] += 1
    audio.tofile(project.folder / "tone" / CASE[4:])
    tone = project.ctrun("evs", "--outputs=tone", TESTS)
    assert tone.code == usual.code == 0
    assert "the decoder is unusual. In 1 of 8 cases" in tone.target["unusual"][0]
    assert f"{CASE}: the mean error" in tone.stdout
    assert "the encoder differs from the vectors as compilers do" in tone.stdout

    project.use_build("buggy")
    buggy = project.ctrun("evs", TESTS)
    assert (buggy.code, "the encoder is unusual" in buggy.stdout) == (1, True)
    resumed = project.ctrun("evs", TESTS, "--resume")
    assert resumed.target["unusual"] == buggy.target["unusual"]

    # In the corridor, the same bug passes the standard's tests, and is still unusual.
    made = project.ctrun("corridor", "--write=corridor", *sources, "--from=buggy-outputs")
    assert "The encoder of buggy-outputs is unusual among the builds" in made.stdout
    inside = project.ctrun("evs", TESTS)
    assert (inside.code, inside.target["unusual"]) == (0, buggy.target["unusual"])
