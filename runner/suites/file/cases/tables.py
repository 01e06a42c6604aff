"""The tables of a suite file, as they are written."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ctrun.runner.config.implementation import Implementation, path_in_source
from ctrun.runner.config.toml_tables import read_toml, validate
from ctrun.targets.config_table import HostPath, ShellCommand, Table, Words, any_case, by_program
from ctrun.targets.job import MIB

MAX_SUITE_BYTES = 4 * MIB
MAX_CHANNELS = 64
MAX_RATE = 768_000
MAX_TEXT = 4096
_MAX_FILES = 64

SampleType: TypeAlias = Literal["int16", "int24", "int32", "float32"]
Format: TypeAlias = Literal["audio", "codes", "g192", "words16", "words32", "binary"]
_Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]


class Audio(Table):
    """A WAV file's header gives what is left out here. Raw audio is 16-bit mono by default."""

    rate: Annotated[int, Field(ge=1000, le=MAX_RATE)] | None = None
    frame_ms: Annotated[float, Field(gt=0, le=10_000)] = 20
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] | None = None
    sample_type: Annotated[SampleType, any_case] | None = None
    lookahead_frames: Annotated[int, Field(ge=0, le=1000)] | None = None


class Tolerance(Table):
    rms_bits: Annotated[int, Field(ge=2, le=32)] | None = None
    max_abs: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    mld: Annotated[float, Field(ge=0, le=100)] | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("it has no limit. Set rms_bits, max_abs or mld, or leave it out")
        if (self.max_abs or 0) >= 1:
            raise ValueError("max_abs is a share of full scale, below 1. One 16-bit step is 3.1e-5")
        return self

    def __str__(self) -> str:
        return ", ".join(f"{key} = {limit:g}" for key, limit in self if limit is not None)


class Listed(Table):
    """An expected output whose hash stands in a list among the vectors."""

    list: _Text
    name: _Text


def _as_pairs(inputs: Any) -> Any:
    """Turn each way to write the inputs into pairs of a name, which may be empty, and a path."""
    if isinstance(inputs, dict):
        return list(inputs.items())
    paths = inputs if isinstance(inputs, list) else [inputs]
    if not all(isinstance(path, str) for path in paths):
        raise ValueError("it should be a list of paths in quotes")
    return [("", path) for path in paths]


def _some_cases(cases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not cases:
        raise ValueError("there is none")
    return cases


class CaseTable(Table):
    """One `[[cases]]`. Its texts may hold `{NAME}` for a value of `each`."""

    each: dict[str, Any] = Field(default_factory=dict)
    id: _Text
    mode: _Text | None = None
    command: Annotated[Words, Field(min_length=1, max_length=256)]
    inputs: Annotated[
        list[tuple[str, _Text]], BeforeValidator(_as_pairs), Field(max_length=_MAX_FILES)
    ] = Field(default_factory=list)
    expect: Annotated[dict[str, Any], Field(max_length=_MAX_FILES)] = Field(default_factory=dict)
    formats: dict[str, Annotated[Format, any_case]] = Field(default_factory=dict)
    audio: dict[str, Any] | None = None
    tolerance: dict[str, Any] | None = None


_Program = Annotated[_Text | None, BeforeValidator(lambda path: None if path is False else path)]


class SuiteFile(Table):
    name: Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,200}$")]
    note: _Text | None = None
    vectors: HostPath
    links_into: list[HostPath] = Field(default_factory=list)
    programs: Annotated[dict[str, _Program], by_program]
    implementation: Implementation | None = None
    reference_source: HostPath | None = None
    reference_build: ShellCommand | None = None
    reference_programs: Annotated[
        dict[str, Annotated[str, AfterValidator(path_in_source)]], by_program
    ] = Field(default_factory=dict)
    cases: Annotated[list[dict[str, Any]], AfterValidator(_some_cases)]

    @model_validator(mode="after")
    def _programs_have_one_place(self) -> Self:
        if self.implementation and (self.implementation.encoder or self.implementation.decoder):
            raise ValueError("implementation: a suite file names its programs in [programs]")
        for name in self.reference_programs.keys() - self.programs.keys():
            raise ValueError(f"reference_programs.{name}: [programs] has no such name")
        return self


def read_suite_file(path: Path) -> SuiteFile:
    return validate(path, SuiteFile, read_toml(path, MAX_SUITE_BYTES))
