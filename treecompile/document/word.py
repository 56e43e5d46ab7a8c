"""The document for Word."""

import copy
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from treecompile.document import blocks
from treecompile.document.content import compose, outline_of
from treecompile.document.pdf import to_png
from treecompile.document.widths import fitted
from treecompile.errors import TreecompileError, needs
from treecompile.files import PathLike
from treecompile.ir.model import RuleSet

_PAGE_EMS = 46  # with room to spare, as a computer without Calibri puts a wider font for it
_LEFT, _CENTRE, _RIGHT = 0, 1, 2
_INK, _NAVY = "1B1F23", "17324D"
_NAVY_SIZES = {"Title": 22, "Heading 1": 15, "Heading 2": 12, "Heading 3": 11, "Caption": 9}


def to_word(
    model: RuleSet, lang: str = "en", templates: PathLike | None = None, merge: bool = False
) -> bytes:
    """A firm's `document/policy.docx` among the templates gives its styles and letterhead."""
    document = fitted(compose(outline_of(model, lang, templates), merge), _PAGE_EMS)
    own = Path(templates, "document", "policy.docx") if templates else None
    writer, content = _Writer(own if own and own.is_file() else None), io.BytesIO()
    properties = writer.file.core_properties
    properties.title, properties.language = document.title[:255], lang
    properties.author = properties.comments = ""
    writer.add_footer(document.footer)
    try:
        writer.file.add_heading(document.title, 0)
        for block, following in zip(document.blocks, [*document.blocks[1:], None], strict=True):
            leads_in = isinstance(following, blocks.Bullets | blocks.Grid | blocks.Picture)
            writer.add(block, leads_in)
    except KeyError as error:
        raise TreecompileError(f"{own} lacks a style: {error}.") from None
    writer.file.save(content)
    return _undated(content)


def _undated(package: io.BytesIO) -> bytes:
    """python-docx stamps each part with the time, and equal rules must give equal bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(package) as dated, zipfile.ZipFile(content, "w") as archive:
        for name in dated.namelist():
            archive.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return content.getvalue()


class _Writer:
    def __init__(self, base: Path | None) -> None:
        self.docx = needs("docx", "A Word document")
        self.units, self.file = self.docx.shared, self.docx.Document(str(base) if base else None)
        page = self.file.sections[0]
        if base is None:
            page.page_width, page.page_height = self.units.Mm(210), self.units.Mm(297)
            margin = self.units.Mm(20)
            page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = margin
            self._style("Normal", 10, _INK)
            for name, size in _NAVY_SIZES.items():
                self._style(name, size, _NAVY)
        self.width = page.page_width - page.left_margin - page.right_margin

    def add(self, block: blocks.Block, leads_in: bool) -> None:
        match block:
            case blocks.Heading():
                heading = self.file.add_heading(block.text, block.level)
                heading.paragraph_format.keep_with_next = True  # a firm's style may not say so
            case blocks.Paragraph():
                paragraph = self.file.add_paragraph()
                paragraph.add_run(block.text).bold = block.is_notice
                paragraph.paragraph_format.keep_with_next = leads_in
            case blocks.Bullets():
                for item in block.items:
                    self.file.add_paragraph(item, "List Bullet")
            case blocks.Grid():
                self._grid(block, keep_whole=len(block.rows) < 9 and block.role != "rules")
            case blocks.Picture():
                self._picture(block)
            case blocks.Card():
                self._card(block)

    def add_footer(self, text: str) -> None:
        """A firm's file may have other footers for first and even pages, and for each section."""
        for at, section in enumerate(self.file.sections):
            footers = [section.footer]
            if section.different_first_page_header_footer:
                footers.append(section.first_page_footer)
            if self.file.settings.odd_and_even_pages_header_footer:
                footers.append(section.even_page_footer)
            for footer in footers:
                if not at or not footer.is_linked_to_previous:
                    self._sign(footer.add_paragraph(), text)

    def _style(self, name: str, size: int, colour: str) -> None:
        font = self.file.styles[name].font
        font.name, font.size = "Calibri", self.units.Pt(size)
        font.color.rgb = self.units.RGBColor.from_string(colour)

    def _sign(self, paragraph: Any, text: str) -> None:
        for before, counter in ((f"{text} · ", "PAGE"), (" / ", "NUMPAGES")):
            paragraph.add_run(before).font.size = self.units.Pt(8)
            number, field = paragraph.add_run("1"), self._element("fldSimple", instr=counter)
            number.font.size = self.units.Pt(8)
            paragraph._p.append(field)
            field.append(number._r)

    def _picture(self, picture: blocks.Picture) -> None:
        if picture.lead:
            self.file.add_paragraph(picture.lead).paragraph_format.keep_with_next = True
        paragraph, texts = self.file.add_paragraph(), [*picture.notes, picture.caption]
        width = self.width * picture.width // blocks.PAGE_WIDTH
        image = paragraph.add_run().add_picture(io.BytesIO(to_png(picture.svg)), width=width)
        described = [picture.caption, *(text for _, text in picture.outline)]
        image._inline.docPr.set("descr", "\n".join(filter(None, described)))
        paragraph.paragraph_format.keep_with_next = any(texts)
        paragraph.alignment = _CENTRE
        for text in filter(None, texts):
            self.file.add_paragraph(text, "Caption")

    def _card(self, card: blocks.Card) -> None:
        heading = self.file.add_heading(card.title, 3)
        heading.runs[0].font.color.rgb = self.units.RGBColor.from_string(card.colour[1:])
        lead = self.file.add_paragraph(card.lead)
        lead.paragraph_format.space_after = self.units.Pt(2)
        conditions = [self.file.add_paragraph(text, "List Bullet") for text in card.conditions]
        for paragraph in (lead, *conditions):
            paragraph.paragraph_format.keep_with_next = True
        if card.figures:
            self._grid(card.figures, keep_whole=True, is_followed=bool(card.notes))
        if card.notes:
            self.file.add_paragraph().add_run("\n".join(card.notes)).font.size = self.units.Pt(9)

    def _grid(self, grid: blocks.Grid, keep_whole: bool, is_followed: bool = False) -> None:
        table = self.file.add_table(0, len(grid.widths), "Table Grid")
        table.autofit = False
        for column, share in zip(table.columns, grid.widths, strict=True):
            column.width = self.width * share // sum(grid.widths)
        if grid.header:
            self._row(table, grid, grid.header, True, keep_whole)
        if grid.rows:  # copies of one laid-out row are far quicker than new rows
            blank = self._row(table, grid, [""] * len(grid.widths), False, keep_whole)
            table._tbl.remove(blank)
            for texts in grid.rows:
                table._tbl.append(row := copy.deepcopy(blank))
                for run, text in zip(list(row.iter(self._tag("r"))), texts, strict=True):
                    run.text = text
        gap = self.file.add_paragraph().paragraph_format
        gap.keep_with_next = is_followed
        gap.space_after, gap.line_spacing = 0, self.units.Pt(6)

    def _row(
        self, table: Any, grid: blocks.Grid, texts: Sequence[str], is_header: bool, keep_whole: bool
    ) -> Any:
        row = table.add_row()
        row._tr.get_or_add_trPr().append(self._element("cantSplit"))
        if is_header:
            row._tr.get_or_add_trPr().append(self._element("tblHeader"))
        elif grid.role == "form" and grid.header:
            row.height = self.units.Mm(12)
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            run, layout = paragraph.add_run(text), paragraph.paragraph_format
            run.bold, run.font.size = is_header, self.units.Pt(9)
            layout.space_before = layout.space_after = self.units.Pt(2)
            layout.keep_with_next = keep_whole or is_header
            layout.alignment = _LEFT if place < grid.text_columns else _RIGHT
            if is_header:
                cell._tc.get_or_add_tcPr().append(self._element("shd", val="clear", fill="EEF2F6"))
        return row._tr

    def _element(self, tag: str, **attributes: str) -> Any:
        qualified = {self._tag(name): value for name, value in attributes.items()}
        return self.docx.oxml.OxmlElement(f"w:{tag}", qualified)

    def _tag(self, name: str) -> Any:
        return self.docx.oxml.ns.qn(f"w:{name}")
