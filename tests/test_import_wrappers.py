"""Models that wrap others, against their own `predict` and `predict_proba`."""

from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import skops.io
import wrapped
import xgboost as xgb
from imblearn import ensemble as balanced
from sklearn import ensemble, tree
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from test_importers import NUMBERS, QUIET, SMALL, assert_same, hard_rows, table, target
from wrapped import booster, forest

import treecompile as tc
from treecompile.importers.wrappers import calibration, thresholds
from treecompile.rules.by_hand import set_by_hand

slow = pytest.mark.slow
FEW = {"n_estimators": 3, "random_state": 0}


def lone():
    return tree.DecisionTreeClassifier(max_depth=3, random_state=0)


def adaboost():
    return ensemble.AdaBoostClassifier(**SMALL)


def calibrated(inner, method, **options):
    return CalibratedClassifierCV(inner, method=method, cv=2, **options)


def after(inner, **transform):
    return TransformedTargetRegressor(inner, **transform)


def estimates():
    return ensemble.RandomForestRegressor(max_depth=3, **FEW)


def on_margin(inner, **options):
    return FixedThresholdClassifier(inner, response_method="decision_function", **options)


WRAPPERS = [
    (calibrated(lone(), "isotonic"), "binary"),
    (calibrated(lone(), "temperature", ensemble=False), "multi"),
    (calibrated(forest(), "sigmoid", ensemble=False), "binary"),
    (calibrated(forest(), "isotonic"), "multi"),
    (calibrated(booster(), "temperature"), "binary"),
    (calibrated(adaboost(), "isotonic", ensemble=False), "binary"),
    (calibrated(adaboost(), "temperature"), "multi"),
    (calibrated(lgb.LGBMClassifier(sigmoid=2, **QUIET), "isotonic"), "binary"),
    (calibrated(xgb.XGBClassifier(**SMALL), "sigmoid"), "012"),
    (calibrated(xgb.XGBClassifier(**SMALL), "isotonic", ensemble=False), "01"),
    (calibrated(balanced.EasyEnsembleClassifier(2, adaboost()), "sigmoid"), "binary"),
    (on_margin(booster(), threshold=0.1, pos_label="it's"), "binary"),
    (on_margin(adaboost()), "binary"),
    (TunedThresholdClassifierCV(calibrated(booster(), "sigmoid"), cv=0.5, random_state=0), "01"),
    (ensemble.BaggingClassifier(max_features=3, bootstrap_features=True, **SMALL), "multi"),
    (ensemble.BaggingClassifier(booster(), max_features=2, **FEW), "binary"),
    (ensemble.BaggingRegressor(estimates(), max_features=2, **FEW), "number"),
    (ensemble.AdaBoostClassifier(lone(), **SMALL), "multi"),
    (balanced.BalancedRandomForestClassifier(max_depth=3, **FEW), "binary"),
    (balanced.BalancedBaggingClassifier(lone(), **FEW), "multi"),
    (balanced.RUSBoostClassifier(**SMALL), "binary"),
    (OneVsRestClassifier(booster()), "multi"),
    (after(estimates(), func=np.log, inverse_func=np.exp), "number"),
    (after(estimates(), func=np.log10, inverse_func=lambda y: 10**y), "number"),
    (after(estimates(), transformer=pre.MinMaxScaler()), "number"),
    (after(estimates(), transformer=pre.PowerTransformer("box-cox")), "number"),
    (
        after(tree.DecisionTreeRegressor(max_depth=3), func=np.arcsinh, inverse_func=np.sinh),
        "number",
    ),
]


@slow
@pytest.mark.parametrize(("source", "task"), WRAPPERS, ids=lambda each: type(each).__name__)
def test_wrappers(source, task):
    x, signal = table(0, 150)
    source.fit(x[NUMBERS], target(signal, task))
    assert_same(source, x[NUMBERS], tolerance=1e-5 if "XGB" in str(source) else 1e-12)


@slow
def test_each_fold_keeps_its_own_preprocessing():
    x, signal = table(0)
    x.loc[0, "a.b"] = "in one fold"
    encoder = pre.OneHotEncoder(handle_unknown="ignore")
    steps = make_column_transformer((encoder, ["a.b", "code"]), (pre.StandardScaler(), NUMBERS))
    source = calibrated(make_pipeline(steps, forest()), "isotonic").fit(x, target(signal, "binary"))
    model, _ = assert_same(source, x, [*NUMBERS, "a.b"], unseen=True)
    assert "in one fold" in model.ruleset.columns["a.b"].levels


@slow
@pytest.mark.parametrize("features", [1.0, 2])
def test_an_isolation_forest_gives_its_score_as_the_probability_of_an_anomaly(features):
    x = table(0, 201)[0][NUMBERS]  # so that the offset is one row's own score
    source = ensemble.IsolationForest(contamination=0.1, max_features=features, **SMALL).fit(x)
    model = tc.from_model(source, data=x)
    rows = hard_rows(x, model, NUMBERS, unseen=False)
    assert (source.decision_function(x) == 0).any()
    assert model.classes == [1, -1]
    assert list(model.predict(rows)) == list(source.predict(rows))
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], -source.score_samples(rows), 1e-12)


@slow
def test_rounding_does_not_move_a_row_off_a_step_at_a_half():
    """XGBoost's sums are not the rules' to the last bit, and these rows end the steps."""
    for seed in range(4):
        x, targets = wrapped.rows(seed)
        source = wrapped.with_flat_half(xgb.XGBClassifier(**SMALL), x, targets[2] == "yes")
        model = tc.from_model(source)
        assert (model.predict_proba(x) == source.predict_proba(x)).all()
        assert list(model.predict(x)) == list(source.predict(x))


@pytest.fixture(scope="module")
def data():
    x, targets = wrapped.rows()
    return x.assign(y=targets[2])


def imported(source, data):
    return tc.from_model(source.fit(data.drop(columns="y"), data["y"]), data=data, target="y")


def text_of(model, folder):
    model.export(folder / "policy.md")
    return (folder / "policy.md").read_text()


def test_one_tree_keeps_its_rules_and_follows_the_threshold(data, tmp_path):
    source = FixedThresholdClassifier(calibrated(lone(), "sigmoid", ensemble=False), threshold=0.7)
    model = imported(source, data)
    assert list(model.predict(data)) == list(source.predict(data[["a", "b", "c"]]))
    assert any(0.5 < rule.probabilities[1] < 0.7 for rule in model.ruleset.rules)
    assert not set_by_hand(model.ruleset)
    rule = max(model.ruleset.rules, key=lambda rule: rule.probabilities[1])
    assert [each.id for each in set_by_hand(model.set_outcome(rule.id, "no").ruleset)] == [rule.id]
    text = text_of(model, tmp_path)
    assert "sigmoid calibration" in text
    assert "“yes” if the probability of that is 70% or more" in text


def test_the_figures_of_a_thresholded_sum_are_of_its_own_choices(data):
    model = imported(FixedThresholdClassifier(forest(), threshold=0.8), data)
    counted = pd.crosstab(data["y"], model.predict(data)).to_numpy()
    stored = np.array(model.ruleset.current_evidence.scores.predicted)
    assert sorted(stored.ravel()) == sorted(counted.ravel())


@slow
@pytest.mark.parametrize("name", ["isotonic", "threshold on a flat half"])
def test_bands_use_the_probabilities_of_the_head(name, data):
    x, source = data.drop(columns="y"), wrapped.fitted(name)
    model = tc.from_model(source, data=data, target="y")
    decided = model.decide({"refer": 0.5}, "pass", "yes")
    expected = np.where(source.predict_proba(x)[:, 1] >= 0.5, "refer", "pass")
    assert list(decided.predict(x)) == list(expected)
    assert decided.verify(x).ok


@slow
@pytest.mark.parametrize("name", ["isotonic", "sigmoid"])
def test_monitoring_with_and_without_a_profile(name, data):
    x, model = data.drop(columns="y"), tc.from_model(wrapped.fitted(name), data=data, target="y")
    bare = {"development": replace(model.ruleset.current_evidence, profile=None)}
    for each in (model, tc.Model(replace(model.ruleset, evidence=bare))):
        assert not each.monitor(x).alerts
        assert any(alert.subject == "y" for alert in each.monitor(x.assign(a=-3, b=2, c=-2)).alerts)


@slow
@pytest.mark.parametrize(
    "name", ["isotonic", "sigmoid", "temperature", "threshold", "anomalies", "expm1"]
)
def test_from_a_skops_file(name, tmp_path):
    skops.io.dump(wrapped.fitted(name), tmp_path / "model.skops")
    assert tc.from_model(tmp_path / "model.skops").fingerprint == wrapped.case(name)[0].fingerprint


def test_the_import_notices_a_wrong_curve_or_threshold(data, monkeypatch):
    monkeypatch.setattr(thresholds, "by_threshold", lambda foreign, threshold: foreign)
    with pytest.raises(tc.TreecompileError, match=r"it gives \['no'\] and the rules give"):
        imported(FixedThresholdClassifier(lone(), threshold=0.9), data)
    monkeypatch.setattr(calibration, "_EPSILON", 1e-8)
    with pytest.raises(tc.TreecompileError, match="and the rules give"):
        imported(calibrated(forest(), "temperature"), data)


@pytest.mark.parametrize(
    ("source", "task", "named"),
    [
        (ensemble.AdaBoostRegressor(**FEW), "number", "AdaBoostRegressor.* weighted median"),
        (ensemble.AdaBoostClassifier(forest(), **FEW), 2, "AdaBoost of .*RandomForest"),
        (ensemble.VotingClassifier([("t", lone())]), 2, "voting='hard'"),
        (OneVsRestClassifier(lone()), 3, "OneVsRestClassifier of .*DecisionTree"),
        (calibrated(LogisticRegression(), "sigmoid"), 2, "LogisticRegression"),
        (calibrated(wrapped.voting(), "sigmoid"), 2, "CalibratedClassifierCV of Voting"),
        (after(estimates(), func=np.arcsinh, inverse_func=np.sinh), "number", "transform arcsinh"),
        (
            after(estimates(), func=np.log, inverse_func=lambda y: np.exp(y).round(6)),
            "number",
            "transform log",
        ),
    ],
)
def test_the_rest_is_refused_by_name(source, task, named):
    x, targets = wrapped.rows()
    with pytest.raises(tc.TreecompileError, match=named):
        tc.from_model(source.fit(x, targets[task]))


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, FixedThresholdClassifier, after])
def test_a_wrapper_that_is_not_fitted(wrapper):
    with pytest.raises(tc.TreecompileError, match="is not a fitted model"):
        tc.from_model(wrapper(lone()))


def test_a_frozen_model_is_fitted_and_its_calibration_is_not(data):
    frozen = FrozenEstimator(lone().fit(data[["a"]], data["y"]))
    assert list(tc.from_model(frozen).predict(data)) == list(frozen.predict(data[["a"]]))
    with pytest.raises(tc.TreecompileError, match="is not a fitted model"):
        tc.from_model(CalibratedClassifierCV(frozen))
