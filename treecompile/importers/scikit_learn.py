"""scikit-learn's trees, forests and gradient boosting. They are read, and never imported."""

from functools import partial
from typing import Any

import numpy as np

from treecompile.importers.features import Feature, to_float32
from treecompile.importers.foreign import Foreign, ForeignTree, Split, refuse
from treecompile.importers.pipelines import Matrix, class_name, through
from treecompile.ir.conditions import Ranges, below
from treecompile.ir.head import Link
from treecompile.ir.model import Evidence

_LINKS: dict[str, Link] = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "HalfLogitLink": "logistic",
    "MultinomialLogit": "softmax",
}


def read(estimator: Any, matrix: Matrix) -> Foreign:
    name = class_name(estimator)
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    if family not in _READERS:
        raise refuse(name, "Trees, forests and boosted trees can be.")
    if getattr(estimator, "n_outputs_", 1) > 1:
        raise refuse(f"{name} with several targets")
    foreign = _READERS[family](estimator, matrix)
    foreign.library = f"scikit-learn {name}"
    foreign.classes = estimator.classes_.tolist() if name.endswith("Classifier") else ()
    return foreign


def _as_float32(matrix: Matrix) -> list[Feature]:
    """All but the histogram boosters round their input to float32, and keep double thresholds."""
    return [feature.after(to_float32) for feature in matrix.features]


def _tree(
    estimator: Any, features: list[Feature], shrink: float = 1, score: int = 0
) -> ForeignTree:
    tree = estimator.tree_
    arrays = (
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
    )

    def split(node: int) -> Split | None:
        left, right, place, threshold, missing_left = (array.item(node) for array in arrays)
        if left < 0:
            return None
        condition = Ranges.span(features[place].column, None, threshold, bool(missing_left))
        return Split(features[place], condition, left, right)

    return ForeignTree(split, shrink * tree.value[:, 0], tree.n_node_samples, score)


def _lone_tree(estimator: Any, matrix: Matrix) -> Foreign:
    trees = [_tree(estimator, _as_float32(matrix))]
    return Foreign("", matrix.features, trees, evidence=partial(_own_figures, estimator))


def _own_figures(estimator: Any, leaves: list[int]) -> Evidence:
    """A tree knows its rows. It knows their classes or spread only if nothing weighted them."""
    tree = estimator.tree_
    rows, values = tree.n_node_samples[leaves].astype(np.int64), tree.value[leaves, 0]
    known = partial(Evidence, "the training data", int(rows.sum()), rows)
    is_weighted = (tree.weighted_n_node_samples != tree.n_node_samples).any()
    if is_weighted or estimator.monotonic_cst is not None:
        return known()
    if hasattr(estimator, "classes_"):
        counts = values * rows[:, None]
        return (
            known(counts.round().astype(np.int64))
            if np.allclose(counts, counts.round())
            else known()
        )
    if estimator.criterion != "squared_error":
        return known()
    return known(moments=np.column_stack([values, np.sqrt(np.maximum(tree.impurity[leaves], 0))]))


def _forest(forest: Any, matrix: Matrix) -> Foreign:
    """The mean of the leaves' probabilities, and not a vote."""
    features = _as_float32(matrix)
    trees = [_tree(tree, features) for tree in forest.estimators_]
    return Foreign("", features, trees, base=[0.0] * trees[0].values.shape[1], divisor=len(trees))


def _gradient_boosting(model: Any, matrix: Matrix) -> Foreign:
    start = model.init_
    if start != "zero" and not (
        class_name(start).startswith("Dummy") and start.strategy != "stratified"
    ):
        raise refuse(f"GradientBoosting with init={class_name(start)}, whose start varies by row,")
    features, link = _as_float32(matrix), type(model._loss.link).__name__
    return Foreign(
        "",
        features,
        [
            _tree(tree, features, model.learning_rate, score)
            for stage in model.estimators_
            for score, tree in enumerate(stage)
        ],
        base=model._raw_predict_init(np.zeros((1, len(features)), np.float32))[0].tolist(),
        link=_LINKS[link],
        scale=2 if link == "HalfLogitLink" else 1,
        cut=below(0.0),  # here a score of exactly 0 is the second class
    )


def _histogram_boosting(model: Any, matrix: Matrix) -> Foreign:
    features = matrix.features
    if model._preprocessor is not None:  # it encodes the categorical columns, and puts them first
        coded = [f for f, flag in zip(features, model.is_categorical_, strict=True) if flag]
        encoder = model._preprocessor.named_transformers_["encoder"]
        plain = [f for f, flag in zip(features, model.is_categorical_, strict=True) if not flag]
        features = through("encoder", encoder, matrix.typed(coded, np.float64)).features + plain

    def tree(predictor: Any, score: int) -> ForeignTree:
        def split(index: int) -> Split | None:
            node = predictor.nodes[index]
            if node["is_leaf"]:
                return None
            feature, missing = features[node["feature_idx"]], bool(node["missing_go_to_left"])
            if node["is_categorical"]:
                words = predictor.raw_left_cat_bitsets[node["bitset_idx"]].tolist()
                codes = [code for code in range(256) if words[code // 32] >> code % 32 & 1]
                condition = Ranges.points(feature.column, codes, missing)
            else:
                condition = Ranges.span(feature.column, None, float(node["num_threshold"]), missing)
            return Split(feature, condition, int(node["left"]), int(node["right"]))

        return ForeignTree(
            split, predictor.nodes["value"][:, None], predictor.nodes["count"], score
        )

    trees = [tree(each, score) for stage in model._predictors for score, each in enumerate(stage)]
    link = _LINKS[type(model._loss.link).__name__]
    return Foreign("", features, trees, base=model._baseline_prediction.ravel().tolist(), link=link)


_READERS = {
    "DecisionTree": _lone_tree,
    "ExtraTree": _lone_tree,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
}
