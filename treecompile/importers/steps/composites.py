"""Steps that hold other steps, or only choose among their columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.importers.pipelines import Matrix, acting_steps, through
from treecompile.importers.steps.curves import Curve


def in_turn(what: str, pipeline: Any, matrix: Matrix) -> Matrix:
    for name, step in acting_steps(pipeline.steps):
        matrix = through(name, step, matrix)
    return matrix


def by_columns(what: str, transformer: Any, matrix: Matrix) -> Matrix:
    parts = []
    for name, step, _ in transformer.transformers_:
        places = transformer._transformer_to_input_indices[name]
        if step != "drop" and len(places):
            part = through(name, step, matrix.take(places))
            parts.append(_weighted(what, part, transformer.transformer_weights, name))
    return _joined(matrix, parts, transformer.sparse_output_)


def side_by_side(what: str, union: Any, matrix: Matrix) -> Matrix:
    parts = [
        _weighted(what, through(name, step, matrix), union.transformer_weights, name)
        for name, step in union.transformer_list
        if step != "drop"
    ]
    return _joined(matrix, parts, any(part.is_sparse for part in parts))


def selected(what: str, selector: Any, matrix: Matrix) -> Matrix:
    kept = matrix.take(selector.get_support(indices=True))
    if getattr(selector, "_sklearn_output_config", {}).get("transform") == "pandas":
        return kept
    return kept.typed(kept.features, np.result_type(*matrix.dtypes), matrix.is_sparse)


def _weighted(what: str, part: Matrix, weights: dict[str, float] | None, name: str) -> Matrix:
    weight = (weights or {}).get(name, 1)
    if weight == 1 or not part.features:
        return part
    curve = Curve(what, lambda values: (values * weight).astype(float), part.arithmetic)
    dtype = np.result_type(part.arithmetic, weight)
    return part.typed([*map(curve.after, part.features)], dtype, part.is_sparse)


def _joined(matrix: Matrix, parts: list[Matrix], is_sparse: bool) -> Matrix:
    features = [feature for part in parts for feature in part.features]
    dtypes = [dtype for part in parts for dtype in part.dtypes]
    return replace(matrix, features=features, dtypes=dtypes, is_sparse=is_sparse)
