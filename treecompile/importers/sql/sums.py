"""A sum of CASEs as an ensemble."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from sqlglot import exp

from treecompile.importers.sql.arithmetic import NUMBERS, exact
from treecompile.importers.sql.choices import Computed, Value, spread_of, types_of, varies
from treecompile.importers.sql.policies import as_tree, multiplied_out
from treecompile.importers.sql.results import ResultReader
from treecompile.importers.sql.shapes import arms_of, is_case, is_sum
from treecompile.importers.sql.values import NotConstant
from treecompile.ir.bodies import Ensemble
from treecompile.ir.curves import EXP_LIMIT
from treecompile.ir.head import Head, Link
from treecompile.ir.schema import Label

_MOST_PLACES = 9


def linked_sum(node: Any, results: ResultReader) -> Ensemble | None:
    """If the node is `EXP(sum)` or `1 / (1 + EXP(-sum))`."""
    link: Link = "exp"
    node = node.unnest()
    if isinstance(node, exp.Div) and _is_one(node.this, results):
        divisor, link = node.expression.unnest(), "logistic"
        sides = [divisor.this, divisor.expression] if isinstance(divisor, exp.Add) else []
        others = [side.unnest() for side in sides if not _is_one(side, results)]
        node = others[0] if len(others) == 1 else None
    if not isinstance(node, exp.Exp) or not is_sum(node.this):
        return None
    sums = as_ensemble(results.value(node.this), 1 if link == "exp" else -1)
    if sums is None or sums.reach > EXP_LIMIT:
        return None
    return replace(sums, head=replace(sums.head, link=link))


def our_classifier(node: Any, results: ResultReader) -> tuple[Ensemble, tuple[Label, ...]] | None:
    """With its classes, if the node is the choice that we write for a boosted model of two."""
    if not is_case(node := node.unnest()):
        return None
    arms, default = arms_of(node)
    while is_case(default.unnest()):
        more, default = arms_of(default.unnest())
        arms += more
    arms = [*((_unclamped(test), then) for test, then in arms[:-1]), arms[-1]]
    if not all(isinstance(test, exp.GT | exp.LT) and is_sum(test.this) for test, _ in arms):
        return None
    *shortcuts, (test, second) = arms
    cut, *classes = map(results.value, (test.expression, default, second))
    if type(cut) not in NUMBERS or any(varies(each) or each is None for each in classes):
        return None
    sums = as_ensemble(total := results.value(test.this))
    if sums is None or not isinstance(test, exp.GT) or classes[0] == classes[1]:
        return None
    for test, then in shortcuts:  # an estimate settles the rows that are clear of the cut
        bound, is_above = results.value(test.expression), isinstance(test, exp.GT)
        if type(bound) not in NUMBERS or results.value(then) != classes[is_above]:
            return None
        if _most_apart(results.value(test.this), total) >= (bound - cut) * (1 if is_above else -1):
            return None
    labels = tuple(float(each) if isinstance(each, Fraction) else each for each in classes)
    return replace(sums, head=replace(sums.head, link="logistic", cut=float(cut))), labels


def _unclamped(test: Any) -> Any:
    """`GREATEST(LEAST(sum, high), low) = high` as `sum > high`, but for the bound itself."""
    outer = test.this.unnest() if isinstance(test, exp.EQ) else None
    if not isinstance(outer, exp.Greatest) or not isinstance(inner := outer.this, exp.Least):
        return test
    has_two_bounds = len(inner.expressions + outer.expressions) == 2
    for sign, clamp in ((exp.GT, inner), (exp.LT, outer)):
        if has_two_bounds and clamp.expressions == [test.expression]:
            return sign(this=inner.this.copy(), expression=test.expression.copy())
    return test


def _most_apart(one: Value, other: Value) -> float:
    """A bound on the gap between two sums. Their trees on one column are added up first."""
    if None in spread_of(one):
        return math.inf
    base, terms = _terms(Computed("-", sum, (one, other)), Fraction(1))
    groups: dict[Any, list[tuple[Fraction, Value]]] = {}
    for weight, term in terms:
        key = (*term.columns,) if len(term.columns) == 1 else as_tree(term)[0].edges
        groups.setdefault(key, []).append((weight, term))
    low = high = base
    for group in groups.values():
        total: Value = Fraction(0)
        for weight, part in group:
            total = Computed("", partial(_weighted, weight), (total, part))
        gaps = as_tree(total)[1]
        low, high = low + min(gaps), high + max(gaps)
    return float(max(-low, high))


def _weighted(weight: Fraction, values: Sequence[Any]) -> Any:
    return values[0] + weight * Fraction(values[1])


def _is_one(node: Any, results: ResultReader) -> bool:
    with suppress(NotConstant):
        return bool(exact(node, results.dialect) == 1)
    return False


def as_ensemble(value: Value, sign: int = 1) -> Ensemble | None:
    """None unless it is a sum of several terms, none of which can be NULL."""
    divisor = Fraction(1)
    while isinstance(value, Computed) and value.sign == "/" and not varies(value.operands[1]):
        if value.operands[1] is None:
            return None
        value, divisor = value.operands[0], divisor * Fraction(value.operands[1])
    base, terms = _terms(value, Fraction(sign if divisor > 0 else -sign))
    is_numeric = all(types_of(term) <= {*NUMBERS, bool} for _, term in terms)
    if len(terms) < 2 or not is_numeric:
        return None
    # A CASE with no ELSE may still cover every row, which shows when it is multiplied out.
    shapes = [(multiplied_out if None in spread_of(t) else as_tree)(t) for _, t in terms]
    trees, leaves = zip(*shapes, strict=True)
    if any(None in own for own in leaves):
        return None
    adds = [[w * Fraction(leaf) for leaf in own] for (w, _), own in zip(terms, leaves, strict=True)]
    scale = 1 if float in types_of(value) else _scale([base, *(x for own in adds for x in own)])
    values = tuple(np.array([[float(x * scale)] for x in own]) for own in adds)
    head = Head(divisor=float(abs(divisor) * scale))
    return Ensemble(trees, values, (0,) * len(trees), (float(base * scale),), head)


def _terms(root: Value, sign: Fraction) -> tuple[Fraction, list[tuple[Fraction, Value]]]:
    """The constant part, and each other part with its weight, in the order of the text."""
    base, terms, pending = Fraction(0), [], [(sign, root)]
    while pending:
        weight, value = pending.pop()
        if not varies(value):
            base += weight * Fraction(value) if isinstance(value, int | Fraction | float) else 0
        elif parts := _parts(value):
            pending += [(weight * own, part) for own, part in reversed(parts)]
        else:
            terms.append((weight, value))
    return base, terms


def _parts(value: Value) -> list[tuple[Any, Value]]:
    """The value as a weighted sum, if it is one."""
    if not isinstance(value, Computed) or not value.sign or None in value.operands[:2]:
        return []
    first, last = value.operands[0], value.operands[-1]
    if value.sign == "=":
        return [(1, first)]
    if value.sign == "+":
        return [(1, first), (1, last)]
    if value.sign == "-":
        return [(1, first), (-1, last)] if len(value.operands) == 2 else [(-1, first)]
    if not varies(last):
        return [(Fraction(last) if value.sign == "*" else 1 / Fraction(last), first)]
    return [(Fraction(first), last)] if value.sign == "*" and not varies(first) else []


def _scale(decimals: list[Fraction]) -> int:
    """Doubles add tenths inexactly, so those are added as whole numbers and divided at the end."""
    if all(Fraction(float(each)) == each for each in decimals):
        return 1
    scales = (10**places for places in range(1, _MOST_PLACES + 1))
    return next((scale for scale in scales if not any(each * scale % 1 for each in decimals)), 1)
