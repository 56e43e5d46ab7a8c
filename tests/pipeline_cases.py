"""A table and models for pipelines, and the comparison with their own predictions."""

import warnings

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from treecompile.ir.conditions import Ranges

NUMBERS, NO_ANSWER = ["change", "amount", "month"], 123456.5


def table(rows=300):
    random = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "change": random.normal(3, 5, rows).round(2),
            "amount": random.lognormal(5, 2, rows).round() + 1,
            "month": random.integers(1, 13, rows),
            "reply": random.choice(["Mr X", "yes", "no", "?"], rows),
        }
    )
    worth = x["reply"].map({"Mr X": 3, "yes": 1, "no": 0, "?": 2})
    return x, np.sin(x["change"]) + np.log(x["amount"]) / 2 + x["month"] % 3 + worth


X, Y = table()
BLANKS = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
MODELS = {
    "tree": lambda: DecisionTreeRegressor(max_depth=6, random_state=0),
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3),
    "no blanks": lambda: GradientBoostingRegressor(n_estimators=3, random_state=0),
    "xgboost": lambda: xgb.XGBRegressor(n_estimators=3, n_jobs=1),
    "lightgbm": lambda: lgb.LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1),
}


def fitted(step, columns=NUMBERS, model="histogram", x=X):
    return make_pipeline(make_column_transformer((step, columns)), MODELS[model]()).fit(x, Y)


def one_hot(**options):
    return pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False, **options)


def hard_tables(model, x):
    """Real rows, rows beside the cuts, and then one kind of odd value at a time."""
    random, near = np.random.default_rng(0), x.copy()
    for name in x.select_dtypes("number"):
        own = [c for c in model.ruleset.conditions() if c.column == name and isinstance(c, Ranges)]
        cuts = [cut for c in own for cut in c.cuts if x[name].min() <= cut <= x[name].max()]
        dtype = np.float32 if x[name].dtype == np.float32 else float
        values = random.choice(cuts or [1.0], len(x)).astype(dtype)
        near[name] = (values + np.spacing(values) * random.integers(-3, 4, len(x))).astype(dtype)
    yield from (x, near)
    for odd in (np.nan, 0, -1, NO_ANSWER, 1e20):
        yield x.assign(amount=x["amount"].mask(x.index % 2 == 0, odd))
    for odd in (np.nan, "new", "YES") if "reply" in x else ():
        yield x.assign(reply=x["reply"].mask(x.index % 2 == 0, odd))


def assert_same(source, x=X, data=None, saved=None):
    model, compared = tc.from_model(saved or source, data), 0
    method = "predict_proba" if model.classes else "predict"
    tolerance = 1e-5 if "XGB" in type(source[-1]).__name__ else 1e-12
    for rows in hard_tables(model, x):
        try:
            with warnings.catch_warnings(action="ignore"):
                theirs = getattr(source, method)(rows)
        except ValueError:  # such rows may get any result
            continue
        np.testing.assert_allclose(getattr(model, method)(rows), theirs, tolerance, tolerance)
        compared += 1
    assert compared >= 4
    return model
