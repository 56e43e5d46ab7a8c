"""Edits to a model. Each returns a new one, records itself, and leaves no stale figure behind."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError, log, some, unknown
from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.boxes import Box, is_empty
from treecompile.ir.conditions import Condition, Ranges, below, spell_cut
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Change, Label, find_column, natural, one_kind
from treecompile.ir.special import apart, together
from treecompile.ir.spelling import to_number
from treecompile.rules.by_hand import is_reachable, say_what_is_overruled, set_by_hand, spelled
from treecompile.rules.notation import literal, notation
from treecompile.rules.slips import refuse_slip


def move_cutoff(model: RuleSet, name: str, old: object, new: object, note: str) -> RuleSet:
    """Move a threshold wherever it appears, keeping whether the bound itself is included."""
    column = model.columns[find_column(name, model.columns)]
    if column.kind not in ("number", "date"):
        raise TreecompileError(f"{column.name!r} is {column.kind}, so it has no threshold.")
    as_stated = str if column.kind == "date" else plain
    start, end = to_number(column, as_stated(old)), to_number(column, as_stated(new))
    own = [c for c in model.conditions() if c.column == column.name and isinstance(c, Ranges)]
    shown = sorted({spell_cut(cut)[0] for test in own for cut in apart(test, column).numbers.cuts})
    if start not in shown:
        shown.sort(key=lambda cut: abs(cut - start))
        nearest = [natural(column.kind, cut) for cut in shown]
        raise TreecompileError(
            f"{column.name!r} has no threshold at {old}. The nearest: {some(nearest, 6)}."
        )
    if not np.isfinite(end):
        raise TreecompileError(f"A threshold cannot be {new}.")

    def moved(cut: float) -> float:
        value, inclusive = spell_cut(cut)
        if value != start:
            return cut
        return end if inclusive else below(end)

    def move(condition: Condition) -> Condition:
        if condition.column != column.name or not isinstance(condition, Ranges):
            return condition
        numbers, codes, _ = apart(condition, column)  # each code keeps its route
        cuts = [moved(cut) for cut in numbers.cuts]
        if cuts != sorted(set(cuts)):
            raise TreecompileError(
                f"At {new}, that threshold would pass its neighbour in one rule."
            )
        return together(changed(numbers, cuts=tuple(cuts)), codes, column)

    def takes_values(boxes: Sequence[Box]) -> bool:
        return any(column.name not in box or box[column.name].has_values for box in boxes)

    edited = model.with_conditions(move)
    by_hand, touched, lost = set(set_by_hand(model)), [], []
    alternatives = zip(model.alternatives(), edited.alternatives(), strict=True)
    for rule, (before, after) in zip(model.body.deciding_rules, alternatives, strict=False):
        if before != after:
            touched.append(rule.id)
        if rule in by_hand and takes_values(before) and not takes_values(after):
            lost.append(rule)
    if lost:
        raise TreecompileError(
            f"At {new}, no value could meet what was set by hand: {spelled(lost)}. "
            "Stop short of the next threshold, or move that one first."
        )
    what = f"{column.name}: " + " → ".join(literal(natural(column.kind, at)) for at in (start, end))
    change = Change("move", what, model.fingerprint, note, tuple(touched))
    return recorded(replace(edited, evidence={}), change)


def set_outcome(
    model: RuleSet, rule_id: str, then: Label, reason: str | None, note: str, new_decision: bool
) -> RuleSet:
    """The same rows reach the rule, so its counts stay true."""
    old = find_rule(model, rule_id)
    edited, then = with_outcome(model, then, new_decision)
    new = changed(old, then=then, reason=old.reason if reason is None else reason)
    body = model.body.with_deciding_rules(lambda rule: new if rule is old else rule)
    change = Change("outcome", f"{old.then} → {then}", model.fingerprint, note, (old.id,))
    edited = recorded(checked(replace(edited, body=body)), change)
    if old.reason and reason is None and then != old.then:
        log.warning(
            "%s keeps its reason, %r. To change that too, pass --reason.", old.id, old.reason
        )
    if not is_reachable(edited, new):
        log.warning("No row can reach %s, so its outcome changes nothing.", old.id)
    return edited


def override(
    model: RuleSet, boxes: Sequence[Box], then: Label, reason: str, note: str, new_decision: bool
) -> RuleSet:
    """Put a rule before all others. `model` must know the columns of `boxes`."""
    policy, boxes = model.policy("An override"), tuple(box for box in boxes if not is_empty(box))
    if not boxes or not all(boxes):
        raise TreecompileError(f"That condition holds for {'every' if boxes else 'no'} row.")
    ids = [rule.id for rule in policy.rules] + [name for c in model.history for name in c.rules]
    numbers = [int(each[1:]) for each in ids if re.fullmatch("O[0-9]+", each)]
    name = f"O{max(numbers, default=0) + 1}"
    edited, then = with_outcome(model, then, new_decision)
    rules = (Rule(name, then, (), reason), *policy.rules)
    body = Policy((boxes, *policy.listed), policy.tree, rules)
    (when,) = notation(model, [boxes])
    change = Change("override", f"{when} → {then}", model.fingerprint, note or reason, (name,))
    edited = recorded(checked(replace(edited, body=body, evidence={})), change)
    say_what_is_overruled(edited)
    return edited


def find_rule(model: RuleSet, name: str) -> Rule:
    by_id = {rule.id: rule for rule in model.policy("Changing an outcome").rules}
    if name not in by_id:
        raise unknown("rule", name, by_id)
    return by_id[name]


def find_label(what: str, value: object, labels: Sequence[Label]) -> Label:
    """The command line gives every label as text."""
    for label in labels:
        if label == value or str(label) == str(value):
            return label
    raise unknown(what, value, labels)


def with_outcome(model: RuleSet, then: object, new_decision: bool) -> tuple[RuleSet, Label]:
    """An outcome that the model lacks becomes a new decision."""
    target, then = model.target, plain(then)
    if not target.classes:
        try:
            if np.isfinite(number := float(then)):
                return model, number
        except ValueError:
            pass
        raise TreecompileError(f"This model predicts a number, which {then!r} is not.")
    known = [*target.decisions, *target.classes]
    if str(then) in map(str, known):
        return model, find_label("outcome", then, known)
    check_name(model, then, new_decision)
    return replace(model, target=changed(target, decisions=(*target.decisions, then))), then


def check_name(model: RuleSet, decision: Label, is_meant: bool) -> None:
    if not str(decision).strip():
        raise TreecompileError("An outcome needs a name, as in R1=refer or decline=0.5.")
    known = [*model.target.decisions, *model.target.classes]
    if not is_meant and str(decision) not in map(str, known):
        refuse_slip(decision, known)


def plain(value: object) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, Label):
        raise TreecompileError(f"{value!r} must be text, a number or a boolean.")
    return value


def checked(model: RuleSet) -> RuleSet:
    if not one_kind(outcomes := [each for each in model.outcomes if each is not None]):
        raise TreecompileError(f"The outcomes {some(outcomes)} would mix types. Use decide first.")
    return model


def recorded(model: RuleSet, change: Change) -> RuleSet:
    return replace(model, history=(*model.history, change))


def without_stale_figures(old: RuleSet, new: RuleSet) -> RuleSet:
    """Groups were counted by outcome. Name all that an edit has cost, since findings go with it."""
    if lost := [name for name in old.evidence if name not in new.evidence]:
        log.warning(
            "The statistics of %s no longer hold, and were dropped with any findings and reasons "
            "that rest on them. To measure again: edit --refresh with the development data, and "
            "validate with any other.",
            some(lost),
        )
    before, now = old.current_evidence, new.current_evidence
    if before and now and before.has_outcomes and not now.has_outcomes:
        log.warning(
            "The code now carries no confidence, nor reasons that rest on it. To get them back, "
            "use --refresh, with --data that has %r.",
            new.target.name,
        )
    is_chosen_again = new.tradeoff is not None and new.tradeoff is not old.tradeoff
    is_same = new.fingerprint == old.fingerprint and new.target.name == old.target.name
    if old.tradeoff and not is_chosen_again and not (is_same and new.tradeoff):
        log.warning(
            "The rules are no longer as they were decided by %s, so the chart of the cut-offs was "
            "dropped. To get it back, decide that way again.",
            "gain" if old.tradeoff.gains else "share",
        )
        new = replace(new, tradeoff=None)
    if new.groupings and (new.fingerprint, new.outcomes) != (old.fingerprint, old.outcomes):
        columns = some([grouping.column for grouping in new.groupings])
        log.warning("The groups by %s no longer hold, and were dropped.", columns)
        return replace(new, groupings=())
    return new
