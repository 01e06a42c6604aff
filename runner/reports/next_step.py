"""What a user should do after a run."""

import shlex
from pathlib import Path

from ctrun.runner.results.record import NOT_RUN, RunRecord, TargetResult
from ctrun.runner.results.run_folder import LOGS, RESULTS, STATEMENT
from ctrun.runner.results.wording import lacking_shards_text

_RESUME = "add --resume to the same command"


def next_step(record: RunRecord, target: TargetResult, folder: Path) -> str:
    if record.interrupted:
        return f"The run was interrupted. To go on, {_RESUME}."
    if lacking_shards_text(record.merged_from or []):
        return "Run or resume the shards that are missing or unfinished, and merge again."
    if record.baseline and record.baseline.verdict == "fail":
        if Path(record.baseline.path) in (folder.absolute(), folder.absolute() / RESULTS):
            return f"Open {folder / 'report.html'} to look at what is worse."  # it is overwritten
        command = shlex.join(["ctrun", "diff", record.baseline.path, str(folder)])
        return f"To see what else has changed since the baseline, run: {command}"
    if target.verdict == "fail":
        return _after_a_failure(record, target, folder)
    if target.verdict == "error":
        return f"Read the cause below. What ctrun did on each target is in {folder / LOGS}."
    if record.shard and all(case.verdict != "incomplete" for case in target.cases):
        return "When all shards have ended, give their run folders to `ctrun merge`."
    if target.verdict == "incomplete":
        return _what_is_missing(target, folder)
    if any(record.selection.values()) and not target.conformant:
        return "Run all tests and cases. With --resume, these results are kept."
    return f"Read {folder / STATEMENT}. It tells a customer what this result shows."


def _after_a_failure(record: RunRecord, target: TargetResult, folder: Path) -> str:
    look = f"Open {folder / 'report.html'} to look at what failed."
    failed = (case for case in target.cases if case.verdict == "fail" and case.vector_sha256)
    case = next((case for case in failed if case.first_difference or case.ended_badly), None)
    # `repro` needs the vectors, and a program to run.
    if not (case and target.programs and "package" in record.sources):
        return look
    chosen = [f"--target={target.name}"] * (len(record.targets) > 1)
    command = shlex.join(["ctrun", "repro", str(folder), case.id, *chosen])
    return f"{look}\nTo cut a failure to a few frames, run: {command}"


def _what_is_missing(target: TargetResult, folder: Path) -> str:
    reasons = [
        *(f"{c.id}: {c.reason}" for c in target.cases if c.verdict == "incomplete" and c.reason),
        *(f"{t.name}: {t.summary}" for t in target.tests if t.summary.startswith(NOT_RUN)),
    ]
    if not reasons:
        return f"Read {folder / STATEMENT}, which says what is still missing."
    return f"Supply what is missing, then {_RESUME}.\n{reasons[0].splitlines()[0]}"
