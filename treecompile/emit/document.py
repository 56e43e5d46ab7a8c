"""The policy page: the rules and their figures, for people who sign them off."""

from typing import Any

from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.model import RuleSet
from treecompile.rules.table import records

_MARKDOWN_MARKS = {ord(mark): f"\\{mark}" for mark in "\\`*_[]<>|#&~$"} | {10: " ", 13: " "}
_SHARES = ("coverage", "support", "confidence")


def to_markdown(model: RuleSet, templates: PathLike | None = None) -> str:
    def plain(text: str) -> str:
        return text.translate(_MARKDOWN_MARKS)

    return Templates(templates).render("document/policy.md.j2", plain=plain, **_page(model))


def to_html(model: RuleSet, templates: PathLike | None = None) -> str:
    return Templates(templates).render("document/policy.html.j2", **_page(model))


def _page(model: RuleSet) -> dict[str, Any]:
    table = records(model)
    return {
        "target": model.target.name,
        "fingerprint": model.fingerprint,
        "data": model.evidence,
        "caveat": model.caveat,
        "header": [name.replace("_", " ").capitalize() for name in table[0]],
        "rows": [[_cell(name, value) for name, value in record.items()] for record in table],
    }


def _cell(name: str, value: Any) -> str:
    if value is None or name in ("id", "when", "then"):
        return "–" if value is None else str(value)
    if name.endswith(_SHARES):
        return f"{value:.1%}"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
