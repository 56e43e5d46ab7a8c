"""Finding the decision table in a workbook, and what each of its columns is for."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from treecompile.document.constraints import definition
from treecompile.document.enclosure import Enclosure
from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError, log
from treecompile.importers.sheet.phrases import Phrases
from treecompile.importers.sheet.values import is_slip, loose
from treecompile.importers.sheet.workbook import Page, address, letters
from treecompile.ir.conditions import Ranges
from treecompile.ir.schema import Column, has_column

_ROWS_SEARCHED = 100


@dataclass(frozen=True)
class SheetLayout:
    """Rows and columns are counted from 0."""

    page: Page
    header: int
    rule: int
    then: int
    fields: dict[str, int]
    comments: list[int]

    @property
    def deciding(self) -> list[int]:
        return [self.then, *self.fields.values()]


def find_layout(pages: list[Page], enclosure: Enclosure, words: Wording) -> SheetLayout:
    """Columns are found by their headings, so they may be moved, and others added."""
    wanted = [words("rule"), words("then"), *enclosure.fields.values()]
    page, header = _find_header(pages, wanted, words)
    free = {at: str(cell) for at, cell in enumerate(page.cells[header])}
    _refuse_repeats(free, wanted, enclosure.figures, header)
    places = []
    for heading in wanted:
        if (place := _take(free, heading)) is None:
            raise TreecompileError(
                f"Row {header + 1} has lost the heading {heading!r}. Put it back. "
                "To stop testing a field, empty the cells under its heading."
            )
        places.append(place)
    for heading in enclosure.figures:
        _take(free, heading)
    fields, comments = dict(zip(enclosure.fields, places[2:], strict=True)), []
    for at, heading in free.items():
        below = enumerate(page.cells[header + 1 :], header + 1)
        cells = {row: own[at] for row, own in below if str(own[at]).strip()}
        if not cells:
            continue
        if (name := _field_named(heading, words)) and name not in fields:
            fields[name] = at
        else:
            _refuse_unknown_field(heading, address(header, at), cells, words)
            log.warning("Column %s is taken for comments, so it decides nothing.", letters(at))
            comments.append(at)
    layout = SheetLayout(page, header, places[0], places[1], fields, comments)
    _refuse_new_definitions(layout, words)
    _refuse_formulas(layout)
    _refuse_struck(layout)
    _spread_merged(layout)
    return layout


def _find_header(pages: list[Page], wanted: list[str], words: Wording) -> tuple[Page, int]:
    """The row that has the most of the headings."""
    headings, found = {*map(loose, wanted)}, []
    for page in pages:
        rows = page.cells[:_ROWS_SEARCHED]
        counts = [len(headings & {loose(str(cell)) for cell in row}) for row in rows]
        if page.title != words("sheet_about") and max(counts, default=0) > 1:
            found.append((max(counts), page, counts.index(max(counts))))
    if not found:
        raise TreecompileError(
            f"No sheet has the decision table's headings, such as {wanted[0]!r} and {wanted[1]!r}."
        )
    found.sort(key=lambda each: each[0], reverse=True)
    if len(found) > 1 and found[1][0] == found[0][0]:
        raise TreecompileError(
            f"The sheets {found[0][1].title!r} and {found[1][1].title!r} both hold a decision "
            "table. Delete or hide the one that is not meant."
        )
    _, page, header = found[0]
    return page, header


def _refuse_repeats(free: dict[int, str], wanted: list[str], figures: list[str], row: int) -> None:
    written = Counter(map(loose, [*wanted, *figures]))
    for heading in wanted:
        places = [at for at, text in free.items() if loose(text) == loose(heading)]
        if len(places) > written[loose(heading)]:
            cells = " and ".join(address(row, at) for at in places)
            raise TreecompileError(f"{cells} have the same heading, {heading!r}. Keep one column.")


def _take(free: dict[int, str], heading: str) -> int | None:
    """The first column with this heading. A field may have the same one as a figure after it."""
    places = [at for at, text in free.items() if text == heading]
    places = places or [at for at, text in free.items() if loose(text) == loose(heading)]
    if not places:
        return None
    del free[places[0]]
    return places[0]


def _field_named(heading: str, words: Wording) -> str | None:
    """A column that the model knows, though no rule tested it."""
    columns = words.model.columns.values()
    names = [c.name for c in columns if has_column(heading, [c.name, words.field(c)])]
    return names[0] if len(names) == 1 else None


def _refuse_unknown_field(heading: str, cell: str, cells: dict[int, Any], words: Wording) -> None:
    """To take conditions for comments would widen their rules."""
    fields = [words.field(column) for column in words.model.columns.values()]
    if meant := next((field for field in fields if is_slip(heading, [field])), None):
        raise TreecompileError(
            f"{cell}: No field {heading!r}. Did you mean {meant!r}? "
            "If these are comments, give them another heading."
        )
    numbers = Phrases(words, Column(heading, "number"))
    for row, text in cells.items():
        if _is_condition(str(text).strip(), numbers):
            raise TreecompileError(
                f"{cell}: The rules know no field {heading!r}, yet row {row + 1} has the condition "
                f"{text!r} under it. To test a new field, use edit --override, and export again."
            )


def _is_condition(text: str, numbers: Phrases) -> bool:
    """A comparison, or one word in quotes. A bare number or word may well be a comment."""
    ranges = [each for each in numbers.meanings(text) if isinstance(each, Ranges)]
    is_comparison = any(each.cuts and each.as_points() is None for each in ranges)
    return is_comparison or bool(re.fullmatch(r'["“]\S+["”]', text))


def _refuse_new_definitions(layout: SheetLayout, words: Wording) -> None:
    """A derived column's formula stands above the table. It is shown, and is never read."""
    written = {loose(definition(words, name)) for name in words.model.formulas}
    starts = tuple(loose(f"{words.input(name)} =") for name in words.model.formulas)
    for row, cells in enumerate(layout.page.cells[: layout.header]):
        for column, cell in enumerate(cells):
            for line in str(cell).splitlines():
                if loose(line).startswith(starts) and loose(line) not in written:
                    raise TreecompileError(
                        f"{address(row, column)}: {line.strip()!r} is not the rules' formula. "
                        "Put it back. To change a formula, train again with --derive."
                    )


def _refuse_formulas(layout: SheetLayout) -> None:
    """One with no saved value looks like an empty cell, which would be no condition."""
    for column in layout.deciding:
        if cell := layout.page.formats.uncalculated.get(column):
            raise TreecompileError(
                f"{cell} is a formula with no saved value. Type the text itself."
            )


def _refuse_struck(layout: SheetLayout) -> None:
    """A reader takes such a cell for deleted, and it would still count."""
    for row in range(layout.header + 1, len(layout.page.cells)):
        for column in (layout.rule, *layout.deciding):
            if (cell := address(row, column)) in layout.page.struck:
                raise TreecompileError(
                    f"{cell} is struck through. Delete what is not meant, or clear the format."
                )


def _spread_merged(layout: SheetLayout) -> None:
    """A cell that is merged down several rows is seen in each of them."""
    cells = layout.page.cells
    for (top, left), (bottom, right) in layout.page.merged:
        is_inside = layout.header < top < len(cells) and left in layout.deciding
        if is_inside and right > left:
            raise TreecompileError(f"{address(top, left)} is merged across columns. Unmerge it.")
        if is_inside:
            for row in cells[top : bottom + 1]:
                row[left] = cells[top][left]
