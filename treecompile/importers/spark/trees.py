"""Spark's trees, forests and boosted trees."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.errors import DamagedModel
from treecompile.importers.features import Feature
from treecompile.importers.foreign import Foreign, ForeignSplit, ForeignTree, refuse
from treecompile.importers.spark.stages import SparkStage
from treecompile.importers.wrappers.thresholds import by_threshold
from treecompile.ir.conditions import Ranges
from treecompile.ir.head import Floats, Head, Threshold
from treecompile.ir.model import Evidence

MODELS = [
    f"{family}{task}Model"
    for family in ("DecisionTree", "RandomForest", "GBT")
    for task in ("Classification", "Regression")
]


def foreign_of(model: SparkStage, features: list[Feature], labels: Sequence[str]) -> Foreign:
    is_classifier, is_boosted = "Classification" in model.kind, model.kind.startswith("GBT")
    count = int(model.metadata.get("numClasses", 2)) if is_classifier else 0
    has_shares = is_classifier and not is_boosted
    members = _members(model)
    if has_shares and len(labels) == count - 1 and not _has_rows(members, count - 1):
        count -= 1  # the class that handleInvalid="keep" adds for unknown labels
    trees = [_tree(nodes, features, count if has_shares else 0, by) for nodes, by in members]
    classes = [*labels, "__unknown"][:count] if labels else range(count)
    foreign = Foreign(f"Spark {model.kind}", features, trees, classes, knows_labels=bool(labels))

    if is_boosted:
        foreign.base = [0.0]
        foreign.head = Head("logistic", scale=2.0) if is_classifier else Head()
    elif model.kind.startswith("RandomForest"):
        foreign.base, foreign.head = [0.0] * max(1, count), Head(divisor=float(len(trees)))
    elif trees[0].sizes.any():
        foreign.evidence = lambda leaves: _own_figures(trees[0], leaves, has_shares)
    return _with_thresholds(foreign, [*map(float, model.settings.get("thresholds", ()))][:count])


def _with_thresholds(foreign: Foreign, thresholds: list[float]) -> Foreign:
    """Spark picks the first class with the greatest probability / threshold."""
    if len(set(thresholds)) < 2:
        return foreign
    if len(thresholds) > 2:
        raise refuse(f"the unequal thresholds of over two classes, in this {foreign.library},")
    threshold = Threshold(0, thresholds[0] / sum(thresholds))
    return replace(by_threshold(foreign, threshold), notes=threshold.notes())


def _members(model: SparkStage) -> list[tuple[list[Any], float]]:
    """Each tree's nodes, and its weight."""
    if model.kind.startswith("DecisionTree"):
        return [(model.rows(), 1.0)]
    nodes = defaultdict(list)
    for row in model.rows():
        nodes[row["treeID"]].append(row["nodeData"])
    # The names of these columns differ between versions.
    weights = {tree: weight for tree, _, weight in map(dict.values, model.rows("treesMetadata"))}
    if not len(nodes) == len(weights) == model.metadata["numTrees"]:
        raise DamagedModel("some of its trees are absent")
    return [(nodes[tree], weights[tree]) for tree in range(len(nodes))]


def _has_rows(members: list[tuple[list[Any], float]], of_class: int) -> bool:
    return any(node["impurityStats"][of_class] for nodes, _ in members for node in nodes)


def _tree(nodes: list[Any], features: list[Feature], classes: int, weight: float) -> ForeignTree:
    by_id = {node["id"]: node for node in nodes}
    nodes = [by_id[number] for number in range(len(nodes))]

    def split(number: int) -> ForeignSplit | None:
        node = nodes[number]
        if node["leftChild"] < 0:
            return None
        feature = features[node["split"]["featureIndex"]]
        condition = _goes_left(feature.column, node["split"])
        return ForeignSplit(feature, condition, node["leftChild"], node["rightChild"])

    # The weight of each class, or else the rows' weight and two sums.
    statistics: Floats = np.array([node["impurityStats"] for node in nodes], float)
    if classes:
        weights = statistics.sum(1)
        values = statistics[:, :classes] / weights[:, None]
    else:
        weights = statistics[:, 0]
        values = weight * np.array([[node["prediction"]] for node in nodes], float)
    sizes = np.array([node.get("rawCount", -1) for node in nodes], float)  # saved from 3.0
    return ForeignTree(split, values, sizes, weights=weights).with_usable_sizes()


def _goes_left(column: str, split: Any) -> Ranges:
    """Spark tests for the smaller set of categories, so any other value goes with the larger."""
    listed, count = split["leftCategoriesOrThreshold"], split["numCategories"]
    if count < 0:
        return Ranges.span(column, None, listed[0])
    if len(listed) <= count // 2:
        return Ranges.points(column, listed)
    return ~Ranges.points(column, set(range(count)).difference(listed))


def _own_figures(tree: ForeignTree, leaves: list[int], has_shares: bool) -> Evidence:
    """A tree knows its rows. It knows their classes only if nothing weighted them."""
    rows, counts = tree.sizes[leaves].astype(np.int64), None
    if has_shares and np.array_equal(tree.sizes, np.asarray(tree.weights)):
        counts = (tree.values[leaves] * rows[:, None]).round().astype(np.int64)
    return Evidence("the training data", int(rows.sum()), rows, counts)
