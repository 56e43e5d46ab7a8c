"""scikit-learn's steps that map each number on its own: scalers, bins and the like."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.importers.features import Feature
from treecompile.importers.pipelines import Matrix, as_sparse, class_name, dense
from treecompile.importers.steps.curves import Curve

# The fitted arrays that `transform` reads. Their last axis is the column.
PER_COLUMN = {
    "StandardScaler": ("mean_", "scale_"),
    "MinMaxScaler": ("min_", "scale_"),
    "RobustScaler": ("center_", "scale_"),
    "MaxAbsScaler": ("scale_",),
    "QuantileTransformer": ("quantiles_",),
    "PowerTransformer": ("lambdas_",),
    "KBinsDiscretizer": ("bin_edges_",),
    "Binarizer": (),
}
_PARTIAL = ("PowerTransformer", "QuantileTransformer")  # each may refuse negative numbers


def scaled(what: str, step: Any, matrix: Matrix) -> Matrix:
    features = [
        _curve(what, _for_one_column(step, place), matrix).after(feature)
        for place, feature in enumerate(_seen_by(step, matrix))
    ]
    if class_name(step) in _PARTIAL:
        matrix.trail.partial.extend(features)
    return matrix.typed(features, matrix.arithmetic, matrix.is_sparse)


def powered(what: str, step: Any, matrix: Matrix) -> Matrix:
    """Its own scaler is taken apart from it, as that refuses a power that overflows."""
    power = copy.copy(step)
    power.standardize = False
    matrix = scaled(what, power, matrix)
    return scaled(what, step._scaler, matrix) if step.standardize else matrix


def binned(what: str, step: Any, matrix: Matrix) -> Matrix:
    ordinal, dtype = copy.copy(step), step.dtype or matrix.arithmetic
    ordinal.encode = "ordinal"
    features = []
    for feature, count in zip(scaled(what, ordinal, matrix).features, step.n_bins_, strict=True):
        if step.encode == "ordinal":
            features.append(feature)
        else:
            features += [feature.encoded([n], {n: 1}, 0, 0) for n in range(count)]
    return matrix.typed(features, dtype, step.encode == "onehot")


def _for_one_column(step: Any, place: int) -> Any:
    """A copy of the step, so that a search need not run it on all the other columns."""
    narrow = copy.copy(step)
    vars(narrow).pop("feature_names_in_", None)
    narrow.n_features_in_, narrow.copy = 1, True
    narrow._sklearn_output_config = {"transform": "default"}
    for name in PER_COLUMN[class_name(step)]:
        if getattr(step, name) is not None:
            setattr(narrow, name, getattr(step, name)[..., [place]])
    return narrow


def _curve(what: str, step: Any, matrix: Matrix) -> Curve:
    def function(values: NDArray[Any]) -> Any:
        if not matrix.is_sparse:
            return dense(step.transform(values[:, None]))[:, 0]
        output = step.transform(as_sparse(values[:, None]))
        results = dense(output)[:, 0]
        # XGBoost tells a stored zero from an absent one, so the least float stands for that.
        is_stored = np.diff(as_sparse(output).indptr) > 0
        least = np.copysign(np.finfo(values.dtype).smallest_subnormal, values)
        return np.where(is_stored & (results == 0), least, results)

    return Curve(what, function, matrix.arithmetic, np.ravel(getattr(step, "quantiles_", ())))


def _seen_by(step: Any, matrix: Matrix) -> list[Feature]:
    if hasattr(step, "data_min_"):
        lows, highs = step.data_min_, step.data_max_
    elif hasattr(step, "quantiles_"):
        lows, highs = step.quantiles_[[0, -1]]
    elif getattr(step, "var_", None) is not None:
        reach = 4 * np.sqrt(step.var_)  # which holds 15 in 16 values of any distribution
        lows, highs = step.mean_ - reach, step.mean_ + reach
    else:
        return matrix.features
    return [*map(Feature.seen_within, matrix.features, lows.tolist(), highs.tolist())]
