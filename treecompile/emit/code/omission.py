"""Whether an ensemble's file gives reasons, and what it says if they were left out."""

import re

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet
from treecompile.rules.bearings import has_reasons

MOST_EXPLAINED = 50_000  # leaves

_LEFT_OUT = "This file gives no reasons"
_REASON_TABLE = re.compile("node_moves|NODE_MOVES|[nN]odeMoves")


def is_explained(model: RuleSet, explain: bool | None) -> bool:
    """Whether the file has an ensemble's tables of reasons. By default its size decides."""
    if isinstance(model.body, Ensemble):
        is_usual = model.rule_count <= MOST_EXPLAINED and has_reasons(model.body)
        return is_usual if explain is None else explain
    if explain is False:
        raise TreecompileError("Only an ensemble's file can leave explain out.")
    return False


def omission(model: RuleSet, explain: bool | None) -> str:
    """For the file's header."""
    if explain is not None or not isinstance(model.body, Ensemble) or is_explained(model, None):
        return ""
    if not has_reasons(model.body):
        return f"{_LEFT_OUT}, since the outcome does not follow one sum of trees."
    return (
        f"{_LEFT_OUT}, since its trees have more than {MOST_EXPLAINED:,} leaves. "
        "To have explain, export it with --explain."
    )


def explain_in(model: RuleSet, text: str) -> bool | None:
    """The option with which a file was written."""
    if not isinstance(model.body, Ensemble) or _LEFT_OUT in text:
        return None
    return bool(_REASON_TABLE.search(text))
