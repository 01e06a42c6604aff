"""The record of a run: results.json. Every report is made from this and nothing else."""

import json
import operator
from collections.abc import Iterable
from io import StringIO
from typing import Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from ctrun.images.provenance import Provenance

Verdict: TypeAlias = Literal["pass", "fail", "error", "incomplete"]
CaseVerdict: TypeAlias = Literal["bit-exact", "pass", "fail", "error", "incomplete"]
ChangeKind: TypeAlias = Literal["worse", "error", "incomplete", "known", "mended", "new"]
Relation: TypeAlias = Literal["<", "<=", ">=", ">"]

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "incomplete")
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 3, "incomplete": 4}
EXIT_INTERRUPTED = 130
PASSING = frozenset({"bit-exact", "pass"})
MOST_SHARDS = 1000
NOT_RUN = "not run: "
"""Starts the reason of a case that a run did not reach."""
IN_ANOTHER_SHARD = f"{NOT_RUN}it is in another shard"
"""A suite sees this reason. The shard's record leaves such cases out."""


def worst(verdicts: Iterable[CaseVerdict]) -> Verdict:
    """The worst of these verdicts. An empty list is incomplete, and never a pass."""
    seen = set(verdicts) or {"incomplete"}
    return next((verdict for verdict in _WORST_FIRST if verdict in seen), "pass")


class Entry(BaseModel):
    """A part of a stored file. It is read-only: `replace` makes a changed copy."""

    model_config = ConfigDict(defer_build=True, allow_inf_nan=False, frozen=True)

    def replace(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def as_json(self, indent: int | None = None) -> bytes:
        """Encode as JSON. Pydantic's own encoder refuses a path that is not UTF-8."""
        encoder = json.JSONEncoder(indent=indent, ensure_ascii=False, default=str)
        fields, text = self.model_dump(exclude_none=True), StringIO()
        # With an indent, `encode` first lists every token: a hundred MB for a large run.
        text.writelines(encoder.iterencode(fields) if indent else [encoder.encode(fields)])
        return text.getvalue().encode(errors="replace") + b"\n"


class Figure(Entry):
    """A measured value beside its limit."""

    name: str
    value: float
    must_be: Relation
    limit: float
    unit: str
    holds: bool
    row: str | None = None
    column: str | None = None
    """Its place, if it is part of a table."""

    @classmethod
    def of(cls, name: str, value: float, must_be: Relation, limit: float, unit: str = "") -> Self:
        holds = _RELATIONS[must_be](value, limit)
        return cls(name=name, value=value, must_be=must_be, limit=limit, unit=unit, holds=holds)


class Check(Entry):
    """A condition that is true or false, and has no measured value."""

    name: str
    holds: bool
    detail: str | None = None


class Step(Entry):
    """One step of a test that passes frames on to the next step if they fail."""

    name: str
    tested: int
    passing: int


class Difference(Entry):
    frame: int
    seconds: float
    sample: int | None = None
    bit: int | None = None
    """Of a bitstream's frame, unless its header differs."""
    context: str | None = None
    """What the stream was doing there."""


class CaseResult(Entry):
    id: str
    verdict: CaseVerdict
    reason: str | None = None
    first_difference: Difference | None = None
    first_failure: Difference | None = None
    """The first frame that is outside the corridor."""
    diagnosis: list[str] | None = None
    figures: list[Figure] | None = None
    steps: list[Step] | None = None
    checks: list[Check] | None = None
    scores: dict[str, float] | None = None
    warnings: list[str] | None = None
    vector_sha256: str | None = None
    output_sha256: str | None = None
    seconds: float | None = None
    mode: str | None = None
    """The cases of one mode do the same kind of work, such as decoding at one bit rate."""
    audio_seconds: float | None = None
    cpu_seconds: float | None = None
    peak_kib: int | None = None
    cycles: int | None = None
    stack_bytes: int | None = None
    emulation: str | None = None
    """What its cost was measured under, if not on the real processor."""
    log: str | None = None
    lab_faults: list[str] | None = None
    board: str | None = None
    ended_badly: bool | None = None
    """Of a failure: whether the program crashed, hung or left an output out."""
    twin: Literal["same", "differs"] | None = None
    """How its outputs compare with those of the reference code under the same compiler."""
    twin_reason: str | None = None
    """How they differ, or why they were not compared."""
    twin_difference: Difference | None = None


class ExtraResult(Entry):
    """A generated case. It has no verdict, and is only compared with the twin."""

    id: str
    command: str
    twin: Literal["same", "differs"] | None = None
    twin_reason: str | None = None
    twin_difference: Difference | None = None
    diagnosis: list[str] | None = None
    output_sha256: str | None = None
    log: str | None = None


class TestResult(Entry):
    __test__ = False  # pytest must not take it for a test

    name: str
    verdict: Verdict
    summary: str
    figures: list[Figure] = Field(default_factory=list)
    steps: list[Step] = Field(default_factory=list)
    checks: list[Check] | None = None
    scores: dict[str, float] | None = None
    details: list[str] | None = None
    indicative: list[str] | None = None
    """Why it cannot count towards conformance."""
    not_judged: str | None = None
    """The part of it that was left out, because it needs every case to pass."""


class ProgramRecord(Entry):
    path: str
    sha256: str
    machine: str | None = None
    compilers: list[str]


class TwinResult(Entry):
    summary: list[str]
    build: Provenance
    programs: dict[str, ProgramRecord]


class ModeCost(Entry):
    """The cost of the cases of one mode."""

    mode: str
    cases: int
    real_time_factor: float | None = None
    """Their processor time, divided by the length of their audio."""
    worst_real_time_factor: float | None = None
    worst_case: str | None = None
    worst_board: str | None = None
    mcps: float | None = None
    worst_mcps: float | None = None
    peak_kib: int | None = None
    stack_bytes: int | None = None
    emulation: str | None = None


class TargetCost(Entry):
    modes: list[ModeCost]
    """The slowest first."""
    limits: TestResult | None = None
    """It counts towards the target's verdict, but never towards conformance."""


class TargetResult(Entry):
    name: str
    verdict: Verdict
    conformant: bool
    statement: str
    identity: dict[str, str | int] | None = None
    settings: dict[str, Any]
    programs: dict[str, ProgramRecord]
    build: Provenance | None = None
    tests: list[TestResult]
    diagnosis: list[str] | None = None
    same_as_corridor_build: list[str] | None = None
    unusual: list[str] | None = None
    """Where it differs from the vectors in a way that the corridor's builds do not."""
    twin: TwinResult | None = None
    cost: TargetCost | None = None
    cases: list[CaseResult]
    extra_cases: list[ExtraResult] | None = None

    @property
    def tests_with_cost(self) -> list[TestResult]:
        """The suite's tests, and the limits on cost if the config sets any."""
        return [*self.tests, *filter(None, [self.cost.limits if self.cost else None])]


class Shard(Entry):
    """One of the `count` parts of a run. `index` counts from 1."""

    index: int = Field(ge=1)
    count: int = Field(ge=1, le=MOST_SHARDS)

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class MergedShard(Shard):
    """Where and when a part of a merged run ran."""

    state: Literal["finished", "unfinished", "missing"]
    path: str | None = None
    started: str | None = None
    seconds: float | None = None
    targets: dict[str, dict[str, str | int]] | None = None
    """The identity of each target, by the name that it had in the shard."""


class Change(Entry):
    """How a case, a test or the verdict compares with the baseline's."""

    id: str
    kind: ChangeKind
    text: str


class Baseline(Entry):
    """The comparison with an earlier run. It decides the exit code, and no verdict of the run."""

    path: str
    started: str
    verdict: Verdict
    targets: dict[str, list[Change]]


class RunRecord(Entry):
    format: Literal[1] = 1
    suite: str
    standard: str | None = None
    verdict: Verdict
    interrupted: bool
    ctrun: str
    started: str
    seconds: float
    implementation: dict[str, Any]
    selection: dict[str, list[str]]
    shard: Shard | None = None
    merged_from: list[MergedShard] | None = None
    readings: dict[str, str | bool | int | float]
    sources: dict[str, dict[str, Any]]
    """What the verdict rests on, such as the package and the corridor."""
    notes: list[str]
    targets: list[TargetResult]
    baseline: Baseline | None = None

    @property
    def exit_code(self) -> int:
        return EXIT_INTERRUPTED if self.interrupted else EXIT_CODES[(self.baseline or self).verdict]
