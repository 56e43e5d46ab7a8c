"""XGBoost, from the JSON that it saves."""

import copy
import json
import math
from collections import defaultdict
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.table import Table
from treecompile.errors import TreecompileError, log, needs
from treecompile.importers.features import Feature, replacing, to_float32, truncated_to
from treecompile.importers.foreign import Foreign, ForeignSplit, ForeignTree, Hints, refuse
from treecompile.importers.opening import Doubt, ModelReader, not_fitted
from treecompile.importers.pipelines import Matrix, class_name
from treecompile.importers.xgboost_missing import suspected_missing
from treecompile.ir.conditions import Condition, Ranges, below, with_missing
from treecompile.ir.head import Head, Link
from treecompile.ir.model import RuleSet

SKOPS_TYPES = {
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
}
_LINKS: dict[Link, tuple[str, ...]] = {
    "identity": (
        *("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror"),
        *("reg:absoluteerror", "reg:quantileerror", "binary:logitraw"),
        *("rank:pairwise", "rank:ndcg", "rank:map"),
    ),
    "logistic": ("binary:logistic", "reg:logistic"),
    "softmax": ("multi:softprob", "multi:softmax"),
    "exp": ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"),
}
_HALF = 1.5 * 2**-24  # the greatest margin whose float32 probability is not above a half


def from_file(path: str, content: bytes, allow_pickle: bool) -> ModelReader:
    if content.startswith((b"{L", b"{i", b"{U")):  # binary JSON
        booster = needs("xgboost", "A .ubj file").Booster(model_file=bytearray(content))
        content = booster.save_raw("json")
    return XGBoostReader(content)


def from_object(model: Any) -> ModelReader:
    """A Booster, or its scikit-learn wrapper."""
    if class_name(model) != "Booster" and not model.__sklearn_is_fitted__():
        raise not_fitted(model)
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    return XGBoostReader(booster.save_raw("json"), model)


class XGBoostReader(ModelReader):
    default_name = "f{}"

    def __init__(self, content: bytes, live: Any = None) -> None:
        document = json.loads(content)
        self.version, self.learner = tuple(document["version"]), document["learner"]
        self.live = live
        self.wrapper = live if hasattr(live, "get_booster") else None
        self.names = [*map(str, self.learner.get("feature_names") or ())]
        self.width = int(self.learner["learner_model_param"]["num_feature"])
        # A wrapper marks its file. Before 2.0 it also wrote its settings and labels there.
        mark = self.learner["attributes"].get("scikit_learn", "{}")
        self.saved_wrapper: dict[str, Any] = json.loads(mark) if live is None else {}
        missing = getattr(self.wrapper, "missing", self.saved_wrapper.get("missing"))
        self.missing = math.nan if missing is None else float(missing)
        self.is_missing_stated = False

    def read(self, matrix: Matrix, hints: Hints) -> Foreign:
        booster, settings = self.learner["gradient_booster"], self.learner["learner_model_param"]
        objective = self.learner["objective"]["name"]
        link = next((link for link, names in _LINKS.items() if objective in names), None)
        if booster["name"] == "gblinear" or link is None:
            raise refuse(f"XGBoost's {'gblinear' if link else objective}")
        model = booster.get("gbtree", booster)["model"]
        if int(settings.get("num_target", 1)) > 1:
            raise refuse("an XGBoost model with several targets")
        if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in model["trees"]):
            raise refuse("XGBoost's multi_strategy='multi_output_tree'")

        scores = int(settings["num_class"]) if link == "softmax" else 1
        features, categories = self._features(matrix, model, hints)
        # DART's weights have moved from beside the model to inside it.
        weights = booster.get("weight_drop") or model.get("weight_drop")
        weights = weights or [1] * len(model["trees"])
        members = list(zip(model["trees"], model["tree_info"], weights, strict=True))
        trees = [_tree(features, *member) for member in members[: self._trees_used(model, scores)]]
        base = [_margin(link, start) for start in np.ravel(json.loads(settings["base_score"]))]
        numbers = self._classes(objective, link, scores)
        labels = self.saved_wrapper.get("classes_", numbers)
        return Foreign(
            f"XGBoost {objective}",
            features,
            trees,
            labels,
            base * scores if len(base) == 1 and scores <= len(trees) else base,
            Head(link, cut=_HALF),
            knows_labels=labels != numbers,
            tolerance=1e-5,  # XGBoost sums in float32
            categories=categories,
        )

    def live_scores(self, frame: pd.DataFrame, foreign: Foreign) -> Any:
        if self.wrapper:
            return super().live_scores(frame, foreign)
        xgboost = needs("xgboost", "A Booster")
        matrix = xgboost.DMatrix(frame, missing=self.missing, enable_categorical=True)
        is_vote = foreign.library.endswith("multi:softmax")  # which gives no probabilities
        scores = self.live.predict(matrix, output_margin=is_vote, validate_features=False)
        return foreign.head.linked(scores.T).T if is_vote else scores

    def state_missing(self, missing: float) -> None:
        if not math.isnan(self.missing) and self.missing != missing:
            raise TreecompileError(f"The model says missing={self.missing:g}. Leave out --missing.")
        self.missing, self.is_missing_stated = missing, True
        if self.wrapper:
            self.live = copy.copy(self.wrapper)
            self.live.missing = missing

    def doubt(self, model: RuleSet, foreign: Foreign, rows: Table) -> Doubt | None:
        """A wrapper knows its own setting, but not whether it was fitted on a sparse matrix."""
        if self.is_missing_stated or not math.isnan(self.missing):
            return None
        only_zero = bool(self.wrapper) or "missing" in self.saved_wrapper
        return suspected_missing(model, foreign, rows, only_zero)

    def _classes(self, objective: str, link: Link, scores: int) -> list[int]:
        mark = self.learner["attributes"].get("scikit_learn", "")
        kind = type(self.wrapper).__name__ if self.wrapper else mark
        if "classifier" in kind.lower() and link not in ("logistic", "softmax"):
            raise refuse(f"XGBClassifier with {objective}, which gives no probabilities,")
        if link == "softmax":
            return list(range(scores))
        is_binary = "classifier" in kind.lower() if kind else objective == "binary:logistic"
        return [0, 1] if is_binary else []

    def _trees_used(self, model: Any, scores: int) -> int:
        """After early stopping a wrapper predicts with the best round, and a Booster with all."""
        attributes, count = self.learner["attributes"], len(model["trees"])
        if "best_iteration" not in attributes:
            return count
        rounds = int(attributes["best_iteration"]) + 1
        best = min(count, scores * self._trees_for_each_score(model, rounds))
        if self.wrapper or self.saved_wrapper:
            return best
        if best < count:
            advice = f"To stop at the best round, import booster[:{rounds}]."
            log.warning("Using all %d trees, as Booster.predict does. %s", count, advice)
        return count

    def _trees_for_each_score(self, model: Any, rounds: int) -> int:
        """A forest grows many trees in a round. Before 1.6 the model does not say how many."""
        if width := model["gbtree_model_param"].get("num_parallel_tree"):
            return rounds * int(width)
        saved = self.saved_wrapper | self.learner["attributes"]
        if limit := saved.get("best_ntree_limit"):
            return int(limit)
        return rounds * int(saved.get("num_parallel_tree") or 1)

    def _features(
        self, matrix: Matrix, model: Any, hints: Hints
    ) -> tuple[list[Feature], dict[str, Any]]:
        kinds = self.learner.get("feature_types") or [""] * self.width
        encodings = model.get("cats", {}).get("enc") or [None] * self.width
        features, categories = [], {}
        top_codes = _top_codes(model)
        columns = zip(matrix.features, kinds, encodings, strict=True)
        for place, (feature, kind, encoding) in enumerate(columns):
            if kind == "c" and (levels := self._levels(feature, encoding, top_codes[place], hints)):
                categories[feature.column] = levels
                feature = feature.numbered(levels)
            if matrix.is_sparse:  # what a sparse matrix leaves out is missing, and not zero
                feature = feature.after(replacing(0.0, None))
            feature = feature.after(to_float32)
            if not math.isnan(self.missing):
                feature = feature.after(replacing(float(np.float32(self.missing)), None))
            features.append(feature)
        return features, categories

    def _levels(self, feature: Feature, encoding: Any, top_code: int, hints: Hints) -> list[Any]:
        """A categorical column's labels in order of code. One given as codes has none."""
        cells = hints.get(feature.column)
        if not encoding or not encoding["values"]:
            # XGBoost then goes by a frame's own codes, even if a later version saved it again.
            if cells and cells.declared and len(cells.levels) > top_code:
                return list(cells.levels)
            if self.version < (3, 1) or (cells and cells.declared):
                raise refuse(
                    f"the categories of {feature.column!r}, which XGBoost before 3.1 drops,",
                    "Pass as data the DataFrame that it was trained on.",
                )
            return []
        if "offsets" not in encoding:
            return list(encoding["values"])
        packed, offsets = bytes(byte % 256 for byte in encoding["values"]), encoding["offsets"]
        if packed.isascii() or self.version >= (3, 4):
            return [packed[start:end].decode() for start, end in pairwise(offsets)]
        # Until 3.4 the offsets count characters and not bytes, so the labels' tail is lost.
        levels = list(cells.levels) if cells and cells.kind == "text" else []
        are_as_long = [0, *accumulate(map(len, levels))] == offsets
        if not are_as_long or not "".join(levels).encode().startswith(packed):
            raise refuse(
                f"the non-ASCII categories of {feature.column!r}, corrupt before XGBoost 3.4,",
                "Pass the training table as data.",
            )
        return levels


def _margin(link: Link, start: Any) -> float:
    """`base_score` is saved as a prediction, except for multiclass."""
    start = np.float32(start)
    if link == "logistic":
        start = np.clip(start, np.float32(1e-6), 1 - np.float32(1e-6))
        return -math.log(1 / start - 1)
    return math.log(start) if link == "exp" else float(start)


def _category_sets(tree: Any) -> dict[int, list[int]]:
    lists = [tree.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes")]
    sets = zip(*lists, strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in sets}


def _top_codes(model: Any) -> dict[int, int]:
    """For each column, the greatest category code that a split names."""
    tops: dict[int, int] = defaultdict(int)
    for tree in model["trees"]:
        for node, codes in _category_sets(tree).items():
            place = tree["split_indices"][node]
            tops[place] = max([tops[place], *codes])
    return tops


def _tree(features: list[Feature], tree: Any, score: int, weight: float) -> ForeignTree:
    with np.errstate(over="ignore"):
        numbers = np.array(tree["split_conditions"], np.float32).astype(np.float64)
    codes = _category_sets(tree)

    def split(node: int) -> ForeignSplit | None:
        left, right = tree["left_children"][node], tree["right_children"][node]
        if left == -1:
            return None
        feature = features[tree["split_indices"][node]]
        condition: Condition
        if node in codes:  # those in the set go right
            condition = ~truncated_to(feature.column, codes[node], below(0.0))
        else:
            condition = Ranges.span(feature.column, None, below(numbers.item(node)))
        condition = with_missing(condition, bool(tree["default_left"][node]))
        return ForeignSplit(feature, condition, left, right)

    values = numbers[:, None] * float(np.float32(weight))
    sizes = np.array(tree.get("sum_hessian", ()), float)
    return ForeignTree(split, values, sizes, score).with_usable_sizes()
