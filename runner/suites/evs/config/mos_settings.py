"""The `[evs.mos]` table of the config."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ctrun.targets.config_table import HostPath, Seconds, Table, Words

PLACEHOLDERS = ("{reference}", "{degraded}")
_one_or_more = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class ScorerSettings(Table):
    command: Words = Field(default_factory=list)
    pattern: Annotated[str, Field(max_length=1000)] | None = None
    p863_version: Annotated[int, Field(ge=1)] | None = None
    licences: Annotated[int, Field(ge=1)] | None = None
    timeout: Seconds = 300

    @field_validator("pattern")
    @classmethod
    def _one_group(cls, pattern: str) -> str:
        try:
            if re.compile(pattern).groups != 1:
                raise ValueError("it needs one group in parentheses, around the score")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _command_is_complete(self) -> Self:
        if bool(self.command) != bool(self.pattern):
            raise ValueError("command and pattern go together: set both, or neither")
        if self.command and not all(name in " ".join(self.command) for name in PLACEHOLDERS):
            raise ValueError(f"command needs both {' and '.join(PLACEHOLDERS)}")
        if self.p863_version and not self.command:
            raise ValueError("p863_version needs a command, since ViSQOL is not P.863")
        return self


class MosSettings(Table):
    fixed_encoder: HostPath
    fixed_decoder: HostPath
    conditions: HostPath | None = None
    official: bool = False
    prepared: bool = False
    """Whether the conditions' folders hold the items of B.3.2, prepared by 3GPP's scripts."""
    sources: Annotated[list[HostPath], _one_or_more] = Field(default_factory=list)
    speech: HostPath | None = None
    music: HostPath | None = None
    noise: dict[str, HostPath] = Field(default_factory=dict)
    cache: HostPath | None = None
    scorer: ScorerSettings = Field(default_factory=ScorerSettings)

    @model_validator(mode="after")
    def _own_list_is_not_official(self) -> Self:
        if self.official and self.conditions is None:
            raise ValueError("official needs conditions: ctrun's own list is not 3GPP's")
        return self
