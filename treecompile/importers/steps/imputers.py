"""Steps that fill blanks, or flag them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.features import Feature, replacing
from treecompile.importers.pipelines import Matrix
from treecompile.ir.conditions import Categories, Condition, Ranges


def imputed(what: str, imputer: Any, matrix: Matrix) -> Matrix:
    blank, is_float32 = _blank_of(imputer), matrix.arithmetic is np.float32

    def filled(feature: Feature, fill: Any) -> Feature:
        fill = fill if isinstance(fill, str) else float(np.float32(fill) if is_float32 else fill)
        if isinstance(fill, str):
            feature = replace(feature, seen=np.array([*feature.seen, fill], object))
        return replace(feature.after(replacing(blank, fill)), is_filled=blank is None)

    pairs = zip(matrix.features, imputer.statistics_, strict=True)
    features = [filled(feature, fill) for feature, fill in pairs if not pd.isna(fill)]
    for place in imputer.indicator_.features_ if imputer.add_indicator else ():
        feature = matrix.features[place]
        if isinstance(fill := imputer.statistics_[place], str):
            feature = replace(feature, seen=np.array([fill], object))
        features.append(_flag(feature, blank, matrix))
    return matrix.typed(features, matrix.arithmetic, matrix.is_sparse)


def flagged(what: str, indicator: Any, matrix: Matrix) -> Matrix:
    own = [matrix.features[place] for place in indicator.features_]
    features = [_flag(feature, _blank_of(indicator), matrix) for feature in own]
    # No encoder may follow to say that these columns are text.
    matrix.trail.encoded[:0] = [f.numbered([*f.seen]) for f in own if f.seen.dtype == object]
    is_sparse = matrix.is_sparse if indicator.sparse == "auto" else indicator.sparse
    return matrix.typed(features, bool, is_sparse)


def _blank_of(step: Any) -> Any:
    return None if pd.isna(step.missing_values) else step.missing_values


def _flag(feature: Feature, blank: Any, matrix: Matrix) -> Feature:
    if blank is not None:
        return feature.encoded([blank], {blank: 1}, 0, 0)

    def pull(condition: Condition) -> Condition:
        if matrix.holds_text(feature):  # asked late, as a later step may be what shows it
            return Categories(feature.column, frozenset(), 0 in condition, 1 in condition)
        return Ranges(feature.column, (), 0 in condition, 1 in condition)

    return feature.computed(pull, codes=(0.0, 1.0))
