"""`ctrun merge`: from the shards' folders to the run that repeats their command."""

from collections.abc import Sequence
from pathlib import Path

from ctrun.runner.execution.compute.local import host_jobs
from ctrun.runner.execution.run import RunRequest, run_suite
from ctrun.runner.execution.shards.merge import MergeScope
from ctrun.runner.execution.shards.replay import Refusal
from ctrun.runner.execution.shards.shard_set import read_shards
from ctrun.runner.execution.suite import find_suite
from ctrun.runner.results.baseline import BaselineError
from ctrun.runner.results.record import RunRecord
from ctrun.runner.results.rotation import retire_reports
from ctrun.runner.results.run_folder import RunFolder
from ctrun.targets.errors import SetupError


def merge_shards(
    folders: Sequence[Path],
    out: Path,
    config: Path | None,
    targets: Sequence[str],
    baseline: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> RunRecord:
    """Merge the shards. `config` and `targets` are the first shard's, unless they are given."""
    for folder in folders:
        RunFolder(out).check_outside(folder)
        if out.resolve().is_relative_to(folder.resolve()):
            raise SetupError(f"{out} is inside the shard {folder}.\nPass another --out.")
    try:
        lead, *_ = shards = read_shards(folders)
        names = targets or [target.name for target in lead.record.targets]
        if len(names) != len(lead.record.targets):
            raise SetupError("Give one --target for each target of a shard, or none.")
        suite = find_suite(lead.record.suite)(**lead.suite_options())
    except SetupError:
        retire_reports(out)  # or the last merge's verdict could be taken for this one's
        raise
    command = lead.handover.command
    request = RunRequest(
        config=config or lead.located(command.config),
        targets=names,
        out=out,
        globs=command.globs,
        skip=command.skip,
        baseline=baseline,
        jobs=jobs,
        scheduler=scheduler,
    )
    try:
        return run_suite(suite, request, MergeScope(shards, names, host_jobs(jobs)))
    except (Refusal, BaselineError):
        raise
    except SetupError as error:
        raise SetupError(
            f"{error}\nA merge needs the config, programs and vectors of its shards."
        ) from None
