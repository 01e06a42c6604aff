"""shard.json: all that a shard hands to `ctrun merge`."""

import json
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import ValidationError, field_validator

from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.files.user_files import read_text
from ctrun.runner.results.journal import JournalLine
from ctrun.runner.results.record import Entry, RunRecord
from ctrun.runner.results.run_folder import RESULTS
from ctrun.runner.results.stored import MAX_RECORD_BYTES
from ctrun.targets.errors import SetupError

HANDOVER = "shard.json"


class Command(Entry):
    """How a shard was started, so that the merge can repeat it."""

    folder: str
    config: str
    globs: list[str]
    skip: list[str]
    options: dict[str, Any]
    """The arguments of the suite's class that are not paths."""
    paths: dict[str, str | list[str]]


class ShardResult(Entry):
    line: JournalLine
    """Its key and its platform are empty if the case did not run to its end."""
    plan: str
    key: str
    """What the merge compares with its own key for the case."""
    reusable: bool

    @field_validator("line")
    @classmethod
    def _keeps_files_in_its_folder(cls, line: JournalLine) -> JournalLine:
        for path in map(PurePosixPath, (line.target, *line.kept)):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"{path} leads out of the run folder")
        return line


class Handover(Entry):
    format: Literal[1] = 1
    command: Command
    finished: bool
    facts: dict[str, dict[str, str]]
    """For each target, what must be equal in all shards."""
    all_keys: dict[str, str]
    """For each target, a hash of the keys of all cases, the other shards' too."""
    events: list[str]
    results: list[ShardResult]

    def sealed(self, record: RunRecord) -> bytes:
        """Encode it with a hash over it and the record, by which an edit of either shows."""
        fields = json.loads(self.as_json())
        seal = fingerprint(fields, json.loads(record.as_json()))
        return json.dumps({**fields, "sha256": seal}).encode() + b"\n"


def read_shard(folder: Path) -> tuple[RunRecord, Handover]:
    if not folder.is_dir():
        raise SetupError(f"{folder}: no such run folder.")
    if not (folder / RESULTS).exists():
        raise SetupError(
            f"{folder}: it has no {RESULTS}, so no run has ended there.\n"
            "If a shard was killed, run it again with --resume."
        )
    record = _read_object(folder / RESULTS)
    if not record.get("shard"):
        raise SetupError(f"{folder}: this run is not a shard.\nMerge only runs with --shard I/N.")
    fields = _read_object(folder / HANDOVER)
    if fields.pop("sha256", None) != fingerprint(fields, record):
        raise SetupError(
            f"{folder}: {RESULTS} or {HANDOVER} was changed, or they are from different runs.\n"
            "Run this shard again."
        )
    try:
        return RunRecord.model_validate(record), Handover.model_validate(fields)
    except ValidationError as invalid:
        cause = invalid.errors()[0]["msg"]
        raise SetupError(f"{folder}: this version of ctrun cannot read it: {cause}.") from None


def _read_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path, MAX_RECORD_BYTES))
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path}: not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise SetupError(f"{path}: not a file that ctrun wrote.")
    return content
