"""Reading JSON files. The misspellings in MPAI's own examples are accepted with a warning."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from ctrun.runner.suites.cae.formats.checklist import CheckFailed, Checklist, require
from ctrun.runner.suites.cae.formats.files import content_of
from ctrun.targets.job import MIB

MAX_JSON_BYTES = 16 * MIB
MAX_JSON_DEPTH = 32
T = TypeVar("T")


def read_json(path: Path) -> Any:
    try:
        text = content_of(path, MAX_JSON_BYTES).decode("utf-8-sig")
        value = json.loads(
            text, object_pairs_hook=_with_unique_keys, parse_constant=_refuse_constant
        )
    except RecursionError:
        raise CheckFailed(path, f"it is nested more than {MAX_JSON_DEPTH} deep") from None
    except ValueError as error:
        raise CheckFailed(path, f"not valid JSON: {error}") from None
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = (each for each in level if isinstance(each, list | dict))
        level = [v for each in containers for v in (each.values() if type(each) is dict else each)]
    require(not level, f"it is nested more than {MAX_JSON_DEPTH} deep", path)
    return value


def read_document(schema: TypeAdapter[T], path: Path, checklist: Checklist) -> T:
    try:
        return schema.validate_python(read_json(path), context=partial(checklist.tolerate, path))
    except ValidationError as invalid:
        first = invalid.errors(include_input=False, include_url=False)[0]
        place = ".".join(map(str, first["loc"])) or "the document"
        raise CheckFailed(path, f"{place}: {first['msg'].removeprefix('Value error, ')}") from None


class Document(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)
    misspellings: ClassVar[dict[str, str]] = {}
    """The correct name for each misspelt field."""

    @model_validator(mode="before")
    @classmethod
    def _correct_names(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        assert info.context
        tolerate, corrected = info.context, {}
        for key, value in given.items():
            name = cls.misspellings.get(key, key)
            if name not in cls.model_fields:
                tolerate(f"the unknown field {key[:60]}")
            elif value is None:
                tolerate(f"null for {name}")
            elif name == key or name not in given:
                corrected[name] = value
            if name != key:
                tolerate(f"{key} for {name}")
        return corrected


def _milliseconds(label: Any, info: ValidationInfo) -> int:
    form = r"([0-9]{2}):([0-5][0-9]):([0-5][0-9])(?:([.:])([0-9]{3}))?"
    if not (parts := isinstance(label, str) and re.fullmatch(form, label)):
        raise ValueError("a Time Label looks like 00:01:02.345")
    if parts[4] != ".":
        assert info.context
        info.context(f"a Time Label with {'a colon before the' if parts[4] else 'no'} milliseconds")
    return 1000 * (3600 * int(parts[1]) + 60 * int(parts[2]) + int(parts[3])) + int(parts[5] or 0)


def _uuid(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text.lower()):
        raise ValueError("not a UUID")
    return text.lower()


def _as_integer(number: Any) -> Any:
    """Turn 48000.0 into 48000, because JSON Schema counts it as an integer."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("an object has one key twice")
    return members


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not a number")


def time_label(milliseconds: int) -> str:
    seconds, rest = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{rest:03}"


Milliseconds = Annotated[int, BeforeValidator(_milliseconds)]
Uuid = Annotated[str, AfterValidator(_uuid)]
Integer = Annotated[int, BeforeValidator(_as_integer), Field(ge=-(2**53), le=2**53)]
Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Many = Annotated[list[T], FailFast()]
