"""The document for Excel: a decision table with a column for each field, and then the rest.

Every text is written as a string, so none can become a formula. The package `sheet` reads the
table back.
"""

import io
import math
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from treecompile.document.blocks import Card, Document, Grid, Heading, Paragraph, Picture
from treecompile.document.constraints import definition
from treecompile.document.content import compose, outline_of
from treecompile.document.enclosure import Enclosure
from treecompile.document.measures import Measures
from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError, needs
from treecompile.files import PathLike
from treecompile.generated import HIDDEN_SHEET
from treecompile.ir.model import RuleSet
from treecompile.ir.save import dumps
from treecompile.ir.schema import Label
from treecompile.rules.figures import confidences, supports

Cell = tuple[Label | None, str]  # a value, and its style
FigureColumns = dict[str, tuple[Sequence[float | None], str]]  # by heading: values, and their style

_CELL = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#C9D1D9"}
_TYPED = {"num_format": "@"}  # or Excel takes =80 for a formula, and 007 for 7
_FIGURE = _CELL | {"font_color": "#555F66", "bg_color": "#F6F8FA", "align": "right"}
_STYLES = {
    "title": {"bold": True, "font_size": 15, "font_color": "#17324D"},
    "heading": {"bold": True, "font_size": 12, "font_color": "#17324D"},
    "prose": {"text_wrap": True, "valign": "top"},
    "header": _CELL | _TYPED | {"bold": True, "bg_color": "#EEF2F6"},
    "text": _CELL,
    "typed": _TYPED,
    "rule": _CELL | _TYPED,
    "dash": _CELL | _TYPED | {"font_color": "#6E7781"},
    "outcome": _CELL | _TYPED | {"bold": True},
    "estimate": _CELL | {"bold": True, "align": "left"},
    "figure_header": _FIGURE | {"bold": True, "align": "left"},
    "count": _FIGURE | {"num_format": "#,##0"},
    "number": _FIGURE | {"num_format": "#,##0.00##"},
    "share": _FIGURE | {"num_format": "0.0%"},
}
_A4 = 9  # Excel's number for that paper
_FIELD_WIDTH, _FIGURE_WIDTH, _PROSE_COLUMNS = 24, 14, 6
_LINE_CHARACTERS = {"header": 17, "text": 17, "rule": 17, "outcome": 17, "figure_header": 10}


def to_excel(
    model: RuleSet, lang: str = "en", templates: PathLike | None = None, merge: bool = False
) -> bytes:
    outline, content = outline_of(model, lang, templates), io.BytesIO()
    words, document = outline.words, compose(outline, merge)
    figures = _figure_columns(words, outline.measures)
    with needs("xlsxwriter", "An Excel workbook").Workbook(content, {"in_memory": True}) as book:
        created = datetime.fromisoformat("2000-01-01")  # equal rules must give equal bytes
        book.set_properties({"title": document.title, "created": created})
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        for name in outline.sheets:
            if name == "table":
                _decision_table(_Sheet(book, words("table"), styles, document), words, figures)
            elif name == "about":
                _the_rest(_Sheet(book, words("sheet_about"), styles, document), document)
            else:
                _enclose(book, words, figures)
    return content.getvalue()


class _Sheet:
    def __init__(self, book: Any, name: str, styles: dict[str, Any], document: Document) -> None:
        self.sheet, self.styles, self.row = book.add_worksheet(name), styles, 0
        self.sheet.set_landscape()
        self.sheet.set_paper(_A4)
        self.sheet.fit_to_pages(1, 0)
        self.sheet.hide_gridlines(2)
        self.sheet.set_footer(f"&L{document.footer}&R&P")
        self.add([(document.title, "title")])

    def add(self, cells: Sequence[Cell]) -> None:
        lines = []
        for column, (given, style) in enumerate(cells):
            value = "–" if given is None else given
            write = self.sheet.write_string if isinstance(value, str) else self.sheet.write_number
            if write(self.row, column, value, self.styles[style]):
                raise TreecompileError("The rules are past Excel's limit for a sheet or a cell.")
            if isinstance(given, str) and style in _LINE_CHARACTERS:
                lines.append(math.ceil(len(given) / _LINE_CHARACTERS[style]))
        if lines:  # not every reader fits rows itself
            self.sheet.set_row(self.row, min(400, 15.5 * max(1, *lines)))
        self.row += 1

    def prose(self, text: str) -> None:
        self.sheet.merge_range(self.row, 0, self.row, _PROSE_COLUMNS - 1, "", self.styles["prose"])
        width = _PROSE_COLUMNS * _FIELD_WIDTH * 0.8
        lines = sum(math.ceil(len(line) / width) for line in text.split("\n"))
        self.sheet.set_row(self.row, 15 * lines)
        self.add([(text, "prose")])


def _figure_columns(words: Wording, measures: Measures) -> FigureColumns:
    model = words.model
    columns: FigureColumns = {}
    if measures.expected:
        columns[measures.expected_name] = measures.expected, "share"
    for name, sample in measures.by_sample.items():
        evidence, named = model.evidence[name], partial(words.in_sample, sample=name)
        columns[named(words("cases"))] = [measure.rows for measure in sample], "count"
        if not evidence.has_outcomes:
            continue
        if measures.shows_support:
            columns[named(words("support"))] = supports(model, evidence), "share"
            if not measures.is_mean:
                columns[named(words("confidence"))] = confidences(model, evidence), "share"
        style = "number" if measures.is_mean else "share"
        columns[named(measures.name)] = [measure.value for measure in sample], style
    return columns


def _decision_table(sheet: _Sheet, words: Wording, figures: FigureColumns) -> None:
    model, page = words.model, sheet.sheet
    header = [words("rule"), words("then"), *map(words.field, model.tested), *figures]
    first_figure = len(header) - len(figures)
    # A column's own format reaches the rows that people add.
    page.set_column(0, 0, 9, sheet.styles["typed"])
    page.set_column(1, 1, 22, sheet.styles["typed"])
    if model.tested:
        page.set_column(2, first_figure - 1, _FIELD_WIDTH, sheet.styles["typed"])
    if figures:
        page.set_column(first_figure, len(header) - 1, _FIGURE_WIDTH)
    blank = words("or_blank", what="").strip(", ")
    how = words("sheet_how", example=words("at_most", value="80"), blank=blank)
    lead = words("sheet_lead", fingerprint=model.fingerprint)
    sheet.prose("\n".join([lead, how, *(definition(words, name) for name in model.formulas)]))
    headings = [(name, "header") for name in header[:first_figure]]
    sheet.add(headings + [(name, "figure_header") for name in figures])
    for index, (rule, boxes) in enumerate(zip(model.rules, model.alternatives(), strict=True)):
        # A rule with alternatives has a row for each, and its figures on the first.
        for place, box in enumerate(boxes):
            tests = [
                (words.predicate(box[c.name], True), "rule") if c.name in box else (None, "dash")
                for c in model.tested
            ]
            own = [(None if place else values[index], style) for values, style in figures.values()]
            sheet.add([(rule.id, "rule"), _outcome(words, rule.then), *tests, *own])
    page.freeze_panes(3, 2)
    page.repeat_rows(2)
    if not model.body.listed:  # the filter also sorts, and listed rules have an order
        page.autofilter(2, 0, sheet.row - 1, len(header) - 1)


def _outcome(words: Wording, then: Label | None) -> Cell:
    if words.model.target.classes or then is None:
        return words.outcome(then), "outcome"
    if float(f"{then:.15g}") == then:
        return then, "estimate"
    return words.exact(float(then)), "outcome"  # a spreadsheet keeps 15 digits of a number


def _enclose(book: Any, words: Wording, figures: FigureColumns) -> None:
    fields = {column.name: words.field(column) for column in words.model.tested}
    enclosure = Enclosure(dumps(words.model), words.catalogue, fields, list(figures))
    hidden = book.add_worksheet(HIDDEN_SHEET)
    for row, text in enumerate(enclosure.packed()):
        hidden.write_string(row, 0, text)
    hidden.hide()


def _the_rest(sheet: _Sheet, document: Document) -> None:
    """Pictures and cards are left out, and so is a heading with nothing else under it."""
    sheet.sheet.set_column(0, _PROSE_COLUMNS, _FIELD_WIDTH)
    waiting: list[Heading] = []
    for block in document.blocks:
        if isinstance(block, Heading):
            waiting = [*(each for each in waiting if each.level < block.level), block]
            continue
        if isinstance(block, Picture | Card) or (isinstance(block, Grid) and block.role == "rules"):
            continue
        for heading in waiting:
            sheet.row += 1
            sheet.add([(heading.text, "heading")])
        waiting = []
        if isinstance(block, Grid):
            if block.header:
                sheet.add([(text, "header") for text in block.header])
            for row in block.rows:
                sheet.add([(text, "text") for text in row])
        else:
            for text in [block.text] if isinstance(block, Paragraph) else block.items:
                sheet.prose(text)
