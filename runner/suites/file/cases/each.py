"""`each`: the values that turn one `[[cases]]` into many cases, and the texts that use them."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

from ctrun.runner.suites.file.cases.tables import MAX_TEXT
from ctrun.targets.errors import nearest

MAX_CASES = 20_000
_MAX_VALUES = 32
_MAX_VALUE_LENGTH = 255
_NAME = re.compile(r"[A-Za-z_][\w-]{0,39}")
_PLACE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")

Value: TypeAlias = str | int | float
Values: TypeAlias = Mapping[str, Value]


class BadKey(ValueError):
    """A case's key is wrong. The reader adds the file and the case to the message."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")


def combinations(
    each: Mapping[str, Any], stems: Callable[[str, str], Sequence[str]], room: int
) -> Iterator[Values]:
    """Every combination of the values. `stems` takes a key and a glob."""
    if len({name.lower() for name in each}) < len(each):
        raise BadKey("each", "two names differ only in letter case.")
    axes = [_choices(name, given, stems) for name, given in each.items()]
    if sum(len(axis[0]) for axis in axes) > _MAX_VALUES:
        raise BadKey("each", f"a case may have at most {_MAX_VALUES} values.")
    if math.prod(map(len, axes)) > room:
        raise BadKey("each", f"a suite may have at most {MAX_CASES:,} cases.")
    return ({k: v for choice in chosen for k, v in choice.items()} for chosen in product(*axes))


def filled(key: str, text: str, values: Values) -> str:
    """Put the values into a text. A value is never read as a text with values again."""

    def value_of(place: re.Match[str]) -> str:
        if place[0] in ("{{", "}}"):
            return place[0][0]
        if place[1] is None:
            raise BadKey(key, f"{text} has a lone {place[0]}. Write it twice to keep it.")
        return str(_value(key, place[1], values))

    result = _PLACE.sub(value_of, text[: MAX_TEXT + 1]) if "{" in text or "}" in text else text
    if max(len(text), len(result)) > MAX_TEXT:
        raise BadKey(key, f"it may have at most {MAX_TEXT:,} characters.")
    return result


def filled_table(key: str, table: Mapping[str, Any], values: Values) -> dict[str, Any]:
    """Fill a table's texts. A text that is only `{NAME}` becomes that value, such as a number."""

    def one(name: str, text: str) -> Value:
        whole = re.fullmatch(r"\{([^{}]+)\}", text)
        return _value(name, whole[1], values) if whole else filled(name, text, values)

    return {k: one(f"{key}.{k}", v) if isinstance(v, str) else v for k, v in table.items()}


def _value(key: str, name: str, values: Values) -> Value:
    if (value := values.get(name.lower())) is None:
        advice = nearest(name, values) if values else "To keep a brace, write it twice."
        raise BadKey(key, f"each gives no value for {{{name}}}. {advice}")
    return value


def _choices(name: str, given: Any, stems: Callable[[str, str], Sequence[str]]) -> list[Values]:
    key = f"each.{name}"
    items = stems(key, given) if isinstance(given, str) else given
    if not isinstance(items, list):
        raise BadKey(key, 'it should be a list, or a glob such as "*.bit".')
    if not items:
        raise BadKey(key, "the list is empty, so it makes no case.")
    if len(items) > MAX_CASES:
        raise BadKey(key, f"a suite may have at most {MAX_CASES:,} cases.")
    choices: list[Values] = []
    for item in items:
        named = item.items() if isinstance(item, dict) else [(None, item)]
        choices.append({_checked_name(name, part): _checked(key, v) for part, v in named})
        if choices[-1].keys() != choices[0].keys() or len(choices[-1]) < len(named):
            raise BadKey(key, "its tables should all have the same keys, each once.")
    return choices


def _checked_name(name: str, part: str | None) -> str:
    parts = [name] if part is None else [name, part]
    if not all(map(_NAME.fullmatch, parts)):
        raise BadKey(f"each.{'.'.join(parts)}", "a name has only letters, digits, _ and -.")
    return ".".join(parts).lower()


def _checked(key: str, value: Any) -> Value:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise BadKey(key, "a value should be a number or a text in quotes.")
    if len(str(value)) > _MAX_VALUE_LENGTH:
        raise BadKey(key, f"a value may have at most {_MAX_VALUE_LENGTH} characters.")
    return value
