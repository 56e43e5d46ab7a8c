"""CatBoost's trees, with each split on a combination of columns made a subtree of plain ones."""

from collections import Counter
from typing import Any

import numpy as np

from treecompile.importers.catboost.splits import Questions, Slotted
from treecompile.importers.catboost.statistics import too_large
from treecompile.importers.foreign import ForeignSplit, ForeignTree

MOST_ADDED_LEAVES = 1_000_000  # by combinations, in the whole model

Node = dict[str, Any]  # as it is saved: a "split" with "left" and "right", or "value" and "weight"


def trees_of(document: Any, questions: Questions, scale: float) -> list[ForeignTree]:
    roots = document.get("trees") or [_nested(t, questions) for t in document["oblivious_trees"]]
    trees, allowance = [], MOST_ADDED_LEAVES
    for root in roots:
        splits, leaves = _expanded(root, questions, allowance)
        copies = Counter(map(id, leaves.values()))
        allowance -= len(leaves) - len(copies)
        own = np.array([leaf["value"] for leaf in leaves.values()], float).reshape(len(leaves), -1)
        values = np.zeros((len(splits) + len(leaves), own.shape[1]))
        values[[*leaves]] = scale * own
        # Nothing says how a leaf's rows are shared among its copies, so each gets an equal part.
        sizes = np.zeros(len(values))
        sizes[[*leaves]] = [leaf.get("weight", 0) / copies[id(leaf)] for leaf in leaves.values()]
        for node, split in reversed(splits.items()):
            sizes[node] = sizes[split.left] + sizes[split.right]
        trees.append(ForeignTree(splits.get, values, sizes).with_usable_sizes())
    return trees


def _nested(tree: Any, questions: Questions) -> Node:
    """A symmetric tree has one split for each level, which gives one bit of a leaf's number.

    So the levels may be in any order. Combinations go last, where they multiply the least.
    """
    splits = tree["splits"] or []
    values = np.reshape(tree["leaf_values"], (2 ** len(splits), -1)).tolist()
    weights = tree.get("leaf_weights") or [0] * len(values)
    nodes = {at: {"value": value, "weight": weights[at]} for at, value in enumerate(values)}
    levels = sorted(range(len(splits)), key=lambda level: len(questions.of(splits[level]).axes))
    for level in reversed(levels):
        split, bit = splits[level], 1 << level
        nodes = {at: _joined(split, nodes[at], nodes[at | bit]) for at in nodes if not at & bit}
    return nodes[0]


def _joined(split: Any, left: Node, right: Node) -> Node:
    """Many leaves got no rows, and are zero. A split between two of them would do nothing."""
    if "value" in left and left["value"] == right.get("value"):
        return {"value": left["value"], "weight": left["weight"] + right["weight"]}
    return {"split": split, "left": left, "right": right}


def _expanded(
    root: Node, questions: Questions, allowance: int
) -> tuple[dict[int, ForeignSplit], dict[int, Node]]:
    """The splits and the leaves by their new numbers, parents first."""
    splits: dict[int, ForeignSplit] = {}
    leaves: dict[int, Node] = {}
    reached = set()
    pending: list[tuple[int, Node, dict[Slotted, int]]] = [(0, root, {})]
    while pending:
        number, node, slots = pending.pop()  # `slots` are those that the path has left
        if "split" not in node:
            leaves[number] = node
            reached.add(id(node))
            if len(leaves) - len(reached) > allowance:
                raise too_large(f"would add over {MOST_ADDED_LEAVES:,} rules")
            continue
        question = questions.of(node["split"])
        test = question.next_test(*(slots.get(c, c.every_slot) for c in question.columns))
        if isinstance(test, bool):
            pending.append((number, node["right" if test else "left"], slots))
            continue
        column, mask, condition = test
        left, before = 2 * len(splits) + 1, slots.get(column, column.every_slot)
        splits[number] = ForeignSplit(column.feature, condition, left, left + 1)
        pending.append((left + 1, node, slots | {column: before & ~mask}))
        pending.append((left, node, slots | {column: before & mask}))
    return splits, leaves
