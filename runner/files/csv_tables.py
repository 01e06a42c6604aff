"""CSV files, as spreadsheets save and open them."""

import csv
import difflib
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.files.user_files import read_text
from ctrun.runner.text import notify
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.job import MIB

MAX_TABLE_BYTES = 16 * MIB
_FORMULA = re.compile(r"[=+\-@\t\r']")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")


@dataclass(frozen=True)
class CsvRow:
    place: str
    """The file and line, for messages."""
    cells: Mapping[str, str]
    """By column. An empty cell is left out."""

    def refuse(self, column: str, advice: str) -> SetupError:
        value = repr(self.cells[column]) if column in self.cells else "empty"
        return SetupError(f"{self.place}: {column} is {value}. {advice}")


def read_table(path: Path, required: Sequence[str], optional: Collection[str] = ()) -> list[CsvRow]:
    """Read a CSV file. Its header is the first line that names all required columns."""
    text = read_text(path, MAX_TABLE_BYTES)
    for delimiter in ",;\t":
        lines = _lines(path, text, delimiter)
        for index, (_, cells) in enumerate(lines):
            names = (re.sub(r"\s*[(\[].*", "", cell.lower()) for cell in cells)  # less any unit
            header = [re.sub(r"[\s-]+", "_", name) for name in names]
            if set(required) <= set(header):
                _check_header(path, header, [*required, *optional])
                # Or a quote that is never closed would swallow the rows after it.
                lines = _lines(path, text, delimiter, strict=True)
                rows = (line for line in lines[index + 1 :] if line[1] != cells)
                return [_row(f"{path}, line {number}", header, row) for number, row in rows]
    raise SetupError(f"{path}: no line names the columns {', '.join(required)}.")


def number_in(cell: str, unit: str = "") -> float | None:
    """Parse a number. It may have a decimal comma, a Unicode minus sign, and the unit."""
    bare = re.sub(rf"\s*({unit})$", "", cell.replace("\N{MINUS SIGN}", "-"), flags=re.IGNORECASE)
    return float(bare.replace(",", ".")) if _NUMBER.fullmatch(bare) else None


def table_bytes(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    """Write CSV. A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if _FORMULA.match(cell) and number_in(cell) is None else cell for cell in row]
        for row in (header, *rows)
    )
    return text.getvalue().encode("utf-8-sig")


def _lines(
    path: Path, text: str, delimiter: str, strict: bool = False
) -> list[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    try:
        lines = [(reader.line_num, [c.strip().removeprefix("'") for c in row]) for row in reader]
    except csv.Error as error:
        raise SetupError(f"{path}, line {reader.line_num}: {error}.") from None
    return [(number, cells) for number, cells in lines if any(cells)]


def _check_header(path: Path, header: Sequence[str], known: Sequence[str]) -> None:
    for column in filter(None, header):
        if column not in known:
            if difflib.get_close_matches(column, [each for each in known if each not in header]):
                raise SetupError(f"{path}: unknown column {column}. {nearest(column, known)}")
            notify(f"{path}: the column {column} is not used.")
        if header.count(column) > 1:
            raise SetupError(f"{path}: two columns are named {column}.")


def _row(place: str, header: Sequence[str], cells: Sequence[str]) -> CsvRow:
    named = dict(zip(header, cells, strict=False))
    for index, cell in enumerate(cells):
        if cell and not "".join(header[index : index + 1]):
            raise SetupError(f"{place}: {cell!r} stands in a column with no name.")
    return CsvRow(place, {column: cell for column, cell in named.items() if cell})
