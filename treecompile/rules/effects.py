"""What an edit does to real rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.rules.in_place import Effect, TableInPlace
from treecompile.rules.measure import measured, read_all
from treecompile.rules.samples import as_samples
from treecompile.score.scorer import scorer_for


def differs(before: NDArray[Any], after: NDArray[Any]) -> Any:
    before, after = before.astype(object), after.astype(object)
    return (before != after) & ((before == before) | (after == after))  # noqa: PLR0124 (NaN is a gap)


def with_effect(old: RuleSet, new: RuleSet, data: Any) -> RuleSet:
    """Record the last edit's effect on `data`. Figures that it made stale are measured there."""
    change = new.history[-1]
    rules = () if change.action == "decide" else change.rules  # which it names as left alone
    table = data if isinstance(data, TableInPlace) else read_all(data, old, new)
    effect = _effect(old, new, rules, table)
    reached = effect.reached if rules else None
    change = changed(change, rows=effect.rows, reached=reached, changed=effect.changed)
    new = replace(new, history=(*new.history[:-1], change))
    if new.evidence:
        return new
    if isinstance(table, TableInPlace):
        return table.measured(new, old, None) if isinstance(new.body, Policy) else new
    return measured(new, as_samples(old, table), has_target=new.target.name in table.cells)


def _effect(
    old: RuleSet, new: RuleSet, rules: Sequence[str], table: Table | TableInPlace
) -> Effect:
    if isinstance(table, TableInPlace):
        return table.effect(old, new, rules)
    scorer = scorer_for(new)
    moved = differs(scorer_for(old).predict(table), scorer.predict(table))
    reached = np.isin(scorer.ids, rules)[scorer.rule_indices(table)].sum() if rules else 0
    return Effect(table.rows, int(reached), int(moved.sum()))
