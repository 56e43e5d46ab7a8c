"""The cells of a sheet that are struck through, which the library that reads it does not tell."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from treecompile.data.sheets import part_of, xml_blocks

_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]+\d+)"[^>/]*? s="(\d+)"[^>/]*><(?!/)')


def struck_cells(path: Path, title: str) -> set[str]:
    with zipfile.ZipFile(path) as archive:
        styles, part = _struck_styles(archive), part_of(archive, title)
        if not styles or not part:
            return set()
        return {
            cell.decode()
            for block in xml_blocks(archive, part)
            for cell, style in _FILLED.findall(block)
            if int(style) in styles
        }


def _struck_styles(archive: zipfile.ZipFile) -> set[int]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    fonts = {
        str(index)
        for index, font in enumerate(root.iterfind("{*}fonts/*"))
        if any(mark.get("val") not in ("0", "false") for mark in font.iterfind("{*}strike"))
    }
    styles = enumerate(root.iterfind("{*}cellXfs/*"))
    return {index for index, style in styles if style.get("fontId") in fonts}
