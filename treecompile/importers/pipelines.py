"""scikit-learn's preprocessing steps, folded into the features that a model sees."""

import copy
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from treecompile.importers.features import Feature, replacing, rising, to_float32
from treecompile.importers.foreign import refuse
from treecompile.importers.registry import library_of
from treecompile.ir.conditions import Categories, Condition, Ranges


@dataclass(frozen=True)
class Matrix:
    """What passes from step to step."""

    features: list[Feature]
    dtypes: list[DTypeLike]  # a step computes in float32 if all that it gets fits that
    is_sparse: bool = False
    has_data: bool = True  # else the raw columns' dtypes are not known

    @property
    def arithmetic(self) -> type[np.floating]:
        return np.float32 if np.result_type(*self.dtypes) == np.float32 else np.float64

    def typed(self, features: list[Feature], dtype: DTypeLike, is_sparse: bool = False) -> "Matrix":
        return Matrix(features, [dtype] * len(features), is_sparse, self.has_data)


def class_name(estimator: object) -> str:
    """The name, if the class is the library's own. A subclass may predict in another way."""
    kind = type(estimator)
    return kind.__name__ if library_of(estimator) else f"{kind.__module__}.{kind.__name__}"


def through(name: str, step: Any, matrix: Matrix) -> Matrix:
    is_identity = class_name(step) == "FunctionTransformer" and step.func is None
    if is_identity or step in (None, "passthrough"):
        return matrix
    if class_name(step) not in _STEPS:
        raise refuse(f"the step {name!r} ({class_name(step)})", "Apply it to the data beforehand.")
    if _was_fitted_on_float32(step) and matrix.arithmetic is not np.float32 and not matrix.has_data:
        raise refuse(
            f"the step {name!r}, which was fitted on float32 and rounds doubles in another way,",
            "Pass as data some rows of the type that you score.",
        )
    return _STEPS[class_name(step)](step, matrix)


def _was_fitted_on_float32(step: Any) -> bool:
    """A StandardScaler keeps no sign of it."""
    statistics = getattr(step, "data_min_", getattr(step, "center_", None))
    return bool(getattr(step, "_fit_dtype", getattr(statistics, "dtype", None)) == np.float32)


def _pipeline(pipeline: Any, matrix: Matrix) -> Matrix:
    for name, step in pipeline.steps:
        matrix = through(name, step, matrix)
    return matrix


def _column_transformer(transformer: Any, matrix: Matrix) -> Matrix:
    features, dtypes = [], []
    for name, step, _ in transformer.transformers_:
        places = transformer._transformer_to_input_indices[name]
        if step == "drop" or not len(places):
            continue
        if (transformer.transformer_weights or {}).get(name, 1) != 1:
            raise refuse(f"the transformer_weights of {name!r}")
        own = [matrix.features[i] for i in places], [matrix.dtypes[i] for i in places]
        part = through(name, step, Matrix(*own, matrix.is_sparse, matrix.has_data))
        features += part.features
        dtypes += part.dtypes
    return Matrix(features, dtypes, transformer.sparse_output_, matrix.has_data)


def _scaler(scaler: Any, matrix: Matrix) -> Matrix:
    """Repeat the scaler's own arithmetic, so that the raw cut is exact to the last bit."""
    name, dtype = class_name(scaler), matrix.arithmetic
    if name == "MinMaxScaler":
        shifts, scales = scaler.min_, scaler.scale_
    elif name == "StandardScaler":
        shifts = np.asarray(scaler.mean_ if scaler.with_mean else 0, dtype)
        scales = scaler.scale_ if scaler.with_std else 1
        scales = np.asarray(scales, np.float64 if matrix.is_sparse else dtype)
    else:
        shifts = scaler.center_ if scaler.with_centering else 0
        scales = scaler.scale_ if scaler.with_scaling else 1

    def scaled(feature: Feature, shift: float, scale: float) -> Feature:
        def function(x: float) -> float:
            with np.errstate(all="ignore"):
                if name == "MinMaxScaler":
                    result = float(dtype(float(dtype(x * scale)) + shift))
                    return float(np.clip(result, *scaler.feature_range)) if scaler.clip else result
                centred = float(dtype(x - shift))
                return float(dtype(centred * (1 / scale) if matrix.is_sparse else centred / scale))

        def inverse(y: float) -> float:
            return (y - shift) / scale if name == "MinMaxScaler" else y * scale + shift

        rounded = feature.after(to_float32) if dtype is np.float32 else feature
        return rounded.after(rising(function, inverse))

    count = len(matrix.features)
    settings = (np.broadcast_to(each, count).astype(float).tolist() for each in (shifts, scales))
    features = [*map(scaled, _seen_by(scaler, matrix), *settings)]
    return matrix.typed(features, dtype, matrix.is_sparse)


def _seen_by(scaler: Any, matrix: Matrix) -> list[Feature]:
    if hasattr(scaler, "data_min_"):
        lows, highs = scaler.data_min_, scaler.data_max_
    elif getattr(scaler, "var_", None) is not None:
        reach = 4 * np.sqrt(scaler.var_)  # which holds 15 in 16 values of any distribution
        lows, highs = scaler.mean_ - reach, scaler.mean_ + reach
    else:
        return matrix.features
    return [*map(Feature.seen_within, matrix.features, lows.tolist(), highs.tolist())]


def _imputer(imputer: Any, matrix: Matrix) -> Matrix:
    blank = None if pd.isna(imputer.missing_values) else imputer.missing_values
    is_float32 = matrix.arithmetic is np.float32

    def filled(feature: Feature, fill: Any) -> Feature:
        fill = fill if isinstance(fill, str) else float(np.float32(fill) if is_float32 else fill)
        return replace(feature.after(replacing(blank, fill)), is_filled=blank is None)

    def indicator(place: int) -> Feature:
        feature, is_text = matrix.features[place], isinstance(imputer.statistics_[place], str)
        if blank is not None:
            return feature.encoded([blank], {blank: 1}, 0, 0)

        def pull(condition: Condition) -> Condition:
            if is_text:
                return Categories(feature.column, frozenset(), 0 in condition, 1 in condition)
            return Ranges(feature.column, (), 0 in condition, 1 in condition)

        return replace(feature.after(pull), kind="text" if is_text else feature.kind)

    pairs = zip(matrix.features, imputer.statistics_, strict=True)
    features = [filled(feature, fill) for feature, fill in pairs if not pd.isna(fill)]
    if imputer.add_indicator:
        features += map(indicator, imputer.indicator_.features_)
    return matrix.typed(features, matrix.arithmetic, matrix.is_sparse)


def _encoder(encoder: Any, matrix: Matrix) -> Matrix:
    """Ask the encoder itself what each category becomes, so that all its settings are covered."""
    is_one_hot = class_name(encoder) == "OneHotEncoder"
    asked = copy.copy(encoder)
    asked._sklearn_output_config, asked.sparse_output = {"transform": "default"}, True
    if is_one_hot and asked.handle_unknown == "error":  # a row that the library refuses
        asked.handle_unknown = "ignore"
    widths = encoder._n_features_outs if is_one_hot else [1] * len(matrix.features)
    features, columns = [], zip(matrix.features, encoder.categories_, strict=True)
    for place, (feature, categories) in enumerate(columns):
        blanks = [level for level in categories if pd.isna(level)]
        if len(blanks) > 1 or (blanks and feature.is_filled):
            raise refuse(
                f"{class_name(encoder)} on {feature.column!r}, which tells None from NaN,",
                "Make all its blanks NaN, and fit again.",
            )
        levels = [level for level in categories.tolist() if not pd.isna(level)]
        own = slice(sum(widths[:place]), sum(widths[: place + 1]))
        unseen = "an unseen category" if categories.dtype.kind in "OUS" else -987654321
        otherwise = np.full(widths[place], 0 if is_one_hot else np.nan)
        with suppress(ValueError):
            otherwise = _dense(_transformed(asked, place, [unseen])[:, own])[0]
        missing = _dense(_transformed(asked, place, blanks)[:, own])[0] if blanks else otherwise
        codes = _transformed(asked, place, levels or blanks)[:, own]
        codes = codes.tocsc() if is_one_hot else codes
        for out in range(widths[place]):
            column = _dense(codes[:, [out]])[: len(levels), 0]
            rows = np.flatnonzero(column != otherwise[out])
            differing = {levels[row]: column[row] for row in rows}
            features.append(feature.encoded(levels, differing, otherwise[out], missing[out]))
    return matrix.typed(features, encoder.dtype, is_one_hot and encoder.sparse_output)


def _transformed(encoder: Any, place: int, values: list[Any]) -> Any:
    columns: list[Any] = [np.repeat(known[:1], len(values)) for known in encoder.categories_]
    is_text = encoder.categories_[place].dtype.kind in "OUS"
    columns[place] = pd.Series(values, dtype=object if is_text else None)
    with warnings.catch_warnings(action="ignore"):  # of unknown categories, and of column names
        return encoder.transform(pd.DataFrame(dict(enumerate(columns))))


def _dense(block: Any) -> Any:
    return (block.toarray() if hasattr(block, "toarray") else block).astype(np.float64)


_STEPS: dict[str, Callable[[Any, Matrix], Matrix]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "StandardScaler": _scaler,
    "MinMaxScaler": _scaler,
    "RobustScaler": _scaler,
    "SimpleImputer": _imputer,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
}
