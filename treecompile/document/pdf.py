"""The document as PDF, through Typst. It gets the content as data, so no text can be markup."""

import tempfile
from typing import Any

import msgspec

from treecompile.document.content import compose, outline_of
from treecompile.document.widths import fitted
from treecompile.errors import TreecompileError, needs
from treecompile.files import PathLike
from treecompile.ir.model import RuleSet

_ONE_PICTURE = b"#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg))"


def to_pdf(
    model: RuleSet, lang: str = "en", templates: PathLike | None = None, merge: bool = False
) -> bytes:
    outline = outline_of(model, lang, templates)
    source = outline.words.templates.render("document/policy.typ.j2").encode()
    document = msgspec.json.encode(fitted(compose(outline, merge))).decode()
    return _typeset(source, templates, sys_inputs={"document": document})


def to_png(svg: str) -> bytes:
    """Typst brings its own fonts, so this works on a computer that has none."""
    return _typeset(_ONE_PICTURE, None, sys_inputs={"svg": svg}, format="png", ppi=160)


def _typeset(source: bytes, folder: PathLike | None, **options: Any) -> bytes:
    typst = needs("typst", "A PDF or Word document")
    with tempfile.TemporaryDirectory() as empty:
        try:
            return bytes(typst.compile(source, root=str(folder or empty), **options))
        except typst.TypstError as error:
            reason = str(error).splitlines()[0]
            raise TreecompileError(f"Cannot typeset the document: {reason}") from None
