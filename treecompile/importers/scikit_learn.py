"""scikit-learn's trees, forests and gradient boosting. They are read, and never imported."""

import io
import math
import zipfile
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, needs, some
from treecompile.importers.features import Feature, set_bits, to_float32
from treecompile.importers.foreign import Foreign, ForeignSplit, ForeignTree, Hints, refuse
from treecompile.importers.opening import ModelReader, not_fitted, open_object
from treecompile.importers.pipelines import Matrix, acting_steps, class_name, is_pipeline, through
from treecompile.importers.registry import CATBOOST, LIBRARIES, SCIKIT_LEARN, library_of
from treecompile.importers.steps.skops_types import STEP_TYPES
from treecompile.importers.wrappers import WRAPPERS
from treecompile.ir.conditions import Ranges, below
from treecompile.ir.head import Head, Link
from treecompile.ir.model import Evidence

# The types that skops leaves to its caller to trust, and that the supported models hold.
SKOPS_TYPES = {
    *STEP_TYPES,
    *("numpy.dtype", "builtins.bytearray", "collections.OrderedDict", "collections.defaultdict"),
    *("sklearn.tree._tree.Tree", "sklearn.compose._column_transformer._RemainderColsList"),
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    *("functools.partial", "sklearn.utils.validation.check_array"),
    *("sklearn.calibration._CalibratedClassifier", "sklearn.calibration._SigmoidCalibration"),
    "sklearn.calibration._TemperatureScaling",
}
_NEED_NO_FIT = ("FixedThresholdClassifier", "FrozenEstimator")  # if the model in them is fitted
_LINKS: dict[str, Link] = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "HalfLogitLink": "logistic",
    "MultinomialLogit": "softmax",
}


def from_file(path: str, content: bytes, allow_pickle: bool) -> ModelReader:
    """A skops file or a pickle, which may hold any library's model."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        skops = needs("skops.io", "A skops file")
        asked = skops.get_untrusted_types(data=content)
        trusted = {name for library in LIBRARIES for name in library.load().SKOPS_TYPES}
        if unknown := sorted(set(asked) - trusted):
            raise TreecompileError(
                f"{path} holds types that no supported model has: {some(unknown)}."
            )
        return open_object(skops.loads(content, trusted=asked))
    if not allow_pickle:
        raise TreecompileError(
            f"{path} looks like a pickle, and loading one runs code. If you trust it, pass "
            "--allow-pickle (in Python, allow_pickle=True)."
        )
    return open_object(needs("joblib", "A pickle").load(io.BytesIO(content)))


def from_object(model: Any) -> ModelReader:
    return EstimatorReader(model)


class EstimatorReader(ModelReader):
    """A scikit-learn model, or a pipeline that ends in any supported model."""

    default_name = "x{}"

    def __init__(self, model: Any) -> None:
        self.live = self.last = model
        self.steps: list[tuple[str, Any]] = []
        while is_pipeline(self.last):
            *steps, (_, self.last) = self.last.steps
            self.steps += acting_steps(steps)
        first = self.steps[0][1] if self.steps else self.last
        while _name(first) in _NEED_NO_FIT and not hasattr(first, "n_features_in_"):
            first = first.estimator
        if not hasattr(first, "n_features_in_"):
            raise not_fitted(first)
        self.fitted_names = _fitted_names(first)
        self.names = [*map(str, self.fitted_names)]
        self.width = first.n_features_in_

    def read(self, matrix: Matrix, hints: Hints) -> Foreign:
        for name, step in self.steps:
            matrix = through(name, step, matrix)
        name = _name(self.last)
        if name == "FrozenEstimator":
            return open_object(self.last.estimator).read(matrix, hints)
        is_search = hasattr(self.last, "best_estimator_")
        if is_search or library_of(self.last) not in (None, SCIKIT_LEARN):
            return open_object(self.last).read(matrix, hints)
        if name in WRAPPERS:
            foreign = WRAPPERS[name](
                self.last, matrix, lambda member, own: open_object(member).read(own, hints)
            )
            return replace(foreign, library=f"{name} of {foreign.library}")
        family = name.removesuffix("Classifier").removesuffix("Regressor")
        if family not in _READERS:
            raise refuse(name, "Trees, forests and boosted trees can be.")
        if getattr(self.last, "n_outputs_", 1) > 1:
            raise refuse(f"{name} with several targets")
        foreign = _READERS[family](self.last, matrix)
        foreign.library = f"scikit-learn {name}"
        if name.endswith("Classifier"):
            foreign.classes = self.last.classes_.tolist()
        return foreign

    def live_scores(self, frame: pd.DataFrame, foreign: Foreign) -> Any:
        frame = self._named(frame)
        if "anomaly_score" in foreign.notes:
            return -self.live.score_samples(frame)
        return super().live_scores(frame, foreign)

    def live_classes(self, frame: pd.DataFrame, foreign: Foreign) -> Any:
        has_own_way = foreign.notes or _name(self.last) in WRAPPERS
        return self.live.predict(self._named(frame)) if foreign.classes and has_own_way else None

    def _named(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.set_axis(self.fitted_names or frame.columns, axis=1)


def _fitted_names(model: Any) -> list[Any]:
    """A wrapper copies its model's column names, but CatBoost keeps them elsewhere."""
    while model is not None and not hasattr(model, "feature_names_in_"):
        if library_of(model) is CATBOOST and model.is_fitted():
            return list(open_object(model).names)
        folds = getattr(model, "calibrated_classifiers_", None)
        inner = getattr(model, "estimator_", getattr(model, "regressor_", None))
        model = folds[0].estimator if folds else inner
    return list(getattr(model, "feature_names_in_", ()))


def _name(model: object) -> str:
    """imbalanced-learn's ensembles differ from scikit-learn's only in how they are fitted."""
    kind = type(model)
    return kind.__name__ if kind.__module__.startswith("imblearn.ensemble.") else class_name(model)


def _as_float32(matrix: Matrix) -> list[Feature]:
    """All but the histogram boosters round their input to float32, and keep double thresholds."""
    return [feature.after(to_float32) for feature in matrix.features]


def _tree(
    estimator: Any, features: list[Feature], shrink: float = 1, score: int = 0
) -> ForeignTree:
    tree = estimator.tree_
    left, right, places = tree.children_left, tree.children_right, tree.feature
    thresholds, missing_left = tree.threshold, tree.missing_go_to_left

    def split(node: int) -> ForeignSplit | None:
        if left.item(node) < 0:
            return None
        feature, missing = features[places.item(node)], bool(missing_left.item(node))
        condition = Ranges.span(feature.column, None, thresholds.item(node), missing)
        return ForeignSplit(feature, condition, left.item(node), right.item(node))

    values = shrink * tree.value[:, 0]
    return ForeignTree(split, values, tree.n_node_samples, score, tree.weighted_n_node_samples)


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
        are_whole = np.allclose(counts, counts.round())
        return known(counts.round().astype(np.int64) if are_whole else None)
    if estimator.criterion != "squared_error":
        return known()
    return known(moments=np.column_stack([values, np.sqrt(np.maximum(tree.impurity[leaves], 0))]))


def _forest(forest: Any, matrix: Matrix) -> Foreign:
    """The mean of the leaves' probabilities, and not a vote."""
    features = _as_float32(matrix)
    trees = [_tree(tree, features) for tree in forest.estimators_]
    base = [0.0] * trees[0].values.shape[1]
    return Foreign("", features, trees, base=base, head=Head(divisor=float(len(trees))))


def _isolation_forest(forest: Any, matrix: Matrix) -> Foreign:
    """The anomaly score, 2 ** -(mean depth / usual depth), stands as the probability of -1."""
    features, trees = _as_float32(matrix), []
    for number, estimator in enumerate(forest.estimators_):
        own = [features[at] for at in forest.estimators_features_[number]]
        tree = _tree(estimator, features if len(own) == len(features) else own)
        depths = (
            forest._decision_path_lengths[number] + forest._average_path_length_per_tree[number]
        )
        trees.append(tree._replace(values=1.0 - depths[:, None]))
    usual, least = len(trees) * _usual_depth(forest._max_samples), -forest.offset_
    if not usual:
        raise refuse("an IsolationForest whose trees each saw one row")
    # The offset is often one row's own score, and that row is no anomaly.
    head = Head("exp", math.log(2), usual, cut=math.log(least) + 1e-14)
    return Foreign("", features, trees, (1, -1), [0.0], head, notes={"anomaly_score": float(least)})


def _usual_depth(rows: int) -> float:
    """Of a row in a random tree."""
    if rows <= 2:
        return rows - 1.0
    return 2 * (math.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows


def _gradient_boosting(model: Any, matrix: Matrix) -> Foreign:
    start = model.init_
    is_constant = class_name(start).startswith("Dummy") and start.strategy != "stratified"
    if start != "zero" and not is_constant:
        raise refuse(f"GradientBoosting with init={class_name(start)}, whose start varies by row,")
    features, link = _as_float32(matrix), type(model._loss.link).__name__
    trees = [
        _tree(tree, features, model.learning_rate, score)
        for stage in model.estimators_
        for score, tree in enumerate(stage)
    ]
    base = model._raw_predict_init(np.zeros((1, len(features)), np.float32))[0].tolist()
    scale = 2.0 if link == "HalfLogitLink" else 1.0
    head = Head(_LINKS[link], scale, cut=below(0.0))  # a score of exactly 0 is the second class
    return Foreign("", features, trees, base=base, head=head)


def _histogram_boosting(model: Any, matrix: Matrix) -> Foreign:
    features = matrix.features
    if model._preprocessor is not None:  # it encodes the categorical columns, and puts them first
        coded = [f for f, flag in zip(features, model.is_categorical_, strict=True) if flag]
        encoder = model._preprocessor.named_transformers_["encoder"]
        plain = [f for f, flag in zip(features, model.is_categorical_, strict=True) if not flag]
        features = through("encoder", encoder, matrix.typed(coded, np.float64)).features + plain

    def tree(predictor: Any, score: int) -> ForeignTree:
        nodes = predictor.nodes

        def split(index: int) -> ForeignSplit | None:
            node = nodes[index]
            if node["is_leaf"]:
                return None
            feature, missing = features[node["feature_idx"]], bool(node["missing_go_to_left"])
            if node["is_categorical"]:
                codes = set_bits(predictor.raw_left_cat_bitsets[node["bitset_idx"]].tolist())
                condition = Ranges.points(feature.column, codes, missing)
            else:
                condition = Ranges.span(feature.column, None, float(node["num_threshold"]), missing)
            return ForeignSplit(feature, condition, int(node["left"]), int(node["right"]))

        return ForeignTree(split, nodes["value"][:, None], nodes["count"], score)

    trees = [tree(each, score) for stage in model._predictors for score, each in enumerate(stage)]
    head = Head(_LINKS[type(model._loss.link).__name__])
    return Foreign("", features, trees, base=model._baseline_prediction.ravel().tolist(), head=head)


_READERS = {
    "DecisionTree": _lone_tree,
    "ExtraTree": _lone_tree,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "BalancedRandomForest": _forest,
    "IsolationForest": _isolation_forest,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
}
