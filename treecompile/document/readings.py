"""The section that says how each field is read, where that is not as it stands."""

from collections.abc import Iterator

from treecompile.document.blocks import Block, Grid, Heading
from treecompile.document.wording import Wording
from treecompile.ir.schema import Column


def reading_section(words: Wording) -> Iterator[Block]:
    rows = [[words.field(c), " ".join(_sentences(words, c))] for c in words.model.inputs]
    if rows := [[field, how] for field, how in rows if how]:
        yield Heading(words("reading"), 2)
        yield Grid([words("field"), words("reading_how")], rows, [1, 3])


def _sentences(words: Wording, column: Column) -> Iterator[str]:
    reading, quoted = column.reading, words.quoted
    if reading.trim:
        yield words(f"read_trim_{reading.trim}")
    if reading.ignore:
        yield words("read_case" if reading.ignore == "case" else "read_accents")
    if reading.codes:
        yield words("read_codes")
    for text, level in reading.spellings.items():
        yield words("read_spelling", text=quoted(text), value=quoted(level))
    if blanks := [quoted(text) for text in reading.blanks if text.strip()]:
        yield words("read_blanks", values=words.joined(blanks, "or"))
    if reading.percent:
        yield words(f"read_{reading.percent}")
    if units := [quoted(symbol) for symbol in reading.symbols if symbol not in "%.,()− "]:
        yield words("read_symbols", symbols=words.joined(units))
    if "(" in reading.symbols:
        yield words("read_brackets")
