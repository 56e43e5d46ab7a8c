"""The document as Markdown, as one HTML page that works offline, and in a notebook."""

import base64
import re

from treecompile.document.appendix import Verified
from treecompile.document.blocks import Paragraph
from treecompile.document.content import compose, notice, outline_of
from treecompile.document.widths import fitted
from treecompile.files import PathLike
from treecompile.ir.model import RuleSet

_MARKDOWN_MARKS = re.compile(
    r"[\\`*_\[\]<>|#&~$!@]|(?<=\w):(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )"
)


def to_markdown(
    model: RuleSet, lang: str = "en", templates: PathLike | None = None, merge: bool = False
) -> str:
    def plain(text: str) -> str:
        return "<br>".join(_MARKDOWN_MARKS.sub(r"\\\g<0>", line) for line in text.split("\n"))

    def address(svg: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()

    outline = outline_of(model, lang, templates)
    return outline.words.templates.render(
        "document/policy.md.j2", document=compose(outline, merge), plain=plain, address=address
    )


def to_html(
    model: RuleSet,
    lang: str = "en",
    templates: PathLike | None = None,
    merge: bool = False,
    verified: Verified = (),
) -> str:
    outline = outline_of(model, lang, templates)
    words, document = outline.words, fitted(compose(outline, merge, verified))
    scripts = [words.templates.source(f"document/{name}") or "" for name in outline.scripts]
    return words.templates.render(
        "document/policy.html.j2",
        document=document,
        words=words.catalogue,
        style=words.templates.source("document/policy.css"),
        script="\n".join(scripts),
        css_footer=_css_string(document.footer),
        **outline.page_tools(document),
    )


def to_notebook(model: RuleSet) -> str:
    outline = outline_of(model)
    words = outline.words
    footer = Paragraph(words("footer", fingerprint=model.fingerprint))
    blocks = [*notice(words), *outline.at_a_glance(), footer]
    return words.templates.render("document/notebook.html.j2", blocks=blocks)


def _css_string(text: str) -> str:
    """Any mark is written as its code, so that none can end the string or the style sheet."""
    return '"' + re.sub(r"[^\w ]", lambda mark: f"\\{ord(mark[0]):06x} ", text) + '"'
