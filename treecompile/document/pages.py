"""The document as Markdown, as one HTML page that works offline, and in a notebook; its tree."""

import base64
import re

from treecompile.document.appendix import Verified
from treecompile.document.blocks import Paragraph
from treecompile.document.content import compose, notice, outline_of
from treecompile.document.performance import MOST_RULES_DRAWN
from treecompile.document.tree_pictures import whole_tree
from treecompile.document.widths import fitted
from treecompile.files import PathLike
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet

_LEAVES_IN_A_CELL, _LEAVES_FOLDED_AWAY = 8, 64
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


def to_svg(model: RuleSet, lang: str = "en", templates: PathLike | None = None) -> str:
    model.policy("A picture of the tree")
    outline = outline_of(model, lang, templates)
    words = outline.words
    footer = words("footer", fingerprint=model.fingerprint)
    footnotes = [*(paragraph.text for paragraph in notice(words)), footer]
    return whole_tree(words, outline.measures, MOST_RULES_DRAWN, footnotes)


def to_notebook(model: RuleSet) -> str:
    """The top of a tree fits a cell. More of it is folded away beneath."""
    outline = outline_of(model)
    words, trees = outline.words, []
    if isinstance(model.body, Policy) and len(model.body.tree) > 1:
        is_small = len(model.body.tree.leaves) <= _LEAVES_IN_A_CELL
        sizes = [_LEAVES_IN_A_CELL] if is_small else [_LEAVES_IN_A_CELL, _LEAVES_FOLDED_AWAY]
        trees = [whole_tree(words, outline.measures, most, []) for most in sizes]
    footer = Paragraph(words("footer", fingerprint=model.fingerprint))
    return words.templates.render(
        "document/notebook.html.j2",
        blocks=[*notice(words), *outline.at_a_glance(), footer],
        trees=trees,
        words=words.catalogue,
    )


def _css_string(text: str) -> str:
    """Any mark is written as its code, so that none can end the string or the style sheet."""
    return '"' + re.sub(r"[^\w ]", lambda mark: f"\\{ord(mark[0]):06x} ", text) + '"'
