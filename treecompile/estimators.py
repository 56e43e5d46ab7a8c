"""scikit-learn estimators. After `fit`, `model_` is the model to export, edit and review."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treecompile.api import train
from treecompile.data.arrays import array_names
from treecompile.data.sources import frame_of
from treecompile.errors import TreecompileError, needs
from treecompile.ir.formulas import columns_in
from treecompile.ir.schema import Label
from treecompile.keywords import (
    Algorithm,
    Binning,
    Branching,
    Columns,
    Criterion,
    Prune,
    Way,
    given,
)
from treecompile.rules.importance import importances

needs("sklearn", "treecompile.estimators")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import validation  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402


class FitError(TreecompileError, ValueError):
    """Our error, as the kind that scikit-learn expects of bad input."""


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        algorithm: Algorithm = "cart",
        criterion: Criterion | None = None,
        branching: Branching | None = None,
        prune: Prune | None = None,
        max_rules: int | None = None,
        max_depth: int | None = None,
        min_leaf: int | None = None,
        min_split: int = 2,
        min_gain: float = 0,
        min_cv: float = 0,
        bins: int | None = None,
        binning: Binning | None = None,
        rebin: bool = False,
        exclude: Columns = (),
        categorical: Columns = (),
        exact: Columns = (),
        ordinal: Mapping[str, Sequence[Any]] | None = None,
        special: Mapping[str, Sequence[float]] | None = None,
        derive: Mapping[str, str] | None = None,
        weights: str | None = None,
        directions: Mapping[str, Way] | None = None,
        event: Label | None = None,
        holdout: float = 0,
        cross_validate: bool = False,
        seed: int = 0,
    ) -> None:
        """These are the options of `treecompile.train`. `weights` names a column of X."""
        arguments = dict(locals())
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """For each column of X. A derived column's share is divided among those of its formula."""
        validation.check_is_fitted(self)
        shares, formulas = dict.fromkeys(self._names, 0.0), self.model_.ruleset.formulas
        for name, share in importances(self.model_.ruleset).items():
            if not share:  # as for a derived column that no rule tests
                continue
            sources = {*columns_in(formulas[name])} if name in formulas else {name}
            for source in sources:
                shares[source] += share / len(sources)
        return np.array([*shares.values()])

    def _fit(self, X: Any, y: NDArray[Any], name: Any, weights: Any, task: str) -> None:
        inputs = self._checked(X, reset=True)
        validation.check_consistent_length(inputs, y)
        if len(y) < 2:
            raise FitError("A tree cannot be learned from 1 sample.")
        self._names = [*map(str, inputs.columns)]
        if weights is not None and self.weights is not None:
            raise FitError("Give weights either to fit, or as the name of a column.")
        options = self.get_params() | given({"weights": weights, "task": task})
        try:
            self.model_ = train(inputs, pd.Series(y, name=name), **options)
        except TreecompileError as error:
            raise FitError(*error.args) from None

    def _rows(self, X: Any) -> pd.DataFrame:
        validation.check_is_fitted(self)
        return self._checked(X, reset=False).set_axis(self._names, axis=1)

    def _checked(self, X: Any, reset: bool) -> pd.DataFrame:
        """A DataFrame stays as it is, with its text, categories and dates."""
        is_frame = isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas")
        if not is_frame:
            X = validation.check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
        validation.validate_data(self, X, reset=reset, skip_check_array=True)
        return frame_of(X, ()) if is_frame else _typed(X)


class RuleClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """A decision tree for classes, which compiles to rules, code, SQL and documents."""

    def fit(self, X: Any, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """`weights` has one for each row. Unlike a `sample_weight`, 2 is not the row twice."""
        labels = _target(self, y)
        check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) == 1:
            raise FitError("y has only one class, so there is nothing to learn.")
        self._fit(X, labels, getattr(y, "name", None), weights, "classification")
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._rows(X)
        return np.asarray(self.model_.predict(rows)).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        rows = self._rows(X)
        places = [*map(self.model_.classes.index, self.classes_.tolist())]
        return self.model_.predict_proba(rows)[:, places]


class RuleRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """A decision tree for a number, which compiles to rules, code, SQL and documents."""

    def fit(self, X: Any, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """`weights` has one for each row. Unlike a `sample_weight`, 2 is not the row twice."""
        values = _target(self, y).astype(np.float64)
        self._fit(X, values, getattr(y, "name", None), weights, "regression")
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        rows = self._rows(X)
        return self.model_.predict(rows)


def _target(estimator: _RuleEstimator, y: Any) -> NDArray[Any]:
    if y is None:
        raise FitError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    values: NDArray[Any] = validation.column_or_1d(y, warn=True)
    validation.assert_all_finite(values, input_name="y")
    return values


def _typed(array: NDArray[Any]) -> pd.DataFrame:
    """In an array of objects, a column that has no text, dates or booleans must have numbers."""
    frame = pd.DataFrame(array, columns=array_names(array.shape[1]), copy=False).infer_objects()
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        if not any(isinstance(cell, str | bool | date) for cell in frame[name]):
            frame[name] = frame[name].astype(np.float64)
    return frame
