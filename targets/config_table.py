"""The base class and the field types of the tables in a config or manifest."""

import re
import shlex
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)


def from_config_folder(path: Path, info: ValidationInfo) -> Path:
    try:
        return Path((info.context or {}).get("folder", ""), path.expanduser()).absolute()
    except RuntimeError as unknown_user:
        raise ValueError(str(unknown_user)) from None


HostPath = Annotated[Path, Field(strict=False), AfterValidator(from_config_folder)]
Seconds = Annotated[float, Field(gt=0, le=1e7)]
Wait = Annotated[float, Field(ge=0, le=1e7)]
ShellCommand = Annotated[str, Field(min_length=1, max_length=2**16)]
Words = Annotated[
    list[str],
    BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value),
]
Mebibytes = Annotated[int, Field(ge=16, le=2**24)]
ImageName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.:/@-]*$")]
any_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

# A build and a hook use these names for their own files and variables.
_RESERVED = ("calls", "commands", "firmware", "log", "target", "tickets", "tree", "version")


def _by_program(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    lowered = {name.lower(): value for name, value in table.items()}
    if len(lowered) < len(table):
        raise ValueError("two names differ only in letter case")
    for name in lowered:
        if name in _RESERVED:
            raise ValueError(f"ctrun uses the name {name} itself. Choose another one")
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
            raise ValueError(f"{name!r} is not a name of up to 40 letters, digits, _ and -")
    return lowered


by_program = BeforeValidator(_by_program)
"""For a table whose keys are the names of a suite file's programs."""


PROGRAM, ARGS = "{program}", "{args}"
JOINED_ARGS = "'{args}'"
"""The word that stands for all arguments as one word."""
PLACEHOLDER = re.compile(r"(?<!\$)\{(?:program|args)\}")  # ${args} is a shell's variable


def placeholders_in(words: Sequence[str]) -> list[str]:
    return [found for word in words for found in PLACEHOLDER.findall(word)]


def _split_launcher(text: str) -> Iterator[str]:
    """Split as `shlex.split` does, but keep the difference between {args} and '{args}'."""
    lexer = shlex.shlex(stream := StringIO(text), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    start = 0
    for word in lexer:
        is_quoted = text[start : stream.tell()].strip() != word
        yield JOINED_ARGS if word == ARGS and is_quoted else word
        start = stream.tell()


def _simplest_launcher(words: list[str]) -> list[str]:
    """Drop placeholders that stand where they would go anyway, so `wine {program}` is `wine`."""
    for end in ([PROGRAM, ARGS], [PROGRAM]):
        if words[-len(end) :] == end == placeholders_in(words):
            return words[: -len(end)]
    if placeholders_in(words[:1]):
        raise ValueError(f"it must start with a command, such as env, and not with {words[0]}")
    return words


LauncherWords = Annotated[
    list[str],
    BeforeValidator(lambda value: [*_split_launcher(value)] if isinstance(value, str) else value),
    AfterValidator(_simplest_launcher),
]


class Table(BaseModel):
    """A table of the config. It refuses unknown keys, and values of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        if "\\x00" in repr(table).replace("\\\\", ""):
            raise ValueError("no path or command can hold a NUL character")
        lowered = {key.lower(): value for key, value in table.items()}
        if len(lowered) < len(table):
            raise ValueError("two keys differ only in letter case")
        return lowered
