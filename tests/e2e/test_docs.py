"""The manual agrees with the code.

Its examples run, its links lead somewhere, and its reference tables list exactly the keys and
options that exist.
"""

import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import tomllib
from collections import defaultdict
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import get_args

import pytest
import typer
from pydantic import BaseModel

from ctrun.images.provenance import Provenance
from ctrun.images.settings import ImagesSettings, RowSettings
from ctrun.runner import api
from ctrun.runner.cli.app import app
from ctrun.runner.config.config import Config
from ctrun.runner.config.implementation import Implementation
from ctrun.runner.results import plot_data, record
from ctrun.runner.results.journal import JournalLine
from ctrun.runner.suites.cae.dataset import read_manifest
from ctrun.runner.suites.cae.spec import manifest as cae_manifest
from ctrun.runner.suites.cae.spec.aims import AIMS
from ctrun.runner.suites.cae.spec.readings import Readings as CaeReadings
from ctrun.runner.suites.evs.config.mos_settings import MosSettings
from ctrun.runner.suites.evs.config.settings import EvsSettings, Readings
from ctrun.runner.suites.evs.corridors import manifest as corridor
from ctrun.runner.suites.evs.mos.inputs import conditions
from ctrun.runner.suites.evs.package.calls import read_calls
from ctrun.runner.suites.evs.package.origin import Origin
from ctrun.runner.suites.file.cases import tables as suite_file
from ctrun.targets.identity import Identity
from ctrun.targets.settings import BoardSettings, TargetSettings
from tests.project import Project

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
PLUG_IN_PAGES = {DOCS / "internals/suites.md", DOCS / "internals/targets.md"}
"""Their examples need a plug-in to be installed, so the tests of plug-ins run them."""
LANGUAGES = {"console", "python", "sh", "toml", "yaml", "text"}
"""A `text` block holds a diagram or a program's output. All other blocks are checked.

tests/e2e/pipeline/test_ci_examples.py runs the `yaml` blocks.
"""
OTHER_PROGRAMS = {
    *("ctest", "env", "mv"),
    *(".", "cd", "git", "pip", "pytest", "sudo"),
    *("arm-none-eabi-gcc", "dask", "docker", "mmdebstrap"),
}
"""The commands that an `sh` block may use, although nothing here can check their arguments."""
CTRUN = typer.main.get_command(app)

_BLOCK = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^\1```")

# One worker takes all these tests, so that each page's examples run only once.
pytestmark = pytest.mark.xdist_group("docs")


def blocks(page, *languages):
    """The code blocks of a page, in order, as pairs of a language and a text."""
    found = [(kind, textwrap.dedent(text)) for _, kind, text in _BLOCK.findall(page.read_text())]
    return [block for block in found if not languages or block[0] in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def each_page(pages, *languages):
    """Run a test on each of these pages, or only on those with a block in one of the languages."""
    found = [page for page in pages if not languages or blocks(page, *languages)]
    assert found
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(ROOT)))


def documented(name, column):
    """For each heading of a reference page, the `names` in the first column of its tables.

    Only the tables whose first column has the title `column` count.
    """
    names, heading, title = defaultdict(set), None, None
    for line in prose(REFERENCE / name).splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ").replace("`", "")
        if not line.startswith("|"):
            title = None
        elif title is None:
            title = line.split("|")[1].strip()
        elif title == column:
            names[heading] |= set(re.findall(r"`([^`]+)`", line.split("|")[1]))
    return dict(names)


def fields(model, *tables):
    """The keys of a model. The keys of the tables named in `tables` are given as TABLE.KEY."""
    inner = {f"{t}.{key}" for t in tables for key in fields(model.model_fields[t].annotation)}
    return model.model_fields.keys() - {*tables} | inner


def models_inside(annotation):
    """All models that a type refers to, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        inner = (field.annotation for field in annotation.model_fields.values())
        return {annotation}.union(*map(models_inside, inner))
    return set().union(*map(models_inside, get_args(annotation)))


def options(command):
    visible = (p for p in command.params if not getattr(p, "hidden", False))
    return {name for p in visible for name in p.opts if name.startswith("-")}


def arguments(function):
    """The names of a function's arguments, including those of a `**options: Unpack[...]`."""
    names = set()
    for each in inspect.signature(function).parameters.values():
        is_unpacked = each.kind is each.VAR_KEYWORD
        names |= get_args(each.annotation)[0].__annotations__.keys() if is_unpacked else {each.name}
    return names


USER_PAGES = [page for page in PAGES if page.parent.name != "internals"]
PAGES_WITH_CHECKED_BLOCKS = [page for page in PAGES if page not in PLUG_IN_PAGES]


@pytest.fixture(scope="session")
def run_examples(demo, tmp_path_factory):
    """Run the `console` and `python` blocks of a page in a copy of the demo. Return that folder."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def commands_of(page):
        for language, text in blocks(page, "console", "python"):
            if language == "python":
                yield shlex.join(["python", "-c", text])
            else:
                assert re.fullmatch(r"(\$ .*\n)+", text), "Put output in a `text` block."
                yield from (line[2:] for line in text.splitlines())

    @cache
    def run(page):
        folder = shutil.copytree(demo, tmp_path_factory.mktemp(page.stem) / "ctrun-demo")
        for command in commands_of(page):
            done = subprocess.run(
                command, shell=True, cwd=folder, env=environment, capture_output=True
            )
            expected = re.search(r"# exits (\d)$", command)
            assert done.returncode == (int(expected[1]) if expected else 0), done
            assert b"Traceback" not in done.stderr
        return folder

    return run


@pytest.fixture(scope="session")
def run_folders(run_examples):
    """The runs that the guide's examples leave. They cover all three EVS tests, and an AIM."""
    places = {"diagnosis.md": "after", "mos.md": "ctrun-run", "mpai-cae.md": "ctrun-run"}
    places["suite-files.md"] = "ctrun-run"
    folders = [run_examples(DOCS / "guide" / page) / run for page, run in places.items()]
    return [*folders, run_on_own_package(run_examples(DOCS / "guide/vectors.md"))]


def run_on_own_package(folder):
    """Only a run on a known package, with an imported corridor, writes the remaining keys."""
    config = (folder / "ctrun.toml").read_text().replace('"testvec"', '"fixed-vectors"')
    (folder / "ctrun.toml").write_text(config)
    (folder / "demo16_6400.txt").write_text("".join(f"{40 + n % 7}\n" for n in range(76)))
    case = "dec/demo16_6400.OUT"
    imported = Project(folder).ctrun(
        "corridor", "--write=own", "--import-snr={stem}.txt", "-k", case
    )
    assert imported.code == 0
    selection = {"globs": case, "skip": "enc/*"}
    api.run_evs(folder / "ctrun.toml", out=folder / "run", corridor=folder / "own", **selection)
    return folder / "run"


@each_page(USER_PAGES)
def test_every_block_is_in_a_language_that_is_checked(page):
    assert {language for language, _ in blocks(page)} <= LANGUAGES
    assert "```" not in prose(page)


@each_page(USER_PAGES, "console", "python")
def test_examples_run_in_the_demos_folder(page, run_examples):
    run_examples(page)


@each_page(PAGES_WITH_CHECKED_BLOCKS, "sh")
def test_other_commands_exist_with_those_options(page):
    for _, text in blocks(page, "sh"):
        if text.startswith("$"):  # a script of a vector package
            calls = read_calls(text)
            assert 2 * len(calls) == len(text.splitlines())
            assert all(call.references for call in calls)
            continue
        lines = text.replace("\\\n", " ").splitlines()
        for words in filter(None, (shlex.split(line, comments=True) for line in lines)):
            check_command(words)


def check_command(words):
    program = words[0].removeprefix(".venv/bin/")
    if program == "ctrun":
        (name, *_) = (word for word in words[1:] if word in CTRUN.commands)
        given = {word.replace("-vv", "-v") for word in words if word.startswith("-")}
        assert given - {"--"} <= options(CTRUN) | options(CTRUN.commands[name])
    elif program == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    elif words[1:2] == ["-m"]:
        module = ROOT / words[2].replace(".", "/")
        assert module.with_suffix(".py").exists() or (module / "__main__.py").exists()
    else:
        assert program in OTHER_PROGRAMS or (ROOT / words[0]).is_file(), words


@each_page(USER_PAGES, "toml")
def test_configs_and_manifests_are_valid(page, tmp_path):
    for _, text in blocks(page, "toml"):
        tables = tomllib.loads(text)
        for pool in tables.get("targets", {}).values():
            for board in set(pool.get("boards", [])) - tables["targets"].keys():
                text += f'\n[targets.{board}]\nkind = "ssh"\nhost = "{board}"'
        (path := tmp_path / "file.toml").write_text(text)
        reader = suite_file.read_suite_file if "cases" in tables else Config
        assert (read_manifest if "records" in tables else reader)(path)


@each_page(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*\.md)\)", prose(ROOT / "README.md")))
    assert linked == {str(page.relative_to(ROOT)) for page in DOCS.rglob("*.md")}


def test_the_code_that_implements_each_clause_exists():
    paths = re.findall(r"`(\S+(?:\.py|/))`", prose(REFERENCE / "conformance.md"))
    assert paths
    for path in paths:
        assert (ROOT / path).exists() or (ROOT / "runner/suites/evs" / path).exists(), path


MODELS = {
    "ctrun-vectors.json": Origin,
    "The record: results.json": record.RunRecord,
    "A shard": record.Shard,
    "A merged shard": record.MergedShard,
    "The comparison with a baseline": record.Baseline,
    "A change": record.Change,
    "A target": record.TargetResult,
    "A program": record.ProgramRecord,
    "A build from source": Provenance,
    "A test": record.TestResult,
    "A case": record.CaseResult,
    "The cost of a target": record.TargetCost,
    "A mode": record.ModeCost,
    "The twin": record.TwinResult,
    "An extra case": record.ExtraResult,
    "A position": record.Difference,
    "A figure": record.Figure,
    "A step": record.Step,
    "A check": record.Check,
    "The journal: journal.jsonl": JournalLine,
    "Plot data: exhibits/": plot_data.PlotData,
    "A curve": plot_data.Curve,
    "A difference signal": plot_data.Waveform,
    "A clip": plot_data.Clip,
    "The corridor": corridor.CorridorManifest,
    "A case in a corridor": corridor.CorridorCase,
    "A build in a corridor": corridor.Build,
    "An import": corridor.Imported,
}
"""The model behind each heading of formats.md."""


def keys_without_a_model(run_folders):
    """For each heading of formats.md, the keys that real runs write."""
    keys = defaultdict(set)
    keys["sources.dataset"] |= fields(cae_manifest.Dataset)  # no one test needs all of them
    for folder in run_folders:
        results = json.loads((folder / "results.json").read_text())
        keys["selection"] |= results["selection"].keys()
        keys["sources"] |= results["sources"].keys()
        for name, source in results["sources"].items():
            keys[f"sources.{name}"] |= source.keys()
        for path in folder.glob("form.json"):
            form = json.loads(path.read_text())
            keys["The test form: form.json"] |= form.keys()
            keys["A form"] |= form["forms"][0].keys()
    return keys


def test_the_formats_page_lists_exactly_the_stored_keys(run_folders):
    assert set().union(*map(models_inside, MODELS.values())) == set(MODELS.values())
    assert documented("formats.md", "Key") == {
        **{heading: fields(model) for heading, model in MODELS.items()},
        "The identity of a target": set(inspect.signature(Identity).parameters),
        **keys_without_a_model(run_folders),
    }


def test_the_formats_page_names_the_keys_inside_the_mos_sources(run_examples):
    results = run_examples(DOCS / "guide/mos.md") / "ctrun-run/results.json"
    mos = json.loads(results.read_text())["sources"]["mos"]
    inner = {"scorer": mos["scorer"], "conditions": mos["conditions"]}
    inner |= {"database": mos["database"]["music"]}
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*)", prose(REFERENCE / "formats.md")))
    for name, keys in inner.items():
        assert set(re.findall(r"`(\w+)`", rows[name])) - {"p863_version"} == keys.keys()


def test_the_formats_page_lists_every_file_of_a_run_folder(run_folders):
    written = {path.name for folder in run_folders for path in folder.glob("[!.]*")}
    listed = documented("formats.md", "File or folder")["The run folder"]
    assert "results.json" in written
    assert written <= {name.rstrip("/") for name in listed}


def test_the_formats_page_lists_exactly_the_columns_of_the_conditions():
    (listed,) = documented("formats.md", "Column").values()
    assert listed == {*conditions.REQUIRED, *conditions.OPTIONAL}


def test_the_config_page_lists_exactly_the_keys_of_the_config():
    kinds = {}
    for plug_in in entry_points(group="ctrun.targets"):
        settings = plug_in.load().settings
        shared = BoardSettings if issubclass(settings, BoardSettings) else TargetSettings
        if plug_in.dist.name == "ctrun" and (own := fields(settings) - fields(shared)):
            kinds[f"Keys for {plug_in.name}"] = own
    assert documented("config.md", "Key") == {
        "[implementation]": fields(Implementation),
        "[evs]": fields(EvsSettings),
        "[evs.mos]": fields(MosSettings, "scorer"),
        "[targets.NAME]": fields(TargetSettings),
        "Keys for boards": fields(BoardSettings) - fields(TargetSettings),
        **kinds,
        "[images]": fields(ImagesSettings),
        "[rows.NAME]": fields(RowSettings),
    }
    assert documented("conformance.md", "Key") == {"Readings": fields(Readings)}


def test_the_aim_page_lists_exactly_the_tests_and_the_keys_of_the_manifest():
    assert set().union(*documented("aim-tests.md", "Test").values()) == AIMS.keys()
    keys = documented("aim-tests.md", "Key")
    assert keys.pop("The manifest") == fields(cae_manifest.Manifest, "aim", "dataset", "form")
    assert keys.pop("A record") == fields(cae_manifest.Record)
    readings = fields(CaeReadings, "form", "ees", "pesq", "srs", "arp", "eae")
    assert set().union(*keys.values()) == readings


def test_the_suite_file_page_lists_exactly_the_keys_and_formats():
    assert documented("suite-file.md", "Key") == {
        "The suite": fields(suite_file.SuiteFile),
        "A case": fields(suite_file.CaseTable),
        "Audio": fields(suite_file.Audio),
        "Tolerance": fields(suite_file.Tolerance),
    }
    assert documented("suite-file.md", "Format") == {"Formats": set(get_args(suite_file.Format))}


def test_the_commands_page_lists_exactly_the_commands_and_their_options():
    listed = {}
    tables = documented("commands.md", "Option")
    for heading in re.findall(r"(?m)^## (.*)", prose(REFERENCE / "commands.md").replace("`", "")):
        for name in re.findall(r"ctrun (\w+)", heading):
            listed[name] = {usage.split()[0] for usage in tables.get(heading, ())}
    assert listed == {name: options(command) for name, command in CTRUN.commands.items()}
    assert {usage.split()[0] for usage in tables["Global options"]} == options(CTRUN)


def test_the_api_page_lists_exactly_the_public_names_and_their_arguments():
    public = {name: getattr(api, name) for name in api.__all__}
    classes = {name for name, value in public.items() if inspect.isclass(value)}
    (usages,) = documented("python-api.md", "Function").values()
    listed = {name: set(rest) for name, *rest in (re.findall(r"\w+", usage) for usage in usages)}
    assert listed == {name: arguments(public[name]) for name in public.keys() - classes}
    assert documented("python-api.md", "Class") == {"Results and exceptions": classes}
