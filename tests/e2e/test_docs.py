"""The docs' commands work, and so do their configs and links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from ctrun.runner.cli.app import app
from ctrun.runner.config.config import Config
from ctrun.runner.suites.cae.dataset import read_manifest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def pages_with(*languages):
    found = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("console", "python")
def test_sessions_run_in_the_demos_folder(page, demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "ctrun-demo")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    commands = [line[2:] for block in blocks(page, "console") for line in block.splitlines()]
    commands += [shlex.join(["python", "-c", code]) for code in blocks(page, "python")]
    for command in commands:
        done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True)
        expected = re.search(r"# exits (\d)$", command)
        assert done.returncode == (int(expected[1]) if expected else 0), done
        assert b"Traceback" not in done.stderr


@pages_with("sh")
def test_other_commands_exist_with_those_options(page):
    lines = (
        line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()
    )
    group = typer.main.get_command(app)
    for words in filter(None, (shlex.split(line, comments=True) for line in lines)):
        if Path(words[0]).name == "ctrun":
            name = next(word for word in words[1:] if word in group.commands)
            known = {o for p in (*group.params, *group.commands[name].params) for o in p.opts}
            assert {word for word in words if word.startswith("-")} <= known
        elif words[0] == "make" and page.name != "matrix.md":
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
        elif words[1:2] == ["-m"]:
            assert (ROOT / f"{words[2].replace('.', '/')}.py").exists()


@pages_with("toml")
def test_configs_and_manifests_are_valid(page, tmp_path):
    for text in blocks(page, "toml"):
        tables = tomllib.loads(text)
        for pool in tables.get("targets", {}).values():
            for board in set(pool.get("boards", [])) - tables["targets"].keys():
                text += f'\n[targets.{board}]\nkind = "ssh"\nhost = "{board}"'
        (path := tmp_path / "file.toml").write_text(text)
        assert (read_manifest if "records" in tables else Config)(path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
