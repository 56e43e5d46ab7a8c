"""A workbook's cells, as a reader sees them, and what is enclosed with them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treecompile.data.sheets import Sheet, inspect_sheet, struck_cells
from treecompile.data.workbooks import open_book
from treecompile.document.enclosure import Enclosure
from treecompile.document.wording import Wording
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, needs
from treecompile.generated import HIDDEN_SHEET, fingerprint_in, is_decision_table
from treecompile.ir.load import loads

Place = tuple[int, int]  # a row and a column, counted from 0


@dataclass(frozen=True)
class Page:
    """A visible sheet."""

    title: str
    cells: list[list[Any]]  # an empty one is ""
    merged: list[tuple[Place, Place]]  # the corners of each range
    formats: Sheet
    struck: set[str]  # addresses


def letters(column: int) -> str:
    name = ""
    while column >= 0:
        name, column = chr(ord("A") + column % 26) + name, column // 26 - 1
    return name


def address(row: int, column: int) -> str:
    return f"{letters(column)}{row + 1}"


def open_workbook(path: Path) -> tuple[Enclosure, list[Page]]:
    calamine = needs("python_calamine", "A workbook")
    with open_book(path, str(path)) as book:
        if HIDDEN_SHEET not in book.sheet_names:
            raise _not_ours(path)
        if not is_decision_table(path):  # formulas and formats are seen only in an .xlsx
            raise TreecompileError(f"Save {path} as an Excel workbook (.xlsx), and import that.")
        hidden = _page(book, path, HIDDEN_SHEET)
        pages = [
            _page(book, path, sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
    return Enclosure.unpacked(str(cell) for row in hidden.cells for cell in row), pages


def wording_of(enclosure: Enclosure) -> Wording:
    """The model and the words that the table was written with."""
    try:
        model = loads(enclosure.rules.encode())
    except TreecompileError as error:
        raise TreecompileError(f"The workbook's own rules cannot be used: {error}.") from None
    return Wording(model, "enclosed", _Enclosed(enclosure.catalogue))


class _Enclosed(Templates):
    """A templates folder whose one language is the workbook's."""

    def __init__(self, catalogue: dict[str, str]) -> None:
        super().__init__(None)
        self.catalogue = catalogue

    def source(self, name: str) -> str | None:
        if name != "languages/enclosed.toml":
            return super().source(name)
        return "\n".join(  # JSON's strings are TOML's too
            " = ".join(json.dumps(text, ensure_ascii=False) for text in entry)
            for entry in self.catalogue.items()
        )


def _page(book: Any, path: Path, title: str) -> Page:
    formats = inspect_sheet(path, title)  # first, as it refuses a sheet that is too large to load
    sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return Page(title, cells, sheet.merged_cell_ranges or [], formats, struck_cells(path, title))


def _not_ours(path: Path) -> TreecompileError:
    if fingerprint := fingerprint_in(path):
        return TreecompileError(
            f"{path} has no table that can be read back: it is an ensemble's, or from an earlier "
            f"treecompile, or its hidden sheet was deleted. Export the rules {fingerprint} again, "
            "and copy the edited rows into the new workbook."
        )
    return TreecompileError(
        f"{path} is not a decision table that treecompile wrote, or has lost its hidden sheet. "
        "Start from export -o policy.xlsx or, if this is data, use train or build."
    )
