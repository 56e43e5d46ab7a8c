"""What the library that reads an .xlsx sheet does not tell: its extent, formulas and formats."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

MOST_CELLS = 100_000_000
_MOST_BYTES = 4 * 10**9
_SMALL = 1_000_000  # cells; a rectangle of this size is quick to load, however empty
_BLOCK = 2**22

_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"([^>/]*)><(?!/)')
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"(?![^>]*t="str")[^>]*>'
    rb"<f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"
)
_STYLE = re.compile(rb' s="(\d+)"')


@dataclass(frozen=True)
class Sheet:
    """Columns are counted from 0."""

    is_sheet: bool = True
    percents: set[int] = field(default_factory=set)  # the columns that are formatted so
    uncalculated: dict[int, str] = field(default_factory=dict)  # a cell whose formula has no value


def inspect_sheet(path: Path, title: str) -> Sheet:
    """Raise OverflowError if the rectangle that reaches its furthest cell is too large to load."""
    sheet = Sheet()
    if not zipfile.is_zipfile(path):
        return sheet
    with zipfile.ZipFile(path) as archive:
        if any(entry.file_size > _MOST_BYTES for entry in archive.infolist()):
            raise OverflowError(f"a sheet is past the limit of {MOST_CELLS:,} cells")
        if not (part := _part_of(archive, title)):
            return sheet
        filled, last_row, kinds = 0, 0, set[tuple[bytes, bytes]]()
        for block in _xml_blocks(archive, part):
            cells = _FILLED.findall(block)
            filled += len(cells)
            if cells:
                last_row = max(last_row, int(cells[-1][1]))
            kinds.update((column, attributes) for column, _, attributes in cells)
            if b"<f" in block:  # quicker than the search
                for column, row in _UNCALCULATED.findall(block):
                    sheet.uncalculated.setdefault(_place(column), (column + row).decode())
        percents = _percent_styles(archive)
    _check_extent(max((column for column, _ in kinds), key=_place, default=b"A"), last_row, filled)
    sheet.percents.update(_place(column) for column, own in kinds if _style(own) in percents)
    return sheet


def struck_cells(path: Path, title: str) -> set[str]:
    """The addresses of the cells that are struck through."""
    with zipfile.ZipFile(path) as archive:
        styles, part = _struck_styles(archive), _part_of(archive, title)
        if not styles or not part:
            return set()
        cells = (cell for block in _xml_blocks(archive, part) for cell in _FILLED.findall(block))
        return {(column + row).decode() for column, row, own in cells if _style(own) in styles}


def _style(attributes: bytes) -> int | None:
    style = _STYLE.search(attributes)
    return int(style[1]) if style else None


def _check_extent(last_column: bytes, last_row: int, filled: int) -> None:
    size = (_place(last_column) + 1) * last_row
    if size > max(_SMALL, 50 * filled):
        raise OverflowError(
            f"its {filled:,} cells reach column {last_column.decode()} and row {last_row:,}. "
            "Clear the stray ones outside the table"
        )
    if size > MOST_CELLS:
        raise OverflowError(f"a sheet is past the limit of {MOST_CELLS:,} cells")


def _place(letters: bytes) -> int:
    """A column's index from its letters: A is 0, and AA is 26."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _elements(archive: zipfile.ZipFile, part: str, path: str) -> list[ElementTree.Element]:
    if part not in archive.namelist():
        return []
    return ElementTree.fromstring(archive.read(part)).findall(path)


def _part_of(archive: zipfile.ZipFile, title: str) -> str | None:
    sheets = _elements(archive, "xl/workbook.xml", "{*}sheets/*")
    attributes = [pair for sheet in sheets if sheet.get("name") == title for pair in sheet.items()]
    ids = [value for name, value in attributes if name.rpartition("}")[2] == "id"]  # any namespace
    for link in _elements(archive, "xl/_rels/workbook.xml.rels", "*"):
        part = "xl/" + link.get("Target", "").removeprefix("/xl/")
        if link.get("Id") in ids and part in archive.namelist():
            return part
    return None


def _xml_blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """The sheet's XML, cut between rows."""
    rest = b""
    with archive.open(part) as stream:
        while more := stream.read(_BLOCK):
            block, end, rest = (rest + more).rpartition(b"row>")
            yield block + end


def _percent_styles(archive: zipfile.ZipFile) -> set[int]:
    formats = {"9", "10"}  # the built-in ones
    for own in _elements(archive, "xl/styles.xml", "{*}numFmts/*"):
        if "%" in re.sub(r'"[^"]*"|\\.', "", own.get("formatCode", "")):
            formats.add(own.get("numFmtId", ""))
    return _styles_with(archive, "numFmtId", formats)


def _struck_styles(archive: zipfile.ZipFile) -> set[int]:
    fonts = set()
    for index, font in enumerate(_elements(archive, "xl/styles.xml", "{*}fonts/*")):
        if any(mark.get("val") not in ("0", "false") for mark in font.iterfind("{*}strike")):
            fonts.add(str(index))
    return _styles_with(archive, "fontId", fonts)


def _styles_with(archive: zipfile.ZipFile, attribute: str, ids: set[str]) -> set[int]:
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/*")
    return {index for index, style in enumerate(styles) if style.get(attribute) in ids}
