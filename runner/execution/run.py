"""The life cycle of a run, which is the same for every suite."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from ctrun.runner.config.config import HOST_SETTINGS, Config
from ctrun.runner.execution.audit import lab_notes, with_caveat
from ctrun.runner.execution.compute.local import host_jobs
from ctrun.runner.execution.cost import with_cost
from ctrun.runner.execution.shards.dealing import parse_shard
from ctrun.runner.execution.shards.scope import Scope
from ctrun.runner.execution.shards.shard import ShardScope, command_of
from ctrun.runner.execution.suite import Run, Suite
from ctrun.runner.interrupts import interrupts
from ctrun.runner.reports.files import write_reports
from ctrun.runner.results.baseline import BaselineRun
from ctrun.runner.results.consistency import made_consistent
from ctrun.runner.results.journal import Journal
from ctrun.runner.results.record import EXIT_CODES, RunRecord, TargetResult, worst
from ctrun.runner.results.rotation import retire_reports
from ctrun.runner.results.run_folder import RESULTS, RunFolder
from ctrun.runner.results.stored import failed_ids
from ctrun.runner.results.wording import shortfall_text
from ctrun.runner.text import count, notify
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.log import log_step, target_logs


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The options that every suite takes."""

    config: Path
    targets: Sequence[str]
    out: Path
    globs: Sequence[str] = ()
    skip: Sequence[str] = ()
    resume: bool = False
    failed: bool = False
    shard: str | None = None
    baseline: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None


def run_suite(suite: Suite, request: RunRequest, scope: Scope | None = None) -> RunRecord:
    """Run a suite, or a shard of it. A merge gives its own `scope`."""
    started, clock = datetime.now(UTC), time.monotonic()
    targets, out = request.targets, request.out
    ids = failed_ids(out, targets) if request.failed else None
    try:
        scope = scope or _scope_of(suite, request)
        path = request.baseline  # it may be this folder's last run
        baseline = BaselineRun.read(path, suite.name, scope.shard) if path else None
    finally:
        retire_reports(out)
    interrupts.accept()
    # A suite with no table of its own needs a config only for its targets.
    is_optional = suite.settings is None and list(targets) == ["local"]
    loaded = suite.load_config(request.config, is_optional)
    if baseline:  # a wrong name must not cost a night's run
        baseline.pair(loaded.target_names(targets))
    log_step(f"Running the suite {suite.name} on {', '.join(targets)}, into {out}")
    with target_logs() as logs, ExitStack() as resources:
        folder = RunFolder(out)
        run = Run(
            config=loaded,
            targets=targets,
            jobs=request.jobs,
            resources=resources,
            folder=folder,
            globs=request.globs,
            skip=request.skip,
            failed_ids=ids,
            resume=request.resume,
            scheduler=request.scheduler,
            logs=logs,
            scope=scope,
        )
        summary, engine = suite.run(run), run.engine
        interrupts.conclude()
        engine.journal.close()
        notes = scope.notes() + _unsaved_notes(engine.journal)
        if run.skip:  # a plug-in may not know --skip
            summary = replace(
                summary,
                targets=[target.replace(conformant=False) for target in summary.targets],
                selection=summary.selection | {"skip": list(run.skip)},
            )
        summary = replace(
            summary,
            targets=[_concluded(scope.concluded(target), loaded) for target in summary.targets],
            implementation={"name": loaded.implementation.name} | summary.implementation,
            notes=summary.notes + lab_notes(engine.targets, summary.targets) + notes,
        )
        record = RunRecord(
            suite=suite.name,
            standard=suite.title,
            verdict=worst(target.verdict for target in summary.targets),
            interrupted=isinstance(engine.stopped_by, KeyboardInterrupt),
            ctrun=version("ctrun"),
            started=started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - clock, 2),
            **vars(summary),
        ).replace(**scope.record_fields())
        if baseline:
            record = record.replace(baseline=baseline.compare(record))
        stored = _store(record, folder, suite, scope)
    if isinstance(engine.stopped_by, SetupError):
        raise engine.stopped_by
    if stored or record.exit_code == EXIT_CODES["fail"]:
        return record
    # A run that left no record must not look like a pass.
    baseline_found = record.baseline and record.baseline.replace(verdict="error")
    return record.replace(verdict=worst([record.verdict, "error"]), baseline=baseline_found)


def _scope_of(suite: Suite, request: RunRequest) -> Scope:
    if request.shard is None:
        return Scope()
    if request.failed:
        raise SetupError("--failed and --shard do not go together. Use --failed after the merge.")
    command = command_of(suite, request.config, request.globs, request.skip)
    return ShardScope(parse_shard(request.shard), command, host_jobs(request.jobs))


def _concluded(target: TargetResult, config: Config) -> TargetResult:
    is_in_config = target.name in config.targets or target.name in config.matrix.rows
    settings = config.target(target.name) if is_in_config else HOST_SETTINGS  # a plug-in's name
    return with_caveat(with_cost(made_consistent(_checked(target)), settings))


def _checked(target: TargetResult) -> TargetResult:
    """Allow a pass only if there are cases and all of them passed, whatever the suite says."""
    verdict = worst(case.verdict for case in target.cases)
    if target.verdict != "pass" or verdict == "pass":
        return target
    statement = shortfall_text(verdict, target.cases) if target.cases else "No case ran."
    return target.replace(verdict=verdict, conformant=False, statement=statement)


def _unsaved_notes(journal: Journal) -> list[str]:
    if not journal.unsaved:
        return []
    return [
        f"The files of {count(len(journal.unsaved), 'case')} were not saved "
        f"({journal.write_error}). Make room, then run again with --resume."
    ]


def _store(record: RunRecord, folder: RunFolder, suite: Suite, scope: Scope) -> bool:
    """Write the record and the reports. Returns False if the disk is full."""
    log_step(f"Writing the record and the reports to {folder.path}")
    try:
        write_whole(folder.path / RESULTS, record.as_json(indent=1))
        for name, content in scope.files(record).items():
            folder.list_reports([name])
            write_whole(folder.path / name, content)
        write_reports(record, folder, suite.reports)
    except OSError as error:
        place = error.filename or folder.path
        notify(f"{place}: {error.strerror}. Make room, then run again with --resume.")
        return False
    return True
