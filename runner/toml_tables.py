"""Reading a TOML file into checked tables, with errors that name the key."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ctrun.runner.text import nearest, read_text
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB
from ctrun.targets.settings import Table

MAX_TOML_BYTES = MIB
T = TypeVar("T", bound=Table)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_TOML_BYTES))
    except RecursionError:
        raise SetupError(f"{path}: its values are nested too deeply.") from None
    except ValueError as error:
        raise SetupError(f"{path}: not valid TOML: {error}.") from None


def validate(path: Path, model: type[T], table: dict[str, Any], *place: str) -> T:
    """`place` is where the table stands in the file."""
    try:
        return model.model_validate(table, context={"folder": path.parent})
    except ValidationError as invalid:
        problems = (_explain(model, error, place) for error in invalid.errors())
        raise SetupError("\n".join(f"{path}: {text}" for text in problems)) from None


def _explain(model: type[Table], error: ErrorDetails, place: tuple[str, ...]) -> str:
    key = ".".join(map(str, (*place, *error["loc"])))
    match error["type"]:
        case "extra_forbidden":
            *tables, unknown = map(str, error["loc"])
            for table in tables:
                annotation: Any = model.model_fields[table].annotation
                model = (get_args(annotation) or [annotation])[0]
            return f"unknown key {key}. {nearest(unknown, model.model_fields)}"
        case "missing":
            return f"{key} is missing."
        case "path_type":
            return f"{key} should be a path in quotes."
        case "string_pattern_mismatch":
            return f"{key} cannot be {error['input']!r}."
        case "literal_error":
            return f"{key} is {error['input']!r}. {error['msg']}."
        case "model_type" | "dict_type":
            return f"{key} should be a table."
    return f"{key}: {error['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
