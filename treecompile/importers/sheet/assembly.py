"""A table's rows as a policy: overrides before a tree where they allow it, and else a list."""

import re
from itertools import groupby

import numpy as np
from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError, log
from treecompile.importers.sheet.overlaps import Overlap, example
from treecompile.importers.sheet.regrow import regrown
from treecompile.importers.sheet.rows import Row
from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.boxes import Box
from treecompile.ir.model import RuleSet
from treecompile.ir.regions import Regions
from treecompile.ir.tree import Tree

_ID = re.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")  # as the rules file allows


def name_new_rows(rows: list[Row], overlaps: list[Overlap], model: RuleSet) -> None:
    """An id is never used twice, not even that of a rule which is gone."""
    used = _used_ids(model)
    overrides = {overlap.upper for overlap in overlaps}
    unnamed = []
    for row in [row for row in rows if row.was is None]:
        if _ID.fullmatch(row.id) and row.id not in used:
            used.add(row.id)
        else:
            unnamed.append(row)
    for row in unnamed:
        typed, row.id = row.id, _next_id("O" if row in overrides else "R", used)
        if typed:
            log.warning("Row %d cannot have the id %r, so it is %s.", row.line + 1, typed, row.id)


def assembled(rows: list[Row], overlaps: list[Overlap], model: RuleSet) -> Policy:
    for row in rows[:-1]:
        if not row.box:
            raise TreecompileError(
                f"Row {row.line + 1} has no condition, so no case could reach the rows below it. "
                "Give it one, or move it to the foot of the table."
            )
    is_swapped = any(overlap.is_swapped for overlap in overlaps)
    if not is_swapped and all(row.was and not row.is_reworded for row in rows):
        rows = sorted(rows, key=lambda row: row.was.place if row.was else 0)  # undo a harmless sort
    # A new row that takes no other row's cases is a leaf, as when a rule is split in two.
    beside_leaves = {each.upper for each in overlaps if each.lower.is_leaf}
    leaves = [row for row in rows if row.is_leaf or not (row.was or row in beside_leaves)]
    is_leaf, grown = set(leaves), None
    if not any(overlap.upper in is_leaf for overlap in overlaps):
        grown = regrown(leaves, model.policy("A table").tree)
    if grown:
        return _policy([row for row in rows if row not in is_leaf], *grown, model)
    if not rows[-1].box:
        return _policy(rows[:-1], Tree.single_leaf(), rows[-1:], model)
    name = "gap" if "gap" not in {row.id for row in rows} else _next_id("gap", _used_ids(model))
    return _policy(rows, Tree.single_leaf(), [Row(rows[-1].line + 1, name, None, {}, "")], model)


def _policy(listed: list[Row], tree: Tree, leaves: list[Row], model: RuleSet) -> Policy:
    groups = _alternatives(listed, model, {row.id for row in [*listed, *leaves]})
    rules = [_rule(group[0]) for group in groups] + [_rule(row) for row in leaves]
    if model.has_probabilities:
        # An override leaves the risk to the rules below it. Any other new rule needs its own.
        rated = [row for row in [*listed, *leaves] if row.was and row.was.rule.probabilities]
        for at, row in enumerate([*(group[0] for group in groups), *leaves]):
            if rules[at].probabilities:
                continue
            below = [each for each in rated if each.line > row.line]
            is_left = len(tree) == 1 and example(row.box, below, model.columns) is not None
            if at >= len(groups) or (is_left and row.was is None):
                rules[at] = changed(rules[at], probabilities=_risk_of(row.box, model))
    boxes = tuple(tuple(row.box for row in group) for group in groups)
    return Policy(boxes, tree, tuple(rules))


def _alternatives(listed: list[Row], model: RuleSet, ids: set[str]) -> list[list[Row]]:
    """A rule's rows stay one rule while they are neighbours, and have one outcome."""
    groups = [list(group) for _, group in groupby(listed, lambda row: (row.id, row.then))]
    used, seen = ids | _used_ids(model), set()
    for group in groups:
        if (name := group[0].id) in seen:
            own = _next_id("O", used)
            log.warning("Row %d has parted from %s, so it is %s.", group[0].line + 1, name, own)
            for row in group:
                row.id = own
        seen.add(name)
    return groups


def _rule(row: Row) -> Rule:
    if row.was is None:
        return Rule(row.id, row.then)
    old = row.was.rule
    if old.reason and row.then != old.then:
        note = "%s keeps its reason, %r. To change that, use edit --reason."
        log.warning(note, row.id, old.reason)
    return changed(old, id=row.id, then=row.then)


def _risk_of(box: Box, model: RuleSet) -> tuple[float, ...]:
    """The probabilities of the rules that had these cases, averaged by their rows."""
    estimator, evidence = model.estimator, model.evidence.get("development")
    regions = Regions(estimator.policy("A table"))
    sources = sorted({rule for rule, _ in regions.meeting(box)}) or [estimator.rule_count - 1]
    rules = [estimator.rules[rule] for rule in sources]
    if len(rules) == 1:
        return rules[0].probabilities
    covered = evidence.covered.tolist() if evidence else []
    sizes = dict(zip((rule.id for rule in model.rules), covered, strict=False))
    weights = [max(1, sizes.get(rule.id, 1)) for rule in rules]
    return tuple(np.average([rule.probabilities for rule in rules], 0, weights).tolist())


def _used_ids(model: RuleSet) -> set[str]:
    return {rule.id for rule in model.rules} | {n for change in model.history for n in change.rules}


def _next_id(prefix: str, used: set[str]) -> str:
    numbers = [int(name[len(prefix) :]) for name in used if re.fullmatch(f"{prefix}[0-9]+", name)]
    name = f"{prefix}{max(numbers, default=0) + 1}"
    used.add(name)
    return name
