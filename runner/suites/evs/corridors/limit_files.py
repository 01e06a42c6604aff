"""Reading a file that has one number for each frame, as text or as binary floats."""

import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.tables import number_in

BINARY_TYPES = {"f32": "<f4", "f64": "<f8"}
TYPES = ("text", *BINARY_TYPES)
_MOST_TITLE_LINES = 100
# Not the # of Visual Studio's 1.#INF, nor that of a spreadsheet's #DIV/0! and #N/A.
_COMMENT = re.compile(r"(?<![\d.])(#(?!N/A|[A-Z/0]+[!?])|%|//).*")
_DAMAGED_VALUE = re.compile(r"#.*|n/?a|null|none|-+|(\S+ )?-?\d+[.,]\d+", re.IGNORECASE)
_UNIT = re.compile(r"(?<=[\d\s])(db|sones?)\b", re.IGNORECASE)
_DECORATION = re.compile(r"""[\[\]{}"']""")
_SEPARATOR = re.compile(r" *[;|\t] *|[\s:=]+")
_DECIMAL_COMMA = re.compile(r"[^,.]*,\d+([ed][-+]?\d+)?", re.IGNORECASE)
_NOT_FINITE = re.compile(r"([-+]?)(?:(inf(?:inity)?|1\.#inf\d*)|nan\w*|1\.#\w+)", re.IGNORECASE)
_EXPONENT = re.compile(r"(?<=[\d.])[ed]([-+]?)0*(\d{1,2})$", re.IGNORECASE)


class Unreadable(Exception):
    """The text follows the file's name."""


class _Line(NamedTuple):
    number: int
    cells: list[str]
    values: list[float | None]


def binary_values(content: bytes, file_type: str) -> PerFrame:
    dtype = np.dtype(BINARY_TYPES[file_type])
    if re.fullmatch(rb"[\t\n\r -~]+", content.removeprefix(b"\xef\xbb\xbf")):
        raise Unreadable("it is text.\nPass --import-type text.")
    if len(content) % dtype.itemsize:
        raise Unreadable(
            f"its {len(content):,} bytes are not a whole number of {file_type} values.\n"
            "Check --import-type. The file must have no header."
        )
    with np.errstate(invalid="ignore"):  # a wrong type makes NaNs, which are refused later
        return np.frombuffer(content, dtype).astype(np.float64)


def text_values(content: bytes, column: str | None) -> PerFrame:
    """Titles may stand above the numbers. `column` is a number from 1, or a title."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable(
            "it is not UTF-8 text.\nFor binary floats, pass --import-type f32 or f64. "
            "Otherwise save it as UTF-8."
        )
    lines = _lines(text, column)
    index = int(column) - 1 if column and column.isdecimal() else None
    if column and index is None:
        index, data = _below_the_title(column, text, lines)
    else:
        data = list(dropwhile(lambda line: not _has_data(line, index), lines))
    if not data:
        place = f"in column {column}" if column else "without text beside them"
        raise Unreadable(f"it has no numbers {place}.\nCheck the file, and --import-column.")
    if index is None and len(data) == 1:  # all values on one line
        return np.array([_value(data[0], n) for n in range(len(data[0].cells))])
    if index is None and len(data[-1].cells) > 1 and len(data[0].cells) > 1:
        raise Unreadable(
            f"line {data[0].number} has {len(data[0].cells)} columns: {_shown(data[0].cells)}.\n"
            "Pass --import-column with the number or the title of the one that holds the limits."
        )
    values = [_value(line, index or 0) for line in data]
    for before, line in pairwise(data):
        if _count_of_numbers(line) != _count_of_numbers(before):
            raise Unreadable(
                f"line {line.number} has another number of columns than line {before.number}."
            )
    return np.array(values)


def _lines(text: str, column: str | None) -> list[_Line]:
    """Those that hold anything, cut into cells. An empty cell counts if a column is chosen."""
    bare = (_DECORATION.sub(" ", _COMMENT.sub("", line)) for line in text.splitlines())
    tight = (re.sub(r" +(?=,)", "", _UNIT.sub("", line)).strip(" ") for line in bare)
    rows = [_SEPARATOR.split(line) for line in tight]
    if not _has_decimal_commas([[word for word in row if word] for row in rows], column):
        rows = [
            [cell for word in row for cell in word.removesuffix(",").split(",")] for row in rows
        ]
    rows = [[cell for cell in row if cell or column] for row in rows]
    return [_Line(n, row, [*map(_number, row)]) for n, row in enumerate(rows, 1) if any(row)]


def _has_decimal_commas(lines: Sequence[Sequence[str]], column: str | None) -> bool:
    """Whether `12,5` is one number in this file, and not two."""
    numeric = [line for line in lines if line and not re.search(r"[a-cf-z]", line[0].lower())]
    words = [word for line in numeric for word in line]
    with_comma = [word for word in words if "," in word]
    if not with_comma or any("." in word for word in words):
        return False
    if not all(map(_DECIMAL_COMMA.fullmatch, with_comma)):
        return False
    if len(words) > len(numeric) or len(with_comma) < len(words):
        return True  # something else separates the columns, or some values are whole numbers
    if column == "1":
        raise Unreadable(
            f"{with_comma[0]} could be one number or two columns.\n"
            "If it is one number, leave --import-column out."
        )
    firsts = [_number(word.partition(",")[0]) for word in words]
    counts_frames = len(firsts) > 2 and firsts in ([*range(n, len(firsts) + n)] for n in (0, 1))
    return column is None and not counts_frames


def _below_the_title(column: str, text: str, lines: Sequence[_Line]) -> tuple[int, list[_Line]]:
    """The column's index, and the lines below its title, which may be written as a comment."""
    for number, line in enumerate(text.splitlines()[:_MOST_TITLE_LINES], 1):
        bare = re.sub(r"\(.*?\)|\[.*?\]|\"", "", line.casefold()).strip("#%/ ")
        below = [each for each in lines if each.number > number]
        titles = [title.strip() for title in re.split(r"[;\t,|]", bare)]
        if len(titles) == 1 and below and len(bare.split()) == len(below[0].cells):
            titles = bare.split()
        if titles.count(column.casefold()) == 1:
            return titles.index(column.casefold()), below
    raise Unreadable(f"no column has the title {column}.\nPass --import-column with its number.")


def _has_data(line: _Line, index: int | None) -> bool:
    """False for a title. A damaged first value is no title: skipping it would shift the others."""
    numbers = [bool(re.match(r"\(?[-+]?\.?\d|$", cell)) for cell in line.cells]
    if all(numbers) or (numbers[0] and len(numbers) > 1 and line.values[0] in (0, 1)):
        return True
    if index is None:
        return None not in line.values or bool(_DAMAGED_VALUE.fullmatch(" ".join(line.cells)))
    return index < len(line.values) and line.values[index] is not None


def _value(line: _Line, index: int) -> float:
    value = line.values[index] if index < len(line.values) else None
    if value is None:
        place = f"column {index + 1} of " * (len(line.cells) > 1 or index > 0)
        raise Unreadable(f"{place}line {line.number} is not a number: {_shown(line.cells)}.")
    return value


def _number(cell: str) -> float | None:
    if special := _NOT_FINITE.fullmatch(cell):
        return float(f"{special[1]}inf" if special[2] else "nan")
    return number_in(_EXPONENT.sub(r"e\1\2", cell))


def _count_of_numbers(line: _Line) -> int:
    return len(line.values) - line.values.count(None)


def _shown(cells: Sequence[str]) -> str:
    return " ".join(cells)[:80]
