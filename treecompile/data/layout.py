"""How a text file is laid out, judged from its first lines."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from treecompile.data.numbers import BLANKS, mark_votes, parse_number
from treecompile.errors import TreecompileError

DELIMITERS = "\t;|,"  # a comma is last, since it is common inside the cells of other files
MOST_COLUMNS = 10_000
_SAMPLE_ROWS = 200
_RULING = re.compile(r"[-=_–—+: ]*|[(\[]\D*[^\W\d].*[)\]]|[(\[][%$€£][)\]]")

Record = tuple[int, list[str]]  # the lines before it, and its cells


@dataclass(frozen=True)
class Layout:
    delimiter: str
    titles: int  # lines above the table
    first_row: int  # lines above the first row of data
    header: list[str] | None
    marks: list[str | None]  # each column's decimal mark, if its own numbers show one
    rule_line: int = 0  # the number of a line of dashes or units under the header
    has_spaced_quotes: bool = False  # as in `a, "b"`


def sniff(head: str, delimiters: str) -> Layout:
    if re.search(r"(?im)^@relation\b", head):
        raise TreecompileError("it is in Weka's ARFF format. Save it as CSV")
    if "\0" in head:
        raise TreecompileError("it is not text. Save it as CSV, Parquet or a workbook")
    readings = {delimiter: _records(head, delimiter) for delimiter in delimiters}
    if not readings[","]:
        raise TreecompileError("it is empty")
    delimiter = max(readings, key=lambda each: _regularity(readings[each]))
    if not _regularity(readings[delimiter]):
        delimiter = ","
    records = readings[delimiter]
    records = records[_table_start(records) :]
    top = records[0][1]
    if len(top) > MOST_COLUMNS:
        raise TreecompileError(f"it is past the limit of {MOST_COLUMNS:,} columns")
    if len(top) < 3 and re.fullmatch(r"([-\d.?]+ +){2,}[-\d.?]+", records[-1][1][0]):
        raise TreecompileError("its columns are separated by spaces. Use commas or tabs")
    rows = [cells for _, cells in records[1:] if len(cells) == len(top)]
    columns = [[row[index] for row in rows] for index in range(len(top))]
    titles = records[0][0]
    if _is_data(top, columns):
        columns = [[cell, *cells] for cell, cells in zip(top, columns, strict=True)]
        return Layout(delimiter, titles, titles, None, _marks(columns))
    first_row = titles + 1 + sum(cell.count("\n") for cell in top)
    rule_line = 0
    if len(records) > 2 and len(top) > 1 and _is_ruling(records[1][1]):
        first_row = rule_line = records[1][0] + 1
    spaced = f'{delimiter} "' in head
    return Layout(delimiter, titles, first_row, top, _marks(columns), rule_line, spaced)


def _is_ruling(cells: list[str]) -> bool:
    """Whether a row is dashes, or units in brackets. Other units fail as numbers do."""
    return all(_RULING.fullmatch(cell) for cell in cells)


def _records(head: str, delimiter: str) -> list[Record]:
    reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
    records, lines = [], 0
    with suppress(csv.Error):  # an unclosed quote, which the full read reports with its line
        for cells in islice(reader, _SAMPLE_ROWS):
            if any(map(str.strip, cells)):
                records.append((lines, [cell.strip() for cell in cells]))
            lines = reader.line_num
    return records


def _usual_width(records: list[Record]) -> tuple[int, int]:
    widths = Counter(len(cells) for _, cells in records)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _regularity(records: list[Record]) -> float:
    width, rows = _usual_width(records)
    return rows / len(records) if width > 1 and 2 * rows >= len(records) else 0


def _table_start(records: list[Record]) -> int:
    """Titles fill few cells, even when a spreadsheet pads them to the table's width."""
    width = _usual_width(records)[0]
    filled = [sum(map(bool, cells)) for _, cells in records]
    most = max(n for n, (_, cells) in zip(filled, records, strict=True) if len(cells) == width)
    return next(
        index
        for index, (_, cells) in enumerate(records)
        if 2 * filled[index] > most and (len(cells) == width or filled[index] >= max(3, width - 1))
    )


def _is_data(top: list[str], columns: list[list[str]]) -> bool:
    """Whether the top row is like the rows under it, and so is no header."""
    numeric, repeated = [], []
    for cell, cells in zip(top, columns, strict=True):
        if not any(cells):
            continue
        if all(map(_is_numeric, cells)):
            numeric.append(_is_numeric(cell))
        elif 2 * len(set(cells)) <= len(cells):
            repeated.append(cell in cells)
    numbered = top == [str(index) for index in range(len(top))]
    if numbered or not all(numeric) or 2 * sum(repeated) < len(repeated):
        return False
    return bool(numeric) or sum(repeated) > 1


def _is_numeric(cell: str) -> bool:
    return cell.lower() in BLANKS or any(parse_number(cell, mark) is not None for mark in ".,")


def _marks(columns: list[list[str]]) -> list[str | None]:
    votes = [mark_votes(set(cells)) for cells in columns]
    return [max(own, key=own.__getitem__, default=None) for own in votes]
