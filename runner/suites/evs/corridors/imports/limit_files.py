"""Reading a file that has one number for each frame, as text or as binary floats."""

import csv
import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.files.csv_tables import number_in

BINARY_TYPES = {"f32": "<f4", "f64": "<f8"}
TYPES = ("text", *BINARY_TYPES)
_MAX_TITLE_LINES = 100
# A comment. The # in Visual Studio's 1.#INF, or in #DIV/0! and #N/A, does not start one.
_COMMENT = re.compile(r"(?<![\d.])(#(?!N/A|[A-Z/0]+[!?])|%|//).*")
_UNIT_OR_BRACKET = re.compile(r"(?<=[\d\s])(db|sones?)\b|[\[\]{}]", re.IGNORECASE)
_STARTS_AS_A_NUMBER = re.compile(r"""[\s"'(]*[-+\N{MINUS SIGN}]?\.?\d""")
_ONE_NUMBER = re.compile(r"[^\s,.]+(,\d+([ed][-+]?\d+)?)?", re.IGNORECASE)
_DAMAGED_VALUE = re.compile(r"#.*|n/?a|null|none|-|[*?]+|(\S+ )?-?\d+[.,]\d+", re.IGNORECASE)
_NOT_FINITE = re.compile(r"([-+]?)(?:(inf(?:inity)?|∞|1\.#inf\d*)|nan\w*|1\.#\w+)", re.IGNORECASE)
_EXPONENT = re.compile(r"(?<=[\d.])[ed]([-+]?)0*(\d{1,2})$", re.IGNORECASE)


class BadLimits(Exception):
    """A problem with a file of limits. The caller puts the file's name before the message."""


class _Line(NamedTuple):
    number: int
    cells: list[str]
    values: list[float | None]


def binary_values(content: bytes, file_type: str) -> PerFrame:
    dtype = np.dtype(BINARY_TYPES[file_type])
    if re.fullmatch(rb"[\t\n\r -~]+", content.removeprefix(b"\xef\xbb\xbf")):
        raise BadLimits("it is text.\nPass --import-type text.")
    if len(content) % dtype.itemsize:
        raise BadLimits(
            f"its {len(content):,} bytes are not a whole number of {file_type} values.\n"
            "Check --import-type. The file must have no header."
        )
    with np.errstate(invalid="ignore"):  # a wrong type makes NaNs, which are refused later
        return np.frombuffer(content, dtype).astype(np.float64)


def text_values(content: bytes, column: str | None) -> PerFrame:
    """Read the numbers below any titles. `column` is a title, or a number that counts from 1."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BadLimits(
            "it is not UTF-8 text.\nFor binary floats, pass --import-type f32 or f64. "
            "Otherwise save it as UTF-8."
        )
    bare = [_UNIT_OR_BRACKET.sub("", _COMMENT.sub("", line)) for line in text.splitlines()]
    delimiter = _delimiter(bare, column)
    # An empty cell counts only where a column is chosen.
    rows = ([cell for cell in _cells(line, delimiter) if cell or column] for line in bare)
    lines = [_Line(n, row, [*map(_number, row)]) for n, row in enumerate(rows, 1) if any(row)]
    index = int(column) - 1 if column and column.isdecimal() else None
    if column and index is None:
        index, title_line = _find_title(column, text, lines, delimiter)
        data = [line for line in lines if line.number > title_line]
    else:
        data = list(dropwhile(lambda line: not _has_data(line, index), lines))
    if not data:
        place = f"in column {column}" if column else "without text beside them"
        raise BadLimits(f"it has no numbers {place}.\nCheck the file, and --import-column.")
    if index is None and len(data) == 1:  # all values on one line
        return np.array([_value(data[0], n) for n in range(len(data[0].cells))])
    if index is None and len(data[-1].cells) > 1 and len(data[0].cells) > 1:
        raise BadLimits(
            f"line {data[0].number} has {len(data[0].cells)} columns: {_shown(data[0].cells)}.\n"
            "Pass --import-column with the number or the title of the one that holds the limits."
        )
    values = [_value(line, index or 0) for line in data]
    for before, line in pairwise(data):
        if _count_of_numbers(line) != _count_of_numbers(before):
            raise BadLimits(
                f"line {line.number} has a different number of columns than line {before.number}."
            )
    return np.array(values)


def _delimiter(lines: Sequence[str], column: str | None) -> str:
    """Find the character that separates the cells. A space means any white space."""
    lines = [line.strip().rstrip(",;") for line in lines if line.strip()]
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    if sign := next((sign for sign in ";\t|" if sign in last), None):
        return sign
    numeric = [line for line in lines if _STARTS_AS_A_NUMBER.match(line)]
    if '"' in last or not numeric:
        return "," if "," in last else " "
    if re.search(r"\d +[-+.]*\d", last) or not any("," in line for line in numeric):
        return " "
    if not all(map(_ONE_NUMBER.fullmatch, numeric)):
        return ","
    # Each line is like 12,5, which may be one number or two.
    if not all("," in line for line in numeric):
        return " "
    firsts = [_number(line.partition(",")[0]) for line in numeric]
    counts_frames = len(firsts) > 2 and firsts in ([*range(n, len(firsts) + n)] for n in (0, 1))
    titles = lines[: lines.index(numeric[0])][-1:]
    if counts_frames or any(re.fullmatch(r"[^,]*\S,\S[^,]*", title) for title in titles):
        return ","
    if column:
        raise BadLimits(
            f"{numeric[0][:40]} could be one number or two columns.\n"
            "If it is one number, leave --import-column out. Otherwise add a line of titles."
        )
    return " "


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [cell.strip("\"',;") for cell in re.split(r"[\s:=]+", line) if cell]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise BadLimits(f"it has a line that cannot be read: {error}.") from None
    return [cell.strip().strip("';") for cell in cells]


def _find_title(column: str, text: str, lines: Sequence[_Line], delimiter: str) -> tuple[int, int]:
    """Return the column's index and the line number of its title, which may be in a comment."""
    for number, line in enumerate(text.splitlines()[:_MAX_TITLE_LINES], 1):
        without_units = re.sub(r"\(.*?\)|\[.*?\]", "", line.casefold())
        titles = _cells(without_units.lstrip("#%/ "), delimiter)
        if titles.count(column.casefold()) == 1:
            below = next((line.cells for line in lines if line.number > number), titles)
            # Between spaces, a title of two words would count as two columns.
            if delimiter != " " or len(titles) == len(below):
                return titles.index(column.casefold()), number
    raise BadLimits(f"no column has the title {column}.\nPass --import-column with its number.")


def _has_data(line: _Line, index: int | None) -> bool:
    """Tell data from a title. A damaged value is data, since skipping it would shift the rest."""
    numbers = [not cell or bool(_STARTS_AS_A_NUMBER.match(cell)) for cell in line.cells]
    if all(numbers) or (numbers[0] and len(numbers) > 1 and line.values[0] in (0, 1)):
        return True
    if index is None:
        return None not in line.values or bool(_DAMAGED_VALUE.fullmatch(" ".join(line.cells)))
    return index < len(line.values) and line.values[index] is not None


def _value(line: _Line, index: int) -> float:
    value = line.values[index] if index < len(line.values) else None
    if value is None:
        place = f"column {index + 1} of " * (len(line.cells) > 1 or index > 0)
        raise BadLimits(f"{place}line {line.number} is not a number: {_shown(line.cells)}.")
    return value


def _number(cell: str) -> float | None:
    if special := _NOT_FINITE.fullmatch(cell):
        return float(f"{special[1]}inf" if special[2] else "nan")
    return number_in(_EXPONENT.sub(r"e\1\2", cell))


def _count_of_numbers(line: _Line) -> int:
    return len(line.values) - line.values.count(None)


def _shown(cells: Sequence[str]) -> str:
    return " ".join(cells)[:80]
