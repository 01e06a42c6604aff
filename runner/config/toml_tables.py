"""Reading a TOML file into checked tables, with errors that name the key."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ctrun.runner.files.user_files import read_text
from ctrun.targets.config_table import Table
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.job import MIB

T = TypeVar("T", bound=Table)


def read_toml(path: Path, limit: int = MIB) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, limit))
    except RecursionError:
        raise SetupError(f"{path}: its values are nested too deeply.") from None
    except ValueError as error:
        raise SetupError(f"{path}: not valid TOML: {error}.") from None


def validate(path: Path, model: type[T], table: dict[str, Any], *place: str) -> T:
    """Check a table against its model. `place` is the table's name, for messages."""
    try:
        return model.model_validate(table, context={"folder": path.parent})
    except ValidationError as invalid:
        problems = (_explain(model, error, place) for error in invalid.errors())
        raise SetupError("\n".join(f"{path}: {text}" for text in problems)) from None


def _table_at(annotation: Any, path: Sequence[str | int]) -> Any:
    if not isinstance(annotation, type):  # an optional table, or a list or table of tables
        inner = next(arg for arg in get_args(annotation) if arg is not str)
        return _table_at(inner, path[1:] if get_origin(annotation) in (list, dict) else path)
    if not path:
        return annotation
    assert issubclass(annotation, Table)
    return _table_at(annotation.model_fields[str(path[0])].annotation, path[1:])


def _explain(model: type[Table], error: ErrorDetails, place: tuple[str, ...]) -> str:
    key = ".".join(map(str, (*place, *error["loc"])))
    match error["type"]:
        case "extra_forbidden":
            *path, unknown = error["loc"]
            return (
                f"unknown key {key}. {nearest(str(unknown), _table_at(model, path).model_fields)}"
            )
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
