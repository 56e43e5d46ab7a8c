"""XGBoost does not save which number it took for missing. It is stated, or the import refused."""

import math

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from conftest import run
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc


def accounts(marker, seed=0, rows=800):
    """A fifth of two columns holds the marker, and those rows behave like high values."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "balance": random.lognormal(3, 1, rows),
            "months": random.integers(1, 60, rows).astype(float),
            "trend": random.normal(size=rows),
        }
    )
    is_marked = random.random((2, rows)) < 0.2
    risk = np.where(is_marked[0], 4, np.log(x["balance"])) + x["trend"]
    risk -= np.where(is_marked[1], 3, x["months"] / 15)
    x["balance"], x["months"] = np.where(is_marked, marker, x[["balance", "months"]].T)
    return x, (risk + random.normal(size=rows) > 1).astype(int)


def trained(x, y, missing=math.nan, rounds=10, **settings):
    settings = {"objective": "binary:logistic", "max_depth": 3, "nthread": 1, **settings}
    return xgb.train(settings, xgb.DMatrix(x, y, missing=missing), rounds)


def assert_same(model, booster, x, missing):
    expected = booster.predict(xgb.DMatrix(x, missing=missing))
    np.testing.assert_allclose(model.predict_proba(x)[:, 1], expected, 1e-5, 1e-5)


@pytest.mark.parametrize("marker", [-999, -1, 0, 9999, -999.9, -123456])
@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("seed", [0, 1], ids=["training rows", "new rows"])
def test_a_number_for_missing_is_refused_until_stated(marker, method, seed):
    booster, (x, _) = trained(*accounts(marker), marker, tree_method=method), accounts(marker, seed)
    with pytest.raises(tc.TreecompileError, match=f"--missing {marker}. "):
        tc.from_model(booster, x)
    assert_same(tc.from_model(booster, x, missing=marker), booster, x, marker)
    assert_same(tc.from_model(booster, x, missing=math.nan), booster, x, math.nan)


@pytest.mark.parametrize("marker", [-999, 0])
def test_blanks_beside_the_number_do_not_hide_it(marker):
    x, y = accounts(marker)
    x = x.mask(np.random.default_rng(0).random(x.shape) < 0.05)
    with pytest.raises(tc.TreecompileError, match=f"--missing {marker}. "):
        tc.from_model(trained(x, y, marker), x)


@pytest.mark.parametrize("marker", [0, -1, -999, 9999])
@pytest.mark.parametrize("seed", [0, 1], ids=["training rows", "new rows"])
def test_a_number_that_was_a_number_needs_no_option(marker, seed):
    booster, (x, _) = trained(*accounts(marker)), accounts(marker, seed)
    assert_same(tc.from_model(booster, x), booster, x, math.nan)


@pytest.mark.parametrize("rounds", [1, 3])
def test_many_zeros_and_a_small_model_need_no_option(rounds):
    booster, (x, _) = trained(*accounts(0), rounds=rounds, max_depth=2), accounts(0, 1, 100)
    assert_same(tc.from_model(booster, x), booster, x, math.nan)


def test_a_wrapper_fitted_on_a_sparse_matrix():
    x, y = accounts(0)
    source = xgb.XGBClassifier(n_estimators=10, n_jobs=1).fit(sparse.csr_matrix(x), y)
    with pytest.raises(tc.TreecompileError, match="sparse matrix"):
        tc.from_model(source, x)
    model = tc.from_model(source, x, missing=0)
    expected = source.predict_proba(sparse.csr_matrix(x))
    np.testing.assert_allclose(model.predict_proba(x), expected, 1e-5, 1e-5)
    assert math.isnan(source.missing)


def test_a_sparse_matrix_is_not_mistaken_for_another_order():
    x = pd.DataFrame(np.random.default_rng(0).random((600, 4)) < 0.2, columns=list("abcd")) * 1.0
    source = xgb.XGBRegressor(n_estimators=5, n_jobs=1).fit(sparse.csr_matrix(x), x @ [1, 2, 3, 4])
    with pytest.raises(tc.TreecompileError, match="sparse matrix"):
        tc.from_model(source, x)
    model = tc.from_model(source, x, missing=0)
    np.testing.assert_allclose(model.predict(x), source.predict(sparse.csr_matrix(x)), 1e-5)


def test_a_pipeline_shows_for_itself_that_it_is_sparse():
    x, y = accounts(0)
    x["branch"] = np.arange(len(x)) % 30
    steps = make_column_transformer((OneHotEncoder(), ["branch"]), remainder="passthrough")
    source = make_pipeline(steps, xgb.XGBClassifier(n_estimators=10, n_jobs=1)).fit(x, y)
    assert steps.sparse_output_
    expected = source.predict_proba(x)
    np.testing.assert_allclose(tc.from_model(source, x).predict_proba(x), expected, 1e-5, 1e-5)


def test_missing_on_the_command_line(tmp_path):
    x, y = accounts(-999)
    booster = trained(x, y, -999)
    booster.save_model(tmp_path / "m.json")
    x.to_csv(tmp_path / "d.csv", index=False)
    command = ["import", tmp_path / "m.json", "-o", tmp_path / "rules.json"]
    assert "--missing -999" in run(*command, "--data", tmp_path / "d.csv", code=2).stderr
    run(*command, "--data", tmp_path / "d.csv", "--missing", "nan")
    assert_same(tc.load(tmp_path / "rules.json"), booster, x, math.nan)
    run(*command, "--missing", "-999")
    assert_same(tc.load(tmp_path / "rules.json"), booster, x, -999)


@pytest.mark.parametrize(
    ("source", "missing", "cause"),
    [
        (DecisionTreeRegressor(max_depth=1), -999, "only for an XGBoost model"),
        (xgb.XGBRegressor(n_estimators=1, missing=-1), -999, "says missing=-1"),
        (xgb.XGBRegressor(n_estimators=1), "none", "a number or nan"),
    ],
)
def test_missing_is_refused_where_it_cannot_hold(source, missing, cause):
    with pytest.raises(tc.TreecompileError, match=cause):
        tc.from_model(source.fit(*accounts(-999)), missing=missing)
