"""A choice as a policy: a tree if each WHEN tests one column, and else a rule list."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from treecompile.errors import TreecompileError
from treecompile.importers.sql.choices import (
    CaseValue,
    Computed,
    Narrowing,
    Value,
    first_test,
    varies,
)
from treecompile.importers.sql.predicates import MOST_BOXES, any_of
from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition
from treecompile.ir.schema import Column
from treecompile.ir.spelling import one_of
from treecompile.ir.tree import Tree

MOST_MULTIPLIED = 10_000  # rules, where sums are multiplied out


class TooManyRules(TreecompileError):
    pass


class _Step(NamedTuple):
    depth: int
    when: list[Box] | None  # None for ELSE
    then: Value  # a choice opens a block


def as_policy(value: Value, columns: Mapping[str, Column]) -> Policy:
    steps = _steps(value)
    if steps is None or _is_a_tree(steps):
        tree, outcomes = as_tree(value)
        return Policy((), tree, _rules(outcomes))
    return _as_list(steps, _rules([s.then for s in steps if not varies(s.then)]), columns)


def as_tree(value: Value) -> tuple[Tree, list[Any]]:
    """With its leaves' values."""
    steps = _steps(value)
    if steps is None or not _is_a_tree(steps):
        return multiplied_out(value)
    ahead = iter(steps)  # which are in preorder

    def branches(is_result: bool) -> list[tuple[Condition, bool]]:
        """Each WHEN splits what is left of its block. Its complement takes NULL, as ELSE does."""
        if is_result:
            return []
        step = next(ahead)
        if step.when is None:
            return []
        (test,) = step.when[0].values()
        return [(test, not varies(step.then)), (~test, False)]

    return build_tree(False, branches)[0], [step.then for step in steps if not varies(step.then)]


def _rules(outcomes: Sequence[Any]) -> tuple[Rule, ...]:
    labels = (float(each) if isinstance(each, Fraction) else each for each in outcomes)
    return tuple(Rule(f"R{number}", then) for number, then in enumerate(labels, 1))


def _is_a_tree(steps: list[_Step]) -> bool:
    return all(len(step.when) == 1 == len(step.when[0]) for step in steps if step.when is not None)


def _steps(root: Value) -> list[_Step] | None:
    """None if there is a sum in it."""
    steps: list[_Step] = []
    pending: list[tuple[int, Any, Value]] = [(0, None, root)]
    while pending:
        depth, when, result = pending.pop()
        if isinstance(result, Computed):
            return None
        if when is not None:
            when = [{test.column: test for test, _ in checks} for checks in when]
        if not isinstance(result, CaseValue):
            steps.append(_Step(depth, when, result))
            continue
        if any(check.is_of_a_sum for check in result.checks):
            return None
        if when is not None:  # an ELSE CASE just continues
            steps.append(_Step(depth, when, result))
            depth += 1
        pending.append((depth, None, result.default))
        pending += [(depth, own, then) for own, then in reversed(result.arms)]
    return steps


def multiplied_out(root: Value) -> tuple[Tree, list[Any]]:
    """Split on one condition after another, until the rest can no longer change the result."""
    rules = 1

    def branches(node: tuple[Value, Box]) -> list[tuple[Condition, tuple[Value, Box]]]:
        nonlocal rules
        value, box = node
        if not varies(value):
            return []
        if (rules := rules + 1) > MOST_MULTIPLIED:
            raise TooManyRules(
                f"Multiplied out, the sum of CASEs makes more than {MOST_MULTIPLIED:,} rules. "
                "Import the sum alone, with --column and with an ELSE in each CASE, "
                "and apply any bands or rounding to its result."
            )
        test = first_test(value)
        boxes = [(side, narrowed(box, [side])) for side in (test, ~test)]
        return [(side, (Narrowing(own[test.column]).of(value), own)) for side, own in boxes]

    start: tuple[Value, Box] = Narrowing(None).of(root), {}
    tree, leaves = build_tree(start, branches)
    return tree, [value for value, _ in leaves]


def _as_list(steps: list[_Step], rules: tuple[Rule, ...], columns: Mapping[str, Column]) -> Policy:
    if not columns:
        raise TreecompileError("The CASE tests no column.")
    never = one_of(next(iter(columns.values())), [])
    listed: list[tuple[Box, ...]] = []
    opened: list[list[Box]] = [[{}]]
    for depth, when, then in steps:
        boxes = opened[depth]
        if when is not None:
            if len(boxes) * len(when) > MOST_BOXES:
                raise TreecompileError(f"A nested WHEN has more than {MOST_BOXES:,} alternatives.")
            boxes = any_of([[narrowed(a, b.values()) for a in boxes for b in when]])
        if varies(then):
            opened[depth + 1 :] = [boxes]
        elif boxes:
            listed.append(tuple(box or {never.column: ~never} for box in boxes))
        else:
            listed.append(({never.column: never},))
    return Policy(tuple(listed[:-1]), Tree.single_leaf(), rules)
