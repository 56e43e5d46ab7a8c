"""The document for Excel: a decision table with a column for each field, and then the rest.

Every text is written as a string, so none can become a formula.
"""

import io
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from treecompile.document.blocks import Bullets, Document, Grid, Heading, Paragraph
from treecompile.document.content import compose
from treecompile.document.measures import sheet_columns
from treecompile.document.wording import Wording
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, needs
from treecompile.files import PathLike
from treecompile.ir.model import Policy, RuleSet

_CELL = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#C9D1D9"}
_STYLES = {
    "title": {"bold": True, "font_size": 15, "font_color": "#17324D"},
    "heading": {"bold": True, "font_size": 12, "font_color": "#17324D"},
    "prose": {"text_wrap": True, "valign": "top"},
    "header": _CELL | {"bold": True, "bg_color": "#EEF2F6"},
    "text": _CELL,
    "count": _CELL | {"num_format": "#,##0"},
    "number": _CELL | {"num_format": "#,##0.00##"},
    "share": _CELL | {"num_format": "0.0%"},
}
_FIELD_WIDTH, _LINE_CHARACTERS, _PROSE_COLUMNS = 24, 17, 6


def to_excel(
    model: RuleSet, lang: str = "en", templates: PathLike | None = None, merge: bool = False
) -> bytes:
    words, content = Wording(model, lang, Templates(templates)), io.BytesIO()
    document = compose(words, merge)
    with needs("xlsxwriter", "An Excel workbook").Workbook(content, {"in_memory": True}) as book:
        book.set_properties(
            {"title": document.title, "created": datetime.fromisoformat("2000-01-01")}
        )
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        if isinstance(model.body, Policy):
            _decision_table(_Sheet(book, words("table"), styles, document), words)
        _the_rest(_Sheet(book, words("sheet_about"), styles, document), document)
    return content.getvalue()


class _Sheet:
    def __init__(self, book: Any, name: str, styles: dict[str, Any], document: Document) -> None:
        self.sheet, self.styles, self.row = book.add_worksheet(name), styles, 0
        self.sheet.set_landscape()
        self.sheet.set_paper(9)
        self.sheet.fit_to_pages(1, 0)
        self.sheet.hide_gridlines(2)
        self.sheet.set_footer(f"&L{document.footer}&R&P")
        self.add([(document.title, "title")])

    def add(self, cells: Sequence[tuple[Any, str]]) -> None:
        for column, (value, style) in enumerate(cells):
            write = (
                self.sheet.write_string
                if isinstance(value, str) or value is None
                else self.sheet.write_number
            )
            if write(self.row, column, "–" if value is None else value, self.styles[style]):
                raise TreecompileError("The rules are past Excel's limit for a sheet or a cell.")
        if lines := [
            math.ceil(len(v) / _LINE_CHARACTERS)
            for v, style in cells
            if style in ("header", "text") and isinstance(v, str)
        ]:
            self.sheet.set_row(
                self.row, min(400, 15.5 * max(1, *lines))
            )  # not every reader fits rows itself
        self.row += 1

    def prose(self, text: str) -> None:
        self.sheet.merge_range(self.row, 0, self.row, _PROSE_COLUMNS - 1, "", self.styles["prose"])
        self.sheet.set_row(
            self.row, 15 * math.ceil(len(text) / (_PROSE_COLUMNS * _FIELD_WIDTH * 0.8))
        )
        self.add([(text, "prose")])


def _decision_table(sheet: _Sheet, words: Wording) -> None:
    model, columns = words.model, dict(sheet_columns(words))
    sheet.add([(words("sheet_lead", fingerprint=model.fingerprint), "heading")])
    header = [words("rule"), words("then"), *map(words.field, model.inputs), *columns]
    sheet.add([(name, "header") for name in header])
    for index, (rule, boxes) in enumerate(zip(model.rules, model.alternatives(), strict=True)):
        then = (
            rule.then
            if not model.target.classes and rule.then is not None
            else words.outcome(rule.then)
        )
        for (
            box
        ) in boxes:  # a rule with alternatives has a row for each, and its figures on the first
            tests = [
                words.predicate(box[c.name], True) if c.name in box else None for c in model.inputs
            ]
            own = [
                (values[index] if box is boxes[0] else None, style)
                for values, style in columns.values()
            ]
            sheet.add([(text, "text") for text in (rule.id, then, *tests)] + own)
    for first, last, width in ((0, 0, 7), (1, 1, 20), (2, len(header) - 1, _FIELD_WIDTH)):
        sheet.sheet.set_column(first, last, width)
    if columns:
        sheet.sheet.set_column(len(header) - len(columns), len(header) - 1, 14)
    sheet.sheet.freeze_panes(3, 2)
    sheet.sheet.repeat_rows(2)
    sheet.sheet.autofilter(2, 0, sheet.row - 1, len(header) - 1)


def _the_rest(sheet: _Sheet, document: Document) -> None:
    """Pictures and cards are left out, and so is a heading with nothing else under it."""
    sheet.sheet.set_column(0, _PROSE_COLUMNS, _FIELD_WIDTH)
    waiting: list[Heading] = []
    for block in document.blocks:
        if isinstance(block, Heading):
            waiting = [*(each for each in waiting if each.level < block.level), block]
        elif isinstance(block, Paragraph | Bullets) or (
            isinstance(block, Grid) and block.role != "rules"
        ):
            for heading in waiting:
                sheet.row += 1
                sheet.add([(heading.text, "heading")])
            waiting = []
            if isinstance(block, Grid):
                for texts in [block.header] * bool(block.header) + list(block.rows):
                    sheet.add(
                        [(text, "header" if texts is block.header else "text") for text in texts]
                    )
            else:
                for text in [block.text] if isinstance(block, Paragraph) else block.items:
                    sheet.prose(text)
