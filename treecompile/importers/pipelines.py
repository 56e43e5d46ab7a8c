"""A pipeline's preprocessing steps, folded into the features that a model sees."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from treecompile.data.table import Cells
from treecompile.errors import needs
from treecompile.importers.features import Feature
from treecompile.importers.foreign import Foreign, refuse
from treecompile.importers.registry import library_of
from treecompile.ir.conditions import Condition

_MOST_SEEN = 50_000  # values of a column that a function is tried on


@dataclass(frozen=True)
class Trail:
    """Features that steps made on the way. The model may get none of them, but the steps run."""

    encoded: list[Feature] = field(default_factory=list)  # which know their column's categories
    partial: list[Feature] = field(default_factory=list)  # which may not be finite, as a log


@dataclass(frozen=True)
class Matrix:
    """What passes from step to step."""

    features: list[Feature]
    dtypes: list[DTypeLike]  # a step computes in float32 if all that it gets fits that
    is_sparse: bool = False
    has_data: bool = True  # else the raw columns' dtypes are not known
    trail: Trail = field(default_factory=Trail)  # one for the whole pipeline

    @property
    def arithmetic(self) -> type[np.floating]:
        return np.float32 if np.result_type(*self.dtypes) == np.float32 else np.float64

    def typed(self, features: list[Feature], dtype: DTypeLike, is_sparse: bool = False) -> "Matrix":
        return replace(self, features=features, dtypes=[dtype] * len(features), is_sparse=is_sparse)

    def take(self, places: Any) -> "Matrix":
        features, dtypes = [self.features[i] for i in places], [self.dtypes[i] for i in places]
        return replace(self, features=features, dtypes=dtypes)

    def holds_text(self, feature: Feature) -> bool:
        """As far as the data and the steps so far show."""
        if not feature.is_raw:
            return False
        texts = (each.column for each in self.trail.encoded if each.kind == "text")
        return feature.seen.dtype == object or feature.column in texts


def class_name(estimator: object) -> str:
    """The name, if the class is the library's own. A subclass may predict in another way."""
    kind = type(estimator)
    return kind.__name__ if library_of(estimator) else f"{kind.__module__}.{kind.__name__}"


def is_pipeline(model: object) -> bool:
    return _path_of(model) in ("sklearn.pipeline.Pipeline", "imblearn.pipeline.Pipeline")


def acting_steps(steps: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """The steps that a pipeline runs when it predicts. Samplers act only in training."""
    return [
        (name, step)
        for name, step in steps
        if step not in (None, "passthrough") and not hasattr(step, "fit_resample")
    ]


def through(name: str, step: Any, matrix: Matrix) -> Matrix:
    from treecompile.importers.steps.catalog import folded  # whose steps hold other steps

    if step in (None, "passthrough"):
        return matrix
    if _was_fitted_on_float32(step) and matrix.arithmetic is not np.float32 and not matrix.has_data:
        raise refuse(
            f"the step {name!r}, which was fitted on float32 and rounds doubles in another way,",
            "Pass as data some rows of the type that you score.",
        )
    result = folded(f"the step {name!r} ({class_name(step)})", step, matrix)
    matrix.trail.encoded.extend(feature for feature in result.features if feature.levels)
    return result


def raw_feature(name: str, cells: Cells | None) -> Feature:
    if cells is None:
        return Feature(name)
    if cells.kind == "text":
        return Feature(name, seen=np.array(cells.levels[:_MOST_SEEN], object))
    return Feature(name, seen=cells.values[:: len(cells.values) // _MOST_SEEN + 1])


def prepare_splits(foreign: Foreign) -> None:
    """Show each feature all its conditions, so that a step searches for all its cuts at once."""
    if not any(feature.has_batch_step for feature in foreign.features):
        return
    conditions: dict[Feature, set[Condition]] = defaultdict(set)
    for tree in foreign.trees:
        for _, split in islice(tree.nodes(), len(tree.values)):  # a damaged tree may be a ring
            if split:
                conditions[split.feature].add(split.condition)
    for feature, own in conditions.items():
        feature.prepare([*own])


def dense(block: Any) -> Any:
    return (block.toarray() if hasattr(block, "toarray") else block).astype(np.float64)


def as_sparse(block: Any) -> Any:
    return needs("scipy.sparse", "A sparse matrix").csr_matrix(block)


def _path_of(model: object) -> str:
    return f"{type(model).__module__}.{type(model).__name__}"


def _was_fitted_on_float32(step: Any) -> bool:
    """A StandardScaler and a QuantileTransformer keep no sign of it."""
    statistics = [
        getattr(step, name, None) for name in ("data_min_", "center_", "max_abs_", "lambdas_")
    ]
    dtypes = [getattr(each, "dtype", None) for each in statistics]
    return any(dtype == np.float32 for dtype in (getattr(step, "_fit_dtype", None), *dtypes))
