"""The document as Markdown, as one HTML page that works offline, and in a notebook."""

import base64
import re
from typing import Any

from treecompile.document.blocks import Paragraph
from treecompile.document.content import Verified, compose, notice, sum_summary
from treecompile.document.measures import Measures
from treecompile.document.rule_sections import decision_table
from treecompile.document.wording import Wording
from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.conditions import Categories, Condition
from treecompile.ir.model import Policy, RuleSet

_MARKDOWN_MARKS = re.compile(
    r"[\\`*_\[\]<>|#&~$!@]|(?<=\w):(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )"
)
_NOTEBOOK_RULES = 50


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
    return words.templates.render(
        "document/policy.html.j2",
        document=compose(words, merge, verified),
        words=words.catalogue,
        style=words.templates.source("document/policy.css"),
        script=words.templates.source("document/policy.js"),
        form=_form(words) if isinstance(model.body, Policy) else None,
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
        blocks += [sum_summary(words), Paragraph(words("sum_distill"))]
    blocks.append(Paragraph(words("footer", fingerprint=model.fingerprint)))
    return words.templates.render("document/notebook.html.j2", blocks=blocks)


def _form(words: Wording) -> dict[str, Any]:
    """The fields of "try a case", and the rules as data for its script."""
    model = words.model
    place = {column.name: at for at, column in enumerate(model.inputs)}
    levels: dict[str, dict[Any, None]] = {
        column.name: dict.fromkeys(column.levels) for column in model.inputs
    }
    for test in model.conditions():
        levels[test.column].update(
            dict.fromkeys(sorted(test.levels) if isinstance(test, Categories) else ())
        )

    def as_data(test: Condition) -> dict[str, Any]:
        own = (
            {"levels": sorted(test.levels), "inside": test.all_but}
            if isinstance(test, Categories)
            else {"cuts": test.cuts, "inside": test.lowest}
        )
        return {"field": place[test.column], "missing": test.missing, **own}

    levels |= {c.name: dict.fromkeys((1, 0)) for c in model.inputs if c.kind == "boolean"}
    return {
        "fields": [
            {
                "name": column.name,
                "label": words.field(column) + f" ({column.unit})" * bool(column.unit),
                "kind": column.kind,
                "choices": [(v, words.value(column, v)) for v in levels[column.name]],
            }
            for column in model.inputs
        ],
        "rules": [
            {
                "id": rule.id,
                "then": words.outcome(rule.then),
                "any": [[*map(as_data, box.values())] for box in boxes],
            }
            for rule, boxes in zip(model.rules, model.alternatives(), strict=True)
        ],
    }
