"""What `predict_batch` needs. Its tables are the evaluator's own, so both mean the same."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.emit.code.literals import filled_lines
from treecompile.emit.code.python_printer import FORMS, PythonPrinter
from treecompile.emit.code.python_readings import literal
from treecompile.emit.expressions import ATOM
from treecompile.ir.model import RuleSet
from treecompile.ir.simplify import by_outcome
from treecompile.ir.tree import Tree
from treecompile.lower.program import Choice, Constant, Expression, Operation, Program, TreeSum
from treecompile.score.nodes import FlatModel, Nodes, flat_model

_KERNEL_ONLY = ("tops", "below")
_WORTH_RANKING = 40  # comparisons; ranking a column costs what bytes save on so many

Integers = NDArray[np.intp]


class _NumpyPrinter(PythonPrinter):
    """Each value is an array, with an entry for each row."""

    forms = {  # noqa: RUF012
        **FORMS,
        "abs": "np.abs({0})",
        "exp": "np.exp({0})",
        "log": "np.log({0})",
        "curve": "_all_on_curve({all})",
        "max": "np.max([{all}], 0)",
        "clamp": "np.clip({all})",
    }

    def form(self, operation: Operation) -> str:
        is_floor = operation.operator == "max" and isinstance(operation.operands[-1], Constant)
        return "np.maximum({all})" if is_floor else super().form(operation)

    def operand(self, expression: Expression) -> tuple[str, int]:
        if isinstance(expression, TreeSum):
            return "_block_sums(walk)" if expression.width > 1 else "_block_sums(walk)[0]", ATOM
        if not isinstance(expression, Choice):
            return super().operand(expression)
        tests = ", ".join(self.text(test) for test, _ in expression.tested_arms())
        labels: list[Any] = [*(label for _, label in expression.arms), expression.otherwise]
        *places, other = [self.program.model.outcomes.index(label.value) for label in labels]
        return f"_OUTCOMES.take(np.select([{tests}], {places}, {other}))", ATOM


def policy_batch(model: RuleSet) -> dict[str, Any]:
    model = by_outcome(model)
    return _tables(model, [rule.then for rule in model.rules], {})


def ensemble_batch(program: Program) -> dict[str, Any]:
    program = program.only(["prediction"])
    (whole,), numpy = program.sums(), _NumpyPrinter(program)
    ensemble, adds = whole.source, whole.source.padded_values.T
    first_score, base = np.array(ensemble.first_score), np.array(ensemble.base)
    arrays = {"first_score": first_score, "base": base, "adds": adds.ravel()}
    head = [*numpy.assignments(program), f"return {numpy.text(program.outputs['prediction'])}"]
    tables = _tables(program.logic, list(program.model.outcomes), arrays)
    return tables | {"width": len(adds), "group": len(whole.groups[0]), "head": head}


def _tables(model: RuleSet, outcomes: list[Any], more: dict[str, Any]) -> dict[str, Any]:
    flat = flat_model(model)
    nodes = {name: own for name, own in flat.nodes._asdict().items() if name not in _KERNEL_ONLY}
    nodes["is_masked"] = is_masked = _masked(flat, np.array([*map(_mask_levels, model.body.trees)]))
    if (ranks := _ranks(flat.nodes, is_masked)).any():
        nodes["rank"] = ranks
    return {
        "ranked": "rank" in nodes,
        "arrays": {
            name: (
                filled_lines(map(repr, own.tolist())),
                "float" if own.dtype == float else "np.intp",
            )
            for name, own in (nodes | more).items()
        },
        "outcomes": _listed(outcomes),
        "dtype": _dtype(model, outcomes),
        "block_cells": f"{_block_cells(model, 'rank' in nodes):_}",
        "numbers": [*map(literal, flat.numbers)],
        "coded": {literal(coder.column): _listed(coder.marks) for coder in flat.coders},
    }


def _block_cells(model: RuleSet, is_ranked: bool) -> int:
    """Walking is quickest within the cache. On short blocks of bytes, threads wait for the GIL."""
    if any(map(_is_large, model.body.trees)):
        return 1_000_000
    return 5_000_000 if is_ranked else 2_000_000


def _dtype(model: RuleSet, outcomes: list[Any]) -> str:
    if not model.target.classes:
        return "float"
    return "object" if any(isinstance(each, str | None) for each in outcomes) else "None"


def _mask_levels(tree: Tree) -> int:
    """A mask for each split is quicker than walking, for all of a small tree or the top of any."""
    return 5 if _is_large(tree) else int(tree.depth.max())


def _masked(flat: FlatModel, mask_levels: Integers) -> Integers:
    """1 for each split that gets a mask: those in two, from a root down to its tree's limit."""
    nodes = flat.nodes
    is_in_two = ~np.isnan(nodes.threshold)
    is_in_two[[node for node, count in flat.branch_counts.items() if count == 2]] = True
    is_masked = np.zeros(len(is_in_two), np.intp)
    level, levels_left = nodes.roots, mask_levels
    while len(level):
        goes_on = is_in_two[level] & (levels_left > 0)
        is_masked[level[goes_on]] = 1
        first = nodes.first_child[level[goes_on]]
        level, levels_left = np.append(first, first + 1), np.tile(levels_left[goes_on] - 1, 2)
    return is_masked


def _ranks(nodes: Nodes, is_masked: Integers) -> Integers:
    """For a column and sign that many masks compare, the place of each threshold, from 1."""
    ranks = np.zeros(len(is_masked), np.intp)
    cuts = np.flatnonzero(is_masked & ~np.isnan(nodes.threshold))
    scales = 2 * nodes.number[cuts] + (nodes.sign[cuts] > 0)
    for scale in np.flatnonzero(np.bincount(scales) >= _WORTH_RANKING):
        own = cuts[scales == scale]
        ranks[own] = np.unique(nodes.threshold[own], return_inverse=True)[1] + 1
    return ranks


def _is_large(tree: Tree) -> bool:
    return len(tree.leaves) > 100


def _listed(values: Iterable[Any]) -> list[str]:
    return filled_lines(f"{literal(value)}," for value in values)
