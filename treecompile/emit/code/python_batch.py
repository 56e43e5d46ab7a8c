"""The tables that `predict_batch` walks. They are the evaluator's own, so both mean the same."""

import re
from collections.abc import Iterable
from typing import Any

from treecompile.emit.code.python_terms import literal
from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet
from treecompile.ir.simplify import by_outcome
from treecompile.ir.tree import Tree
from treecompile.score.nodes import flat_model

_WIDTH = 84
_KERNEL_ONLY = ("tops", "below")


def batch_tables(model: RuleSet) -> dict[str, Any]:
    body = model.body
    if not isinstance(body, Ensemble):
        model = by_outcome(model)
    program = flat_model(model)
    nodes = program.nodes._asdict()
    arrays = {name: _listed(nodes[name].tolist()) for name in nodes if name not in _KERNEL_ONLY}
    arrays["threshold"] = [re.sub("inf|nan", r"math.\g<0>", line) for line in arrays["threshold"]]
    arrays["mask_levels"] = _listed(map(_mask_levels, model.body.trees))
    tables = {
        "arrays": arrays,
        # Masks are quickest on long blocks, and walking on those that stay in the cache.
        "block_cells": "1_000_000" if any(map(_is_large, model.body.trees)) else "2_000_000",
        "numbers": [*map(literal, program.numbers)],
        "coded": {literal(coder.column): _listed(coder.marks) for coder in program.coders},
    }
    if not isinstance(body, Ensemble):
        outcomes = [rule.then for rule in model.rules]
        is_plain = not model.target.classes or not any(
            isinstance(each, str | None) for each in outcomes
        )
        kind = "None" if model.target.classes else "float"
        return tables | {"outcomes": _listed(outcomes), "dtype": kind if is_plain else "object"}
    adds = body.padded_values.T
    return tables | {
        "adds": _listed(adds.ravel().tolist()),
        "width": len(adds),
        "first_score": _listed(body.first_score),
        "group": len(body.groups[0]),
        "dtype": "object" if isinstance(model.outcomes[:1] and model.outcomes[0], str) else "None",
    }


def _mask_levels(tree: Tree) -> int:
    """A mask for each split is quicker than walking, for all of a small tree or the top of any."""
    return 5 if _is_large(tree) else int(tree.depth.max())


def _is_large(tree: Tree) -> bool:
    return len(tree.leaves) > 100


def _listed(values: Iterable[Any]) -> list[str]:
    """Lines of literals."""
    lines, line = [], ""
    for text in map(literal, values):
        if line and len(line) + len(text) + 2 > _WIDTH:
            lines.append(line)
            line = ""
        line += f" {text}," if line else f"{text},"
    return [*lines, line] if line else lines
