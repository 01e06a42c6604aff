"""The pipelines of docs/guide/ci.md. Each job runs in a checkout of its own, as on a server."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from ctrun.runner import api
from tests.lab.tools import require
from tests.project import CTRUN, write_script

PAGE = Path(__file__).parents[3] / "docs/guide/ci.md"
GITHUB, GITLAB = map(yaml.safe_load, re.findall(r"(?ms)^```yaml\n(.*?)^```", PAGE.read_text()))


@pytest.fixture
def checkout(project, tmp_path):
    """A repository with a decoder that fails the JBM cases, as its baseline knows."""
    require("make")
    project.set("implementation", encoder=None, decoder="codec")
    real = project.folder / "builds/reference/demo_dec"
    write_script(Path("codec.in"), f'case $* in *jbm*) exit 1 ;; esac; exec "{real}" "$@"')
    Path("Makefile").write_text("codec: codec.in\n\tinstall $< $@\n")
    subprocess.run("make", check=True, capture_output=True)
    assert api.run_evs(out=tmp_path / "accepted").verdict == "fail"
    shutil.copy(tmp_path / "accepted/results.json", "baseline.json")
    os.remove("codec")
    return lambda name: shutil.copytree(project.folder, tmp_path / name, symlinks=True)


def shell(script, folder, variables):
    environment = os.environ | {"PATH": f"{Path(CTRUN).parent}:{os.environ['PATH']}"} | variables
    return subprocess.run(["sh", "-ec", script], cwd=folder, env=environment).returncode


def upload(source, store):
    """GitHub leaves hidden files out."""
    shutil.copytree(source, store, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))


def test_github_actions(checkout, tmp_path):
    def run_job(job, name, variables):
        folder, variables["GITHUB_STEP_SUMMARY"] = checkout(name), str(tmp_path / "page.md")
        for step in job["steps"]:
            given = step.get("with", {})
            if "run" in step:
                assert shell(step["run"], folder, variables) == 0 or step.get("continue-on-error")
            elif "upload-artifact" in step["uses"]:
                artifact = given["name"].replace("${{ matrix.shard }}", name)
                upload(folder / given["path"], tmp_path / "artifacts" / artifact)
            elif "download-artifact" in step["uses"]:
                for artifact in (tmp_path / "artifacts").glob(given["pattern"]):
                    inner = "" if given["merge-multiple"] else artifact.name
                    upload(artifact, folder / given["path"] / inner)
        shutil.rmtree(folder)

    shard, verdict = GITHUB["jobs"].values()
    for number in map(str, shard["strategy"]["matrix"]["shard"]):
        variables = {k: v.replace("${{ matrix.shard }}", number) for k, v in shard["env"].items()}
        run_job(shard, number, variables)
    run_job(verdict, "verdict", {})
    page = (tmp_path / "page.md").read_text()
    assert page.startswith("## FAIL")
    assert "No worse than the baseline" in page
    report = GITLAB["verdict"]["artifacts"]["reports"]["junit"].removeprefix("ctrun-run/")
    junit = ElementTree.parse(tmp_path / "artifacts/conformance" / report).getroot()
    assert (junit.get("failures"), junit.get("errors")) == ("0", "0")
    assert int(junit.get("skipped")) > 0


def expanded(lines, variables):
    """The commands of a job, as the shell expands them."""
    script = "\n".join(f"echo {line}" for line in lines)
    return subprocess.check_output(["sh", "-ec", script], env=variables, text=True).splitlines()


def test_gitlab_runs_the_same_commands_and_hands_on_the_same_files():
    shard, verdict = GITLAB["shard"], GITLAB["verdict"]
    ours, theirs = ([s["run"] for s in j["steps"] if "run" in s] for j in GITHUB["jobs"].values())
    for number in map(str, range(1, shard["parallel"] + 1)):
        variables = {"CI_NODE_INDEX": number, "CI_NODE_TOTAL": str(shard["parallel"])}
        assert expanded(shard["script"], variables) == expanded(ours, {"SHARD": number})
    assert verdict["script"] == theirs[:-1]
    assert GITLAB["stages"] == [shard["stage"], verdict["stage"]]
    assert shard["allow_failure"]
    assert shard["artifacts"] == {"when": "always", "paths": ["shards/"]}
