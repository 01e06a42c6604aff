"""Reading what a run left in its folder."""

from collections.abc import Collection
from pathlib import Path

from pydantic import ValidationError

from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.files.user_files import read_bytes
from ctrun.runner.results.consistency import contradiction
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import NOT_RUN, CaseResult, RunRecord
from ctrun.runner.results.run_folder import PLOT_DATA, RESULTS
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

MAX_RECORD_BYTES = 512 * MIB
_MAX_PLOT_BYTES = 16 * MIB


def read_record(run: Path) -> RunRecord:
    """Read the record from a run folder, or from the file itself."""
    path = run / RESULTS if run.is_dir() else run
    try:
        record = RunRecord.model_validate_json(read_bytes(path, MAX_RECORD_BYTES))
    except ValidationError as invalid:
        cause = _first_problem(invalid)
        raise SetupError(f"{path}: not a record that can be read: {cause}.") from None
    if "name" not in record.implementation:
        raise SetupError(f"{path}: not a record that can be read: implementation.name is missing.")
    if problem := contradiction(record):
        raise SetupError(
            f"{path}: this record contradicts itself: {problem}.\n"
            "Restore the file, or write it again: repeat the run's command with --resume."
        )
    return record


def failed_ids(run: Path, targets: Collection[str]) -> frozenset[str]:
    """The cases that failed, were lost or were not reached in the last run that ended there."""
    paths = [path for name in (RESULTS, f"{RESULTS}.old") if (path := run / name).exists()]
    if not paths:
        raise SetupError(f"{run}: --failed finds no finished run here.\nPass its folder as --out.")
    record = read_record(paths[0])
    chosen = [target for target in record.targets if target.name in targets] or record.targets
    cases = (case for target in chosen for case in target.cases)
    ids = {
        c.id
        for c in cases
        if c.verdict in ("fail", "error") or (c.reason or "").startswith(NOT_RUN)
    }
    if not ids:
        raise SetupError(f"{paths[0]}: no case failed, so --failed has none to run.")
    return frozenset(ids)


def plot_data_path(run: Path, target: str, case_id: str) -> Path:
    return run / PLOT_DATA / f"{fingerprint(target, case_id)[:32]}.json"


def read_plot_data(path: Path, case: CaseResult) -> PlotData:
    """Read a case's plot data. It raises SetupError if that is damaged, or of another output."""
    try:
        plot_data = PlotData.model_validate_json(read_bytes(path, _MAX_PLOT_BYTES))
    except ValidationError as invalid:
        raise SetupError(f"{path}: {_first_problem(invalid)}.") from None
    if plot_data.output_sha256 != case.output_sha256:
        raise SetupError(f"{path}: it describes another output of {case.id}.")
    return plot_data


def _first_problem(invalid: ValidationError) -> str:
    first = invalid.errors(include_input=False)[0]
    place = ".".join(map(str, first["loc"]))
    return (
        "a later ctrun wrote it" if place == "format" else f"{place}: {first['msg']}".lstrip(": ")
    )
