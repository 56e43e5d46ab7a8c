"""scikit-learn's one-hot, ordinal and target encoders."""

import copy
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.features import UNSEEN, UNSEEN_INTEGER
from treecompile.importers.foreign import refuse
from treecompile.importers.pipelines import Matrix, class_name, dense


def encoded(what: str, encoder: Any, matrix: Matrix) -> Matrix:
    """Ask the encoder itself what each category becomes, so that all its settings are covered."""
    is_one_hot = class_name(encoder) == "OneHotEncoder"
    asked = copy.copy(encoder)
    asked._sklearn_output_config, asked.sparse_output = {"transform": "default"}, True
    if is_one_hot and asked.handle_unknown == "error":  # a row that the library refuses
        asked.handle_unknown = "ignore"
    widths = _widths(encoder)
    features, columns = [], zip(matrix.features, encoder.categories_, strict=True)
    for place, (feature, categories) in enumerate(columns):
        blanks = [level for level in categories if pd.isna(level)]
        if len(blanks) > 1 or (blanks and feature.is_filled):
            raise refuse(
                f"{class_name(encoder)} on {feature.column!r}, which tells None from NaN,",
                "Make all its missing values NaN, and fit again.",
            )
        levels = [level for level in categories.tolist() if not pd.isna(level)]
        own = slice(sum(widths[:place]), sum(widths[: place + 1]))
        unseen = UNSEEN if categories.dtype.kind in "OUS" else UNSEEN_INTEGER
        otherwise = np.full(widths[place], 0 if is_one_hot else np.nan)
        with suppress(ValueError):
            otherwise = dense(_transformed(asked, place, [unseen])[:, own])[0]
        missing = dense(_transformed(asked, place, blanks)[:, own])[0] if blanks else otherwise
        codes = _transformed(asked, place, levels or blanks)[:, own]
        codes = codes.tocsc() if is_one_hot else codes
        for out in range(widths[place]):
            column = dense(codes[:, [out]])[: len(levels), 0]
            rows = np.flatnonzero(column != otherwise[out])
            differing = {levels[row]: column[row] for row in rows}
            features.append(feature.encoded(levels, differing, otherwise[out], missing[out]))
    dtype = getattr(encoder, "dtype", np.float64)
    return matrix.typed(features, dtype, is_one_hot and encoder.sparse_output)


def _widths(encoder: Any) -> list[int]:
    """How many features each column becomes."""
    if class_name(encoder) == "OneHotEncoder":
        return list(encoder._n_features_outs)
    is_multiclass = getattr(encoder, "target_type_", None) == "multiclass"
    return [len(encoder.classes_) if is_multiclass else 1] * len(encoder.categories_)


def _transformed(encoder: Any, place: int, values: list[Any]) -> Any:
    columns: list[Any] = [np.repeat(known[:1], len(values)) for known in encoder.categories_]
    is_text = encoder.categories_[place].dtype.kind in "OUS"
    columns[place] = pd.Series(values, dtype=object if is_text else None)
    with warnings.catch_warnings(action="ignore"):  # of unknown categories, and of column names
        return encoder.transform(pd.DataFrame(dict(enumerate(columns))))
