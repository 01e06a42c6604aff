"""ctrun from Python. These names, and the record's fields, are all of the public API."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

from ctrun.runner.execution import run
from ctrun.runner.execution.suite import Suite, open_suite
from ctrun.runner.results import stored
from ctrun.runner.results.record import RunRecord
from ctrun.targets.errors import CtrunError, LabFault, SetupError

__all__ = [
    "CtrunError",
    "LabFault",
    "RunRecord",
    "SetupError",
    "merge",
    "read_record",
    "run_cae",
    "run_evs",
    "run_file",
    "run_suite",
]

_Path = str | PathLike[str]
_Names = str | Iterable[str]


class _Options(TypedDict, total=False):
    """What every run takes. `_run` has the defaults."""

    targets: _Names
    out: _Path
    globs: _Names
    skip: _Names
    resume: bool
    failed: bool
    shard: str | None
    baseline: _Path | None
    jobs: int | None
    scheduler: str | None


def run_suite(name: str, config: _Path = "ctrun.toml", **options: Unpack[_Options]) -> RunRecord:
    """Run any installed suite. A failure of the IUT is a verdict, and not an exception."""
    return _run(open_suite(name), config, **options)


def run_evs(
    config: _Path = "ctrun.toml",
    *,
    tests: _Names = (),
    smoke: bool = False,
    outputs: _Path | None = None,
    corridor: _Path | None = None,
    keep_all: bool = False,
    twin: bool = False,
    extra: int = 0,
    **options: Unpack[_Options],
) -> RunRecord:
    """Run `ctrun evs`, without its summary."""
    from ctrun.runner.suites.evs.suite import EvsSuite

    suite = EvsSuite(_list(tests), smoke, _path(outputs), _path(corridor), keep_all, twin, extra)
    return _run(suite, config, **options)


def run_cae(
    manifest: _Path,
    *,
    config: _Path = "ctrun.toml",
    strict: bool = False,
    sheets: Iterable[_Path] = (),
    own_partners: bool = False,
    outputs: _Path | None = None,
    **options: Unpack[_Options],
) -> RunRecord:
    """Run `ctrun cae`, without its summary."""
    from ctrun.runner.suites.cae.suite import CaeSuite

    suite = CaeSuite(Path(manifest), strict, [*map(Path, sheets)], own_partners, _path(outputs))
    return _run(suite, config, **options)


def run_file(
    suite: _Path, *, config: _Path = "ctrun.toml", twin: bool = False, **options: Unpack[_Options]
) -> RunRecord:
    """Run a suite file as `ctrun run` does, without its summary."""
    from ctrun.runner.suites.file.suite import FileSuite

    return _run(FileSuite(Path(suite), twin), config, **options)


def merge(
    shards: Iterable[_Path],
    *,
    out: _Path = "ctrun-run",
    config: _Path | None = None,
    targets: _Names = (),
    baseline: _Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> RunRecord:
    """Run `ctrun merge`, without its summary."""
    from ctrun.runner.merge import merge_shards

    folders = [Path(shards)] if isinstance(shards, str | PathLike) else [*map(Path, shards)]
    earlier = None if baseline is None else Path(baseline)
    return merge_shards(folders, Path(out), _path(config), _list(targets), earlier, jobs, scheduler)


def read_record(run: _Path) -> RunRecord:
    """Read the record from a run folder, or from its results.json."""
    return stored.read_record(Path(run))


def _run(
    suite: Suite,
    config: _Path,
    *,
    targets: _Names = "local",
    out: _Path = "ctrun-run",
    globs: _Names = (),
    skip: _Names = (),
    resume: bool = False,
    failed: bool = False,
    shard: str | None = None,
    baseline: _Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> RunRecord:
    request = run.RunRequest(
        config=Path(config),
        targets=_list(targets) or ["local"],
        out=Path(out),
        globs=_list(globs),
        skip=_list(skip),
        resume=resume,
        failed=failed,
        shard=shard,
        baseline=None if baseline is None else Path(baseline),
        jobs=jobs,
        scheduler=scheduler,
    )
    return run.run_suite(suite, request)


def _list(names: _Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _path(path: _Path | None) -> Path | None:
    return Path(path) if path else None
