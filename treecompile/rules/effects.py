"""What an edit does to real rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.table import Table
from treecompile.ir.model import RuleSet
from treecompile.rules.holdout import held_out
from treecompile.rules.measure import coverage, measured, read_all, target_values
from treecompile.rules.refresh import measured_on
from treecompile.score.scorer import Scorer


def differs(before: Any, after: Any) -> Any:
    before, after = before.astype(object), after.astype(object)
    return (before != after) & ((before == before) | (after == after))  # noqa: PLR0124 (NaN is a gap)


def with_effect(old: RuleSet, new: RuleSet, data: Any) -> RuleSet:
    """Record the last edit's effect on `data`. Figures that it made stale are measured there."""
    table, scorer, change = read_all(data, old, new), Scorer(new), new.history[-1]
    moved = differs(Scorer(old).predict(table), scorer.predict(table))
    reached = (
        int(np.isin(scorer.ids, change.rules)[scorer.rule_indices(table)].sum())
        if change.rules and change.action != "decide"  # whose rules are those that it left alone
        else None
    )
    change = changed(change, rows=table.rows, reached=reached, changed=int(moved.sum()))
    new = replace(new, history=(*new.history[:-1], change))
    if new.evidence:
        return new
    parts = _as_first_split(old, table)
    return measured(new, parts) if parts else measured_on(new, table)


def _as_first_split(model: RuleSet, table: Table) -> dict[str, Table] | None:
    """If this is the table that the model was trained on, its holdout can be set apart again."""
    before, name, seed = (
        model.evidence.get("holdout"),
        model.target.name,
        model.origin.get("seed", 0),
    )
    if before is None or name not in table.cells or not isinstance(seed, int):
        return None
    rows = table.take(~table.cells[name].missing)
    if rows.rows != sum(each.rows for each in model.evidence.values()):
        return None
    held = held_out(target_values(rows, model.target), before.rows / rows.rows, abs(seed))
    is_same = np.array_equal(coverage(Scorer(model), rows.take(held)).covered, before.covered)
    return {"development": rows.take(~held), "holdout": rows.take(held)} if is_same else None
