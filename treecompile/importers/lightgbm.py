"""LightGBM, from the text that it saves."""

import json
import re
from typing import Any

import numpy as np

from treecompile.errors import DamagedModel
from treecompile.importers.features import Feature, moved_cuts, replacing, set_bits, truncated_to
from treecompile.importers.foreign import Foreign, ForeignSplit, ForeignTree, Hints, refuse
from treecompile.importers.lightgbm_categories import Candidate, labels_by_place
from treecompile.importers.opening import ModelReader, not_fitted
from treecompile.importers.pipelines import Matrix, class_name
from treecompile.ir.conditions import Condition, Ranges, below
from treecompile.ir.head import Head, Link

SKOPS_TYPES = {
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
}
_LINKS: dict[Link, tuple[str, ...]] = {
    "identity": (
        *("regression", "regression_l1", "huber", "fair", "quantile", "mape"),
        *("lambdarank", "rank_xendcg", "custom"),
    ),
    "logistic": ("binary", "multiclassova", "cross_entropy"),
    "softmax": ("multiclass",),
    "exp": ("poisson", "gamma", "tweedie"),
}
_ZERO = float(np.float32(1e-35))  # dense inputs no larger than this become 0
_HALF = 1.5 * 2**-53  # the greatest score whose probability is not above a half
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NAN_IS_ZERO, _ZERO_IS_MISSING, _NAN_IS_MISSING = range(3)


def from_file(path: str, content: bytes, allow_pickle: bool) -> ModelReader:
    return LightGBMReader(content.decode())


def from_object(model: Any) -> ModelReader:
    """A Booster, or its scikit-learn wrapper."""
    if class_name(model) != "Booster" and not model.__sklearn_is_fitted__():
        raise not_fitted(model)
    return LightGBMReader(getattr(model, "booster_", model).model_to_string(), model)


class LightGBMReader(ModelReader):
    default_name = "Column_{}"

    def __init__(self, text: str, live: Any = None) -> None:
        text = text.replace("\r\n", "\n")
        end = re.search(r"\n(end of trees|feature importances:)", text)  # early v2 has the second
        if not end:
            raise DamagedModel("it is cut off")
        body, self.footer = text[: end.start()], text[end.start() :]
        self.header, *self.trees = (
            dict(line.partition("=")[::2] for line in part.split("\n"))
            for part in re.split(r"\nTree=\d+\n", body)
        )
        names = self.header["feature_names"].split(" ")
        self.width, self.live = len(names), live
        self.names = [] if names == [f"Column_{n}" for n in range(len(names))] else names

    def read(self, matrix: Matrix, hints: Hints) -> Foreign:
        objective, *settings = self.header.get("objective", "custom").split(" ")
        options = dict(setting.partition(":")[::2] for setting in settings)
        link = next((link for link, names in _LINKS.items() if objective in names), None)
        scores = int(self.header.get("num_tree_per_iteration") or self.header["num_class"])
        labels = getattr(self.live, "classes_", None)
        if link is None or (link in ("identity", "exp") and (scores > 1 or labels is not None)):
            raise refuse(f"LightGBM's {objective} objective in this model")
        if any(tree.get("is_linear", "0") != "0" for tree in self.trees):
            raise refuse("LightGBM's linear_tree, whose leaves are formulas,")
        if not all("num_cat" in tree for tree in self.trees):  # its splits mean something else
            raise DamagedModel("its trees are in a format that LightGBM itself no longer loads")
        if not 1 <= scores <= len(self.trees):
            raise DamagedModel("it has too few trees")

        levels = self._levels(matrix.features, hints)
        features, infos = [], self.header["feature_infos"].split(" ")
        for place, (feature, info) in enumerate(zip(matrix.features, infos, strict=False)):
            if levels.get(place):
                feature = feature.numbered(levels[place])
            if info.startswith("["):
                low, high = info.strip("[]").split(":")
                feature = feature.seen_within(float(low), float(high))
            features.append(feature if matrix.is_sparse else feature.after(_tiny_to_zero))
        is_binary = objective == "binary" and type(self.live).__name__ != "LGBMRegressor"
        numbers = [0, 1] if is_binary else []
        if scores > 1:
            numbers = list(range(scores))
        if "sqrt" in options:
            link = "square"
        rounds = len(self.trees) // scores if "average_output" in self.header else 1
        return Foreign(
            f"LightGBM {objective}",
            features,
            [_tree(features, tree, index % scores) for index, tree in enumerate(self.trees)],
            numbers if labels is None else labels.tolist(),
            [0.0] * scores,  # the start is already in the first leaves
            Head(link, float(options.get("sigmoid", 1)), float(rounds), _HALF),
            knows_labels=labels is not None,
            categories={matrix.features[at].column: own for at, own in levels.items()},
        )

    def _levels(self, features: list[Feature], hints: Hints) -> dict[int, list[Any]]:
        """The labels of the pandas categoricals. They are saved in order, but without names."""
        saved = re.search(r"(?m)^pandas_categorical:(.*)", self.footer)
        if not saved:  # the last line, so the labels may be lost
            saves_parameters = self.footer.startswith("\nend of trees")
            if saves_parameters and "\nend of parameters\n" not in self.footer:
                raise DamagedModel("it is cut off")
            return {}
        if not (lists := json.loads(saved[1])):
            return {}
        infos = self.header["feature_infos"].split(" ")
        flagged = {at for at, info in enumerate(infos) if info != "none" and info[0] != "["}
        if listed := re.search(r"(?m)^\[categorical_feature: ([\d,]+)\]", self.footer):
            flagged = set(map(int, listed[1].split(",")))
        columns = [
            Candidate(info, at in flagged, hints.get(feature.column))
            for at, (feature, info) in enumerate(zip(features, infos, strict=True))
        ]
        return labels_by_place(columns, lists)


@moved_cuts
def _tiny_to_zero(cut: float) -> float:
    if 0 <= cut < _ZERO:
        return _ZERO
    return below(-_ZERO) if -_ZERO <= cut < 0 else cut


def _tree(features: list[Feature], tree: dict[str, str], score: int) -> ForeignTree:
    """The splits come first, and then the leaves. LightGBM writes leaf n as ~n."""

    def integers(key: str) -> list[int]:
        return [*map(int, tree.get(key, "").split())]

    leaves = [*map(float, tree["leaf_value"].split())]
    splits, thresholds = len(leaves) - 1, [*map(float, tree.get("threshold", "").split())]
    places, kinds = integers("split_feature"), integers("decision_type")
    bounds, words = integers("cat_boundaries"), integers("cat_threshold")
    left = [child if child >= 0 else splits + ~child for child in integers("left_child")]
    right = [child if child >= 0 else splits + ~child for child in integers("right_child")]

    def split(node: int) -> ForeignSplit | None:
        if node >= splits:
            return None
        feature, kind, threshold = features[places[node]], kinds[node], thresholds[node]
        condition: Condition
        if kind & _CATEGORICAL:
            own = words[bounds[int(threshold)] : bounds[int(threshold) + 1]]
            condition = truncated_to(feature.column, set_bits(own), -1.0)
        else:
            condition = Ranges.span(feature.column, None, threshold, bool(kind & _DEFAULT_LEFT))
            if kind >> 2 == _NAN_IS_ZERO:
                condition = replacing(None, 0.0)(condition)
            elif kind >> 2 == _ZERO_IS_MISSING:
                condition = _tiny_to_zero(replacing(0.0, None)(condition))
        return ForeignSplit(feature, condition, left[node], right[node])

    values = np.array([0.0] * splits + leaves)
    sizes = np.array(integers("internal_count") + integers("leaf_count"), float)
    return ForeignTree(split, values[:, None], sizes, score).with_usable_sizes()
