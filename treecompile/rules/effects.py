"""What an edit does to real rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed
from numpy.typing import NDArray

from treecompile.ir.model import RuleSet
from treecompile.rules.measure import measured, read_all
from treecompile.rules.samples import as_samples
from treecompile.score.scorer import scorer_for


def differs(before: NDArray[Any], after: NDArray[Any]) -> Any:
    before, after = before.astype(object), after.astype(object)
    return (before != after) & ((before == before) | (after == after))  # noqa: PLR0124 (NaN is a gap)


def with_effect(old: RuleSet, new: RuleSet, data: Any) -> RuleSet:
    """Record the last edit's effect on `data`. Figures that it made stale are measured there."""
    table, scorer, change = read_all(data, old, new), scorer_for(new), new.history[-1]
    moved = differs(scorer_for(old).predict(table), scorer.predict(table))
    reached = None
    if change.rules and change.action != "decide":  # whose rules are those that it left alone
        reached = int(np.isin(scorer.ids, change.rules)[scorer.rule_indices(table)].sum())
    change = changed(change, rows=table.rows, reached=reached, changed=int(moved.sum()))
    new = replace(new, history=(*new.history[:-1], change))
    if new.evidence:
        return new
    return measured(new, as_samples(old, table), has_target=new.target.name in table.cells)
