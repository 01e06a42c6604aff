"""ctrun from Python. These names, and the record's fields, are all of the public API."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.results.record import RunRecord
from ctrun.runner.results.run_folder import retire_reports
from ctrun.runner.results.stored import failed_ids
from ctrun.runner.results.stored import read_record as _read_record
from ctrun.targets.errors import CtrunError, LabFault, SetupError

__all__ = ["CtrunError", "LabFault", "RunRecord", "SetupError", "read_record", "run_cae", "run_evs"]

_Path = str | PathLike[str]
_Names = str | Iterable[str]


def run_evs(
    config: _Path = "ctrun.toml",
    *,
    targets: _Names = "local",
    out: _Path = "ctrun-run",
    tests: _Names = (),
    globs: _Names = (),
    resume: bool = False,
    failed: bool = False,
    smoke: bool = False,
    outputs: _Path | None = None,
    corridor: _Path | None = None,
    keep_all: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> RunRecord:
    """As `ctrun evs`, without the summary. A failure of the IUT is a verdict, not an exception."""
    from ctrun.runner.suites.evs import run
    from ctrun.runner.suites.evs.package.selection import Selection
    from ctrun.runner.suites.evs.request import Request

    ids = failed_ids(Path(out), _list(targets)) if failed else None
    retire_reports(Path(out))
    request = Request(
        selection=replace(Selection.parse(_list(tests), _list(globs)), ids=ids),
        config=Config(Path(config)),
        out=Path(out),
        targets=_list(targets) or ["local"],
        jobs=jobs,
        resume=resume,
        outputs=Path(outputs) if outputs else None,
        corridor=Path(corridor) if corridor else None,
        keep_all=keep_all,
        scheduler=scheduler,
        smoke=smoke,
    )
    return run.run_evs(request)


def run_cae(
    manifest: _Path,
    *,
    config: _Path = "ctrun.toml",
    targets: _Names = "local",
    out: _Path = "ctrun-run",
    globs: _Names = (),
    resume: bool = False,
    failed: bool = False,
    strict: bool = False,
    sheets: Iterable[_Path] = (),
    own_partners: bool = False,
    outputs: _Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> RunRecord:
    """As `ctrun cae`, without the summary."""
    from ctrun.runner.suites.cae import run

    names = _list(targets) or ["local"]
    if failed and globs:
        raise SetupError("--failed and -k do not go together.")
    chosen = sorted(failed_ids(Path(out), names)) if failed else _list(globs)
    retire_reports(Path(out))
    request = run.Request(
        manifest=Path(manifest),
        config=Config(Path(config), optional=names == ["local"]),
        out=Path(out),
        targets=names,
        globs=chosen,
        jobs=jobs,
        scheduler=scheduler,
        resume=resume,
        strict=strict,
        outputs=Path(outputs) if outputs else None,
        sheets=[Path(sheet) for sheet in sheets],
        own_partners=own_partners,
    )
    return run.run_cae(request)


def read_record(run: _Path) -> RunRecord:
    """From a run folder, or its results.json."""
    return _read_record(Path(run))


def _list(names: _Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
