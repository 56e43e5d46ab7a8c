"""What a document is made of. All text is plain, and final: a writer only escapes it."""

from collections.abc import Sequence

from msgspec import Struct

PAGE_WIDTH = 720  # in a picture's units


class Heading(Struct, frozen=True):
    text: str
    level: int = 1
    kind: str = "heading"


class Paragraph(Struct, frozen=True):
    text: str
    is_notice: bool = False
    kind: str = "paragraph"


class Bullets(Struct, frozen=True):
    items: Sequence[str]
    kind: str = "bullets"


class Grid(Struct, frozen=True):
    """A table. A cell may have several lines, and an empty one is for a person to fill in."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    widths: Sequence[int]  # relative
    text_columns: int = 99  # the rest are figures
    role: str = ""  # "rules" for the decision table, "form" for one with blanks
    kind: str = "grid"


class Picture(Struct, frozen=True):
    svg: str
    caption: str
    outline: Sequence[tuple[int, str]] = ()  # the same, as an indented list
    kind: str = "picture"
    width: int = PAGE_WIDTH
    lead: str = ""  # stands above it
    notes: Sequence[str] = ()  # stand below it
    rules: Sequence[str] = ()  # the ids of those that it shows as leaves
    narrow_svg: str = ""  # the same, drawn for a phone


class Card(Struct, frozen=True):
    id: str
    title: str
    colour: str
    lead: str
    conditions: Sequence[str]
    figures: Grid | None
    notes: Sequence[str]
    kind: str = "card"


Block = Heading | Paragraph | Bullets | Grid | Picture | Card


class Document(Struct, frozen=True):
    title: str
    lang: str
    footer: str
    blocks: Sequence[Block]
