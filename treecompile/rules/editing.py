"""What an edit does to real rows, and measuring a model's rules afresh."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.sources import open_table
from treecompile.data.table import Table
from treecompile.ir.model import Policy, RuleSet, certain
from treecompile.ir.schema import Change, Label, Target, has_column
from treecompile.rules.holdout import held_out
from treecompile.rules.measure import coverage, labelled, measured, target_values
from treecompile.score.scorer import Scorer


def read_all(data: Any, *models: RuleSet) -> Table:
    """The columns that any of the models tests, and the last one's target if the table has it."""
    target = models[-1].target
    with open_table(data, list(models[-1].columns)) as source:
        columns = [column for model in models for column in model.inputs]
        columns += [target.as_column()] * has_column(target.name, source.names)
        return source.read({column.name: column for column in columns})


def differs(before: Any, after: Any) -> Any:
    before, after = before.astype(object), after.astype(object)
    return (before != after) & ((before == before) | (after == after))  # noqa: PLR0124 (NaN is a gap)


def with_effect(old: RuleSet, new: RuleSet, data: Any) -> RuleSet:
    """Record the last edit's effect on `data`. Figures that it made stale are measured there."""
    table, scorer, change = read_all(data, old, new), Scorer(new), new.history[-1]
    moved = differs(Scorer(old).predict(table), scorer.predict(table))
    reached = (
        int(np.isin(scorer.ids, change.rules)[scorer.rule_indices(table)].sum())
        if change.rules
        else None
    )
    change = changed(change, rows=table.rows, reached=reached, changed=int(moved.sum()))
    new = replace(new, history=(*new.history[:-1], change))
    if new.evidence:
        return new
    parts = _as_first_split(old, table)
    return measured(new, parts) if parts else _measured_on(new, table)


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


def refreshed(model: RuleSet, data: Any, target: str | None, note: str) -> RuleSet:
    """The same rules with the figures of other rows. The outcomes stay as they are."""
    before = model.fingerprint
    if target:
        with open_table(data) as source:
            table = source.read({**{c.name: c for c in model.inputs}, target: "apparent"})
        model = for_target(model, labelled(table, target), target)
    else:
        table = read_all(data, model)
    change = Change("refresh", table.name, before, note, rows=table.rows)
    return _measured_on(replace(model, history=(*model.history, change)), table)


def for_target(model: RuleSet, table: Table, name: str) -> RuleSet:
    """Tie rules that nobody trained to a target. Outcomes that are not its labels are decisions."""
    target, cells, policy = model.target, table.cells[name], model.body
    labels: list[Label] = [cells.label(value) for value in np.unique(cells.values)]
    is_trained = "method" in model.origin and model.origin["method"] != "sql"
    if (
        is_trained
        or not isinstance(policy, Policy)
        or not target.classes
        or set(labels) <= set(target.classes)
    ):
        return replace(model, target=changed(target, name=name))
    outcomes = tuple(each for each in model.outcomes if each is not None)
    if cells.kind == "number" and len(labels) > 10 and all(type(each) is int for each in outcomes):
        goal, rules = (
            Target(name),
            [changed(r, then=r.then and float(r.then)) for r in policy.rules],
        )
    else:
        goal = changed(target, name=name, classes=tuple(sorted(labels)), event=None)
        goal = changed(goal, decisions=() if set(outcomes) <= set(labels) else outcomes)
        rules = list(policy.rules)
    bare = tuple(changed(rule, probabilities=()) for rule in rules)
    return replace(model, target=goal, body=replace(policy, rules=certain(bare, goal)))


def _measured_on(model: RuleSet, table: Table) -> RuleSet:
    has_target = model.target.name in table.cells
    rows = labelled(table, model.target.name) if has_target else table
    return measured(model, {"development": rows}, has_target)
