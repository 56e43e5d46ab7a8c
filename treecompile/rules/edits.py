"""Edits to a model. Each returns a new one, records itself, and leaves no stale figure behind."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError, some, unknown
from treecompile.ir.boxes import Box, is_empty
from treecompile.ir.conditions import Condition, Ranges, below, spell_cut
from treecompile.ir.model import Ensemble, Policy, Rule, RuleSet
from treecompile.ir.schema import Change, Label, find_column, natural, one_kind
from treecompile.ir.spelling import to_number
from treecompile.ir.tree import Tree
from treecompile.rules.notation import literal, notation


def decide(
    model: RuleSet, bands: Mapping[Label, float], otherwise: Label, event: Any, note: str
) -> RuleSet:
    """Each decision applies where the event's probability is at least its bound."""
    if not model.has_probabilities:
        raise TreecompileError("Deciding by bands needs a model with probabilities.")
    if (event := model.target.event if event is None else event) is None:
        raise TreecompileError(f"Name the event whose rate decides: {some(model.target.classes)}.")
    event = find_label("class", event, model.target.classes)
    rates = [
        float(bound)
        for bound in bands.values()
        if isinstance(bound, Real) and 0 <= float(bound) <= 1
    ]
    if not bands or len(set(rates)) < len(bands):
        raise TreecompileError(
            "Each decision needs a rate of its own, from 0 to 1, as in decline=0.5."
        )
    decisions = [
        *map(_plain, sorted(bands, key=bands.__getitem__, reverse=True)),
        _plain(otherwise),
    ]
    if len(set(decisions)) < len(decisions):
        raise TreecompileError(f"{otherwise!r} cannot be both a band and the rest.")
    bounds, body, index = sorted(rates, reverse=True), model.body, model.target.classes.index(event)
    what = ", ".join(f"{d} ≥ {b}" for d, b in zip(decisions, bounds, strict=False))
    if isinstance(body, Policy):
        rules = tuple(
            changed(rule, then=decisions[sum(rule.probabilities[index] < b for b in bounds)])
            if rule.probabilities
            else rule
            for rule in body.rules
        )
        body = replace(body, rules=rules)
        decisions += [rule.then for rule in rules if rule.then is not None]
    target = changed(
        model.target, decisions=tuple(dict.fromkeys(decisions)), event=event, bounds=tuple(bounds)
    )
    new = _checked(replace(model, target=target, body=body))
    return _recorded(
        new, Change("decide", f"{event}: {what}; {otherwise}", model.fingerprint, note)
    )


def move_cutoff(model: RuleSet, name: str, old: Any, new: Any, note: str) -> RuleSet:
    """Move a cut-off wherever it appears, keeping whether the bound itself is included."""
    column = model.columns[find_column(name, model.columns)]
    if column.kind not in ("number", "date"):
        raise TreecompileError(f"{column.name!r} is {column.kind}, so it has no cut-off.")
    start, end = (
        to_number(column, str(v) if column.kind == "date" else _plain(v)) for v in (old, new)
    )
    own = [c for c in model.conditions() if c.column == column.name and isinstance(c, Ranges)]
    shown = sorted({spell_cut(cut)[0] for condition in own for cut in condition.cuts})
    if start not in shown:
        cutoffs = [
            natural(column.kind, cut) for cut in sorted(shown, key=lambda cut: abs(cut - start))
        ]
        raise TreecompileError(
            f"{column.name!r} has no cut-off at {old}. The nearest: {some(cutoffs, 6)}."
        )
    if not np.isfinite(end):
        raise TreecompileError(f"A cut-off cannot be {new}.")

    def move(condition: Condition) -> Condition:
        if condition.column != column.name or not isinstance(condition, Ranges):
            return condition
        cuts = [
            (end if inclusive else below(end)) if value == start else cut
            for cut, (value, inclusive) in zip(
                condition.cuts, map(spell_cut, condition.cuts), strict=True
            )
        ]
        if cuts != sorted(set(cuts)):
            raise TreecompileError(f"At {new}, that cut-off would pass its neighbour in one rule.")
        return changed(condition, cuts=tuple(cuts))

    body, trees = (
        model.body,
        tuple(Tree(t.depth, tuple(map(move, t.edges))) for t in model.body.trees),
    )
    if isinstance(body, Ensemble):
        edited, touched = replace(model, body=replace(body, trees=trees)), []
    else:
        listed = tuple(
            tuple({n: move(c) for n, c in box.items()} for box in boxes) for boxes in body.listed
        )
        edited = replace(model, body=Policy(listed, trees[0], body.rules))
        pairs = zip(body.rules, model.alternatives(), edited.alternatives(), strict=True)
        touched = [rule.id for rule, before, after in pairs if before != after]
    what = f"{column.name}: " + " → ".join(literal(natural(column.kind, at)) for at in (start, end))
    return _recorded(
        replace(edited, evidence={}), Change("move", what, model.fingerprint, note, tuple(touched))
    )


def set_outcome(model: RuleSet, rule_id: str, then: Any, note: str) -> RuleSet:
    """The same rows reach the rule, so its counts stay true."""
    policy = model.policy("Changing an outcome")
    by_id = {rule.id: rule for rule in policy.rules}
    if (old := by_id.get(rule_id)) is None:
        raise unknown("rule", rule_id, by_id)
    edited, then = _with_outcome(model, then)
    rules = tuple(changed(rule, then=then) if rule is old else rule for rule in policy.rules)
    edited = _checked(replace(edited, body=replace(policy, rules=rules)))
    return _recorded(
        edited, Change("outcome", f"{old.then} → {then}", model.fingerprint, note, (old.id,))
    )


def override(model: RuleSet, boxes: Sequence[Box], then: Any, reason: str, note: str) -> RuleSet:
    """Put a rule before all others. `model` must know the columns of `boxes`."""
    policy, boxes = model.policy("An override"), tuple(box for box in boxes if not is_empty(box))
    if not boxes or not all(boxes):
        raise TreecompileError(f"That condition holds for {'every' if boxes else 'no'} row.")
    ids = [rule.id for rule in policy.rules] + [name for c in model.history for name in c.rules]
    name = (
        f"O{max((int(each[1:]) for each in ids if re.fullmatch('O[0-9]+', each)), default=0) + 1}"
    )
    edited, then = _with_outcome(model, then)
    body = Policy(
        (boxes, *policy.listed), policy.tree, (Rule(name, then, (), reason), *policy.rules)
    )
    (when,) = notation(model, [boxes])
    change = Change("override", f"{when} → {then}", model.fingerprint, note or reason, (name,))
    return _recorded(_checked(replace(edited, body=body, evidence={})), change)


def find_label(what: str, value: Any, labels: Sequence[Label]) -> Label:
    """The command line gives every label as text."""
    for label in labels:
        if label == value or str(label) == str(value):
            return label
    raise unknown(what, value, labels)


def _with_outcome(model: RuleSet, then: Any) -> tuple[RuleSet, Label]:
    """An outcome that the model lacks becomes a new decision."""
    target, then = model.target, _plain(then)
    if not target.classes:
        try:
            if np.isfinite(number := float(then)):
                return model, number
        except ValueError:
            pass
        raise TreecompileError(f"This model predicts a number, which {then!r} is not.")
    known = [*target.decisions, *target.classes]
    if any(str(label).casefold() == str(then).casefold() for label in known):
        return model, find_label("outcome", then, known)
    return replace(model, target=changed(target, decisions=(*target.decisions, then))), then


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, Label):
        raise TreecompileError(f"{value!r} must be text, a number or a boolean.")
    return value


def _checked(model: RuleSet) -> RuleSet:
    if not one_kind(outcomes := [each for each in model.outcomes if each is not None]):
        raise TreecompileError(f"The outcomes {some(outcomes)} would mix types. Use decide first.")
    return model


def _recorded(model: RuleSet, change: Change) -> RuleSet:
    return replace(model, history=(*model.history, change))
