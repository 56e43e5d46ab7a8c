"""A workbook's sheet as CSV, so that it is laid out and typed by the same rules as text."""

import csv
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from treecompile.data.sheets import Sheet, inspect_sheet
from treecompile.errors import TreecompileError, log, needs, unknown
from treecompile.files import explained
from treecompile.generated import HIDDEN_SHEET

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, OverflowError)


@contextmanager
def open_book(path: Path, name: str) -> Iterator[Any]:
    """Damage may show only when a sheet is read, so the error is caught for the whole block."""
    calamine = needs("python_calamine", "A workbook")
    try:
        with explained("read", path), path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        yield book
    except (calamine.CalamineError, *_DAMAGE) as error:
        raise TreecompileError(f"Cannot read {name} as a workbook: {error}.") from None


def write_as_csv(path: Path, name: str, wanted: str | None, out: Path) -> Sheet:
    """Write the sheet that is wanted, or else the first that has cells."""
    rows, sheet = [], Sheet()
    with open_book(path, name) as book:
        if wanted is None and HIDDEN_SHEET in book.sheet_names:
            raise TreecompileError(
                f"{name} holds rules, not data. To read them, run treecompile import on it."
            )
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names)
        for title in [wanted] if wanted else book.sheet_names:
            sheet = inspect_sheet(path, title)
            cells = book.get_sheet_by_name(title, load_merged_cells=False)
            if rows := cells.to_python(skip_empty_area=False, preserve_errors=True):
                break
    if rows and wanted is None and len(book.sheet_names) > 1:
        log.warning("Reading the sheet %r of %s. For another, pass --sheet.", title, name)
    with out.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text, lineterminator="\n").writerows(map(_as_typed, row) for row in rows)
    return sheet


def _as_typed(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
