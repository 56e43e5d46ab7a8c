"""The scikit-learn estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import treecompile as tc
from treecompile.estimators import RuleClassifier, RuleRegressor


@pytest.mark.parametrize("kind", [RuleClassifier, RuleRegressor])
def test_scikit_learns_own_checks(kind):
    estimator_checks.check_estimator(kind(), on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


def test_a_raw_frame_gives_the_model_that_train_gives(credit):
    inputs, options = credit.drop(columns="Status"), {"max_rules": 6, "event": "bad"}
    fitted = pickle.loads(pickle.dumps(RuleClassifier(**options).fit(inputs, credit["Status"])))
    model = tc.train(credit, "Status", **options)
    assert fitted.model_.fingerprint == model.fingerprint
    assert fitted.model_.ruleset.target.name == "Status"
    assert (fitted.predict(inputs) == model.predict(credit)).all()
    assert (fitted.predict(inputs) == fitted.classes_[fitted.predict_proba(inputs).argmax(1)]).all()
    shares = pd.Series(fitted.feature_importances_, inputs.columns)
    assert shares.to_dict() == pytest.approx(model.importances().to_dict())


def test_an_array_of_objects_keeps_its_text(credit):
    inputs = credit.drop(columns="Income").dropna()
    y = inputs.pop("Price")
    on_frame = RuleRegressor(max_depth=4).fit(inputs, y).predict(inputs)
    on_array = RuleRegressor(max_depth=4).fit(inputs.to_numpy(), y).predict(inputs.to_numpy())
    assert (on_frame == on_array).all()


def test_pipelines_and_searches(credit):
    inputs, y = credit.drop(columns="Status"), credit["Status"]
    search = GridSearchCV(RuleClassifier(), {"max_depth": [1, 4]}, cv=2, scoring="roc_auc")
    search.fit(inputs, y, weights=np.where(y == "bad", 2, 1))
    assert search.best_params_ == {"max_depth": 4} and search.best_score_ > 0.7
    assert search.best_estimator_.model_.ruleset.origin["weights"] == "given"
    pipeline = make_pipeline(SimpleImputer(), CalibratedClassifierCV(RuleClassifier(), cv=2))
    assert cross_val_score(pipeline, inputs.select_dtypes("number"), y, cv=2).min() > 0.7


def test_a_derived_columns_importance_goes_to_its_sources(credit):
    options = {"derive": {"burden": "Amount / Income"}, "exclude": ["Amount", "Income"]}
    fitted = RuleClassifier(max_depth=1, **options).fit(credit[["Amount", "Income"]], credit.Status)
    assert fitted.feature_importances_.tolist() == [0.5, 0.5]


def test_a_bad_option_is_both_kinds_of_error(credit):
    with pytest.raises(ValueError, match="Did you mean 'gini'") as caught:
        RuleClassifier(criterion="gin").fit(credit[["Age"]], credit["Status"])
    assert isinstance(caught.value, tc.TreecompileError)


@pytest.mark.slow
def test_scikit_learn_stays_optional():
    code = """
import sys
sys.modules["sklearn"] = None
import treecompile as tc
print(tc.train([[1], [2]] * 9, ["a", "b"] * 9).predict({"x0": [2]}))
import treecompile.estimators
"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False
    )
    assert result.stdout == "['b']\n" and "pip install scikit-learn" in result.stderr
