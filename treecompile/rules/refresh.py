"""Measuring a model's rules afresh, on other rows or for another target."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.sources import open_table
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.model import RuleSet, certain
from treecompile.ir.schema import Change, Label, Target
from treecompile.rules.in_place import TableInPlace
from treecompile.rules.labels import described
from treecompile.rules.measure import labelled, read_all
from treecompile.rules.samples import measured_on

_MOST_CLASSES = 10  # a target with more distinct numbers is a quantity


def refreshed(
    model: RuleSet, data: Any, target: str | None, note: str, event: Label | None, name: str | None
) -> RuleSet:
    """The same rules and outcomes, now with the figures of other rows. The earlier ones stay."""
    if data is None:
        raise TreecompileError("Give either data, or a database and its table.")
    before, classes = model.fingerprint, model.target.classes
    if event is not None and not model.target.bounds:
        model = replace(model, target=changed(model.target, event=None))
    table: Table | TableInPlace
    if isinstance(data, TableInPlace):
        table = data
        model = for_target(model, data.labels(target), target) if target else model
    elif target:
        with open_table(data) as source:
            table = source.read({**{c.name: c for c in model.inputs}, target: "apparent"})
        table = labelled(table, target)
        model = for_target(model, table.cells[target], target)
    else:
        table = read_all(data, model)
    if model.fingerprint != before or model.target.classes != classes:
        model = replace(model, evidence={}, cross_validation=None)  # they were of another target
    if event is not None:
        model = described(model, {"event": event})
    change = Change("refresh", table.name, before, note, rows=table.rows)
    model = replace(model, history=(*model.history, change))
    return measured_on(model, table, name)


def for_target(model: RuleSet, cells: Cells, name: str) -> RuleSet:
    """Tie rules that nobody trained to a target. Outcomes that are not its labels are decisions."""
    target = model.target
    labels: list[Label] = [cells.label(value) for value in np.unique(cells.values)]
    is_trained = model.origin.get("method", "sql") != "sql"
    untrained = () if is_trained else model.body.deciding_rules
    if not untrained or not target.classes or set(labels) <= set(target.classes):
        return replace(model, target=changed(target, name=name))
    if target.bounds:
        raise TreecompileError(
            f"The decisions rest on the rate of {target.event!r}, and {name!r} has other labels: "
            f"{some(labels)}. Refresh the rules as they were before --decide."
        )
    outcomes = tuple(each for each in model.outcomes if each is not None)
    are_whole = all(type(each) is int for each in outcomes)
    if cells.kind == "number" and len(labels) > _MOST_CLASSES and are_whole:
        goal = Target(name, label=target.label, unit=target.unit)
        rules = [r if r.then is None else changed(r, then=float(r.then)) for r in untrained]
        if target.event is not None:
            log.warning("%r is a number, so %r is no longer the event.", name, target.event)
    else:
        if target.event not in (None, *labels):
            raise TreecompileError(
                f"The event {target.event!r} is not a label of {name!r}. "
                f"Name the new one with --event: {some(labels)}."
            )
        goal = changed(target, name=name, classes=tuple(sorted(labels)))
        goal = changed(goal, decisions=() if set(outcomes) <= set(labels) else outcomes)
        rules = list(untrained)
    bare = tuple(changed(rule, probabilities=()) for rule in rules)
    body = replace(model.policy("Another target"), rules=certain(bare, goal))
    return replace(model, target=goal, body=body)
