"""A workbook's sheet as CSV, so that it is laid out and typed by the same rules as text."""

import csv
import re
import zipfile
from pathlib import Path
from typing import Any

from treecompile.errors import TreecompileError, log, needs, unknown

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MOST_CELLS = 100_000_000
_MOST_BYTES = 4 * 10**9
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


def write_as_csv(path: Path, name: str, sheet: str | None, out: Path) -> None:
    calamine = needs("python_calamine", "A workbook")
    try:
        _check_size(path)
        with path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        names = [sheet] if sheet else book.sheet_names
        sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in names)
        chosen = next((each for each in sheets if each.height), None)
    except (calamine.CalamineError, zipfile.BadZipFile, OverflowError) as error:
        raise TreecompileError(f"Cannot read {name} as a workbook: {error}.") from None
    if chosen and sheet is None and len(book.sheet_names) > 1:
        log.warning("Reading the sheet %r of %s. For another, pass --sheet.", chosen.name, name)
    with out.open("w", encoding="utf-8", newline="") as text:
        rows = chosen.to_python(skip_empty_area=False) if chosen else []
        csv.writer(text, lineterminator="\n").writerows(map(_as_typed, row) for row in rows)


def _as_typed(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _check_size(path: Path) -> None:
    """A sheet is loaded whole, as the rectangle that reaches its furthest cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            with archive.open(entry) as part:
                extent = _EXTENT.search(part.read(4096))
            cells = (
                int(extent[2]) * sum((c - 64) * 26**n for n, c in enumerate(extent[1][::-1]))
                if extent
                else 0
            )
            if cells > MOST_CELLS or entry.file_size > _MOST_BYTES:
                raise OverflowError(f"a sheet is past the limit of {MOST_CELLS:,} cells")
