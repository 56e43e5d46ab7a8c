"""Which function folds each kind of step, and what to tell the user of the others."""

from collections.abc import Callable
from typing import Any

from treecompile.importers.foreign import refuse
from treecompile.importers.pipelines import Matrix, class_name, is_pipeline
from treecompile.importers.steps import composites, encoders, functions, imputers, scalers
from treecompile.importers.steps.curves import BEFOREHAND

Fold = Callable[[str, Any, Matrix], Matrix]  # from the step's name in messages, and the step

_SELECTORS = (
    *("SelectKBest", "SelectPercentile", "SelectFpr", "SelectFdr", "SelectFwe"),
    *("GenericUnivariateSelect", "VarianceThreshold", "SelectFromModel"),
    *("RFE", "RFECV", "SequentialFeatureSelector"),
)
_FOLDS: dict[str, Fold] = {
    **dict.fromkeys(scalers.PER_COLUMN, scalers.scaled),
    "PowerTransformer": scalers.powered,
    "KBinsDiscretizer": scalers.binned,
    **dict.fromkeys(("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"), encoders.encoded),
    "SimpleImputer": imputers.imputed,
    "MissingIndicator": imputers.flagged,
    "FunctionTransformer": functions.applied,
    "ColumnTransformer": composites.by_columns,
    "FeatureUnion": composites.side_by_side,
    **dict.fromkeys(_SELECTORS, composites.selected),
    "FrozenEstimator": lambda what, step, matrix: folded(what, step.estimator, matrix),
}
_IMPUTE = "Fit again with a SimpleImputer, or with none: most trees take missing values."
_REMEDIES_FOR_MIXING = {
    **dict.fromkeys(("KNNImputer", "IterativeImputer"), _IMPUTE),
    **dict.fromkeys(
        ("PCA", "KernelPCA", "TruncatedSVD", "NMF", "Normalizer", "PolynomialFeatures", "KMeans"),
        "Fit again without it, or import only the model after it, and score its results.",
    ),
}
# Libraries whose steps are asked what they do, as a user's function is.
_ASKED = ("category_encoders", "feature_engine")


def folded(what: str, step: Any, matrix: Matrix) -> Matrix:
    name = class_name(step)
    if is_pipeline(step):
        return composites.in_turn(what, step, matrix)
    if name in _FOLDS:
        return _FOLDS[name](what, step, matrix)
    if name.partition(".")[0] in _ASKED:
        return functions.asked(what, step, matrix, step)
    if name not in _REMEDIES_FOR_MIXING:
        raise refuse(what, BEFOREHAND)
    error = refuse(f"{what}, which mixes columns,", _REMEDIES_FOR_MIXING[name])
    features = [matrix.features[0].refused(error)] * len(step.get_feature_names_out())
    return matrix.typed(features, matrix.arithmetic)
