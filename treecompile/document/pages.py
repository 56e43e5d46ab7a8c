"""The document as Markdown, as one HTML page that works offline, and in a notebook."""

import base64
import re
from typing import Any

from treecompile.document.appendix import Verified
from treecompile.document.blocks import Paragraph
from treecompile.document.content import compose, notice
from treecompile.document.form import form_of
from treecompile.document.links import Links
from treecompile.document.measures import Measures
from treecompile.document.rule_sections import decision_table
from treecompile.document.summary import what_it_does
from treecompile.document.widths import fitted
from treecompile.document.wording import Wording
from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet

_MARKDOWN_MARKS = re.compile(
    r"[\\`*_\[\]<>|#&~$!@]|(?<=\w):(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )"
)
_NOTEBOOK_RULES = 50
_SCRIPTS = ("page.js", "numbers.js", "dates.js", "case.js", "table.js")


def to_markdown(
    model: RuleSet, lang: str = "en", templates: PathLike | None = None, merge: bool = False
) -> str:
    def plain(text: str) -> str:
        return "<br>".join(_MARKDOWN_MARKS.sub(r"\\\g<0>", line) for line in text.split("\n"))

    def address(svg: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()

    words = Wording(model, lang, Templates(templates))
    return words.templates.render(
        "document/policy.md.j2", document=compose(words, merge), plain=plain, address=address
    )


def to_html(
    model: RuleSet,
    lang: str = "en",
    templates: PathLike | None = None,
    merge: bool = False,
    verified: Verified = (),
) -> str:
    words = Wording(model, lang, Templates(templates))
    document = fitted(compose(words, merge, verified))
    has_rules = isinstance(model.body, Policy)
    scripts = _SCRIPTS if has_rules else _SCRIPTS[:1]
    return words.templates.render(
        "document/policy.html.j2",
        document=document,
        words=words.catalogue,
        style=words.templates.source("document/policy.css"),
        script="\n".join(words.templates.source(f"document/{name}") or "" for name in scripts),
        form=form_of(words) if has_rules else None,
        links=Links(words, document.blocks) if has_rules else None,
        css_footer=_css_string(document.footer),
    )


def to_notebook(model: RuleSet) -> str:
    words = Wording(model)
    blocks: list[Any] = [*notice(words)]
    if isinstance(model.body, Policy):
        blocks.append(decision_table(words, Measures(words), _NOTEBOOK_RULES))
        blocks.append(
            Paragraph(words("notebook", shown=len(blocks[-1].rows), rules=model.rule_count))
        )
    else:
        blocks += [Paragraph(what_it_does(words)), Paragraph(words("sum_distill"))]
    blocks.append(Paragraph(words("footer", fingerprint=model.fingerprint)))
    return words.templates.render("document/notebook.html.j2", blocks=blocks)


def _css_string(text: str) -> str:
    """Any mark is written as its code, so that none can end the string or the style sheet."""
    return '"' + re.sub(r"[^\w ]", lambda mark: f"\\{ord(mark[0]):06x} ", text) + '"'
