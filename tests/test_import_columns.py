"""A model with unnamed columns is bound to the right ones, or the import is refused."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from conftest import run
from sklearn import ensemble, preprocessing, tree
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

import treecompile as tc

NAMES = ["age", "income", "ratio", "visits"]
MODELS = {
    "tree": lambda: tree.DecisionTreeRegressor(max_depth=5, random_state=0),
    "scaled": lambda: make_pipeline(
        preprocessing.StandardScaler(),
        ensemble.RandomForestRegressor(4, max_depth=4, random_state=0),
    ),
    "histogram": lambda: ensemble.HistGradientBoostingRegressor(max_iter=8, max_depth=4),
    "xgboost": lambda: xgb.XGBRegressor(n_estimators=8, max_depth=3, n_jobs=1),
    "lightgbm": lambda: lgb.LGBMRegressor(n_estimators=8, num_leaves=12, verbose=-1, n_jobs=1),
}


def customers(seed=0, rows=600):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "income": random.lognormal(10, 0.5, rows),
            "ratio": random.random(rows),
            "visits": random.poisson(6, rows),
        }
    )
    return x, ((x - x.mean()) / x.std()).sum(axis=1) + random.normal(size=rows)


def alike(seed=0, rows=1000):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return x, 2 * x["a"] - x["b"] + random.normal(size=rows)


def fitted(kind, x, y):
    return MODELS[kind]().fit(x.to_numpy(), y)


def assert_same(model, source, x):
    np.testing.assert_allclose(
        model.predict(x[x.columns[::-1]]), source.predict(x.to_numpy()), 1e-5, 1e-5
    )


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("order", [[3, 2, 1, 0], [1, 2, 3, 0], [3, 1, 2, 0]], ids=str)
def test_another_order_is_refused_until_stated(kind, order):
    source, (x, _) = fitted(kind, *customers()), customers(1)
    with pytest.raises(tc.TreecompileError, match=r"far better.*--columns"):
        tc.from_model(source, x.iloc[:, order])
    assert_same(tc.from_model(source, x.iloc[:, order], columns=NAMES), source, x)


@pytest.mark.parametrize("kind", MODELS)
def test_the_right_order_is_shown_and_survives_drift(kind, caplog):
    source, (x, y) = fitted(kind, *customers()), customers(1)
    drifted = x.assign(age=x["age"] + 6, income=x["income"] * 1.25, ratio=x["ratio"] ** 1.5)
    for data in (x, x[:10], drifted):
        assert_same(tc.from_model(source, data.assign(y=y), "y"), source, x)
    assert "taken to be 'age', 'income', 'ratio', 'visits'" in caplog.text


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm"])
def test_columns_that_look_alike_are_told_apart_by_the_training_values(kind):
    x, y = alike()
    with pytest.raises(tc.TreecompileError, match=r"fits '[ab]' far better"):
        tc.from_model(fitted(kind, x, y), x[["b", "a", "c"]])


@pytest.mark.parametrize("is_classifier", [False, True])
def test_columns_that_look_alike_are_told_apart_by_the_target(is_classifier):
    (x, y), (later, truth) = alike(), alike(1)
    source = fitted("tree", x, y)
    if is_classifier:
        source, truth = tree.DecisionTreeClassifier(max_depth=4).fit(x.to_numpy(), y > 0), truth > 0
    tc.from_model(source, later.assign(y=truth), "y")
    with pytest.raises(tc.TreecompileError, match=r"with 'c' and 'a' swapped|'a' and 'c' swapped"):
        tc.from_model(source, later[["c", "b", "a"]].assign(y=truth), "y")


def test_names_like_the_librarys_own_are_checked_too():
    x, y = customers()
    x = x.set_axis(["x3", "x2", "x1", "x0"], axis=1)
    with pytest.raises(tc.TreecompileError, match="far better"):
        tc.from_model(fitted("tree", x, y), x)


def test_columns_that_fit_nowhere_are_refused():
    x, y = alike()
    with pytest.raises(tc.TreecompileError, match="do not fit the values"):
        tc.from_model(fitted("lightgbm", x, y), x + 100)


def test_categories_show_the_order():
    x, y = customers()
    x = x.assign(
        age=np.where(y > 0, "old", "young"), visits=np.where(x["visits"] > 5, "many", "few")
    )
    steps = make_column_transformer(
        (preprocessing.OneHotEncoder(), [0, 3]), remainder="passthrough"
    )
    source = make_pipeline(steps, MODELS["tree"]()).fit(x.to_numpy(), y)
    assert_same(tc.from_model(source, x), source, x)
    for order, cause in [([3, 1, 2, 0], "far better"), ([1, 0, 2, 3], "'income' needs text")]:
        with pytest.raises(tc.TreecompileError, match=cause):
            tc.from_model(source, x.iloc[:, order])


def test_columns_on_the_command_line(tmp_path):
    x, y = customers()
    source = fitted("lightgbm", x, y)
    source.booster_.save_model(tmp_path / "m.txt")
    x.assign(id=range(len(x))).to_csv(tmp_path / "d.csv", index=False)
    command = ["import", tmp_path / "m.txt", "-o", tmp_path / "rules.json"]
    assert "call them 'Column_0'" in run(*command).stderr
    assert "--columns" in run(*command, "--data", tmp_path / "d.csv", code=2).stderr
    for data in ([], ["--data", tmp_path / "d.csv"]):
        run(*command, *data, "--columns", ",".join(NAMES))
        assert_same(tc.load(tmp_path / "rules.json"), source, x)


@pytest.mark.parametrize(
    ("is_named", "columns", "cause"),
    [
        (False, NAMES[:3], "has 4 columns"),
        (False, ["a", "a", "b", "c"], "the same name"),
        (False, [*NAMES[:3], "y"], "names the target"),
        (True, NAMES[::-1], "names its own columns"),
    ],
)
def test_columns_are_refused_where_they_cannot_hold(is_named, columns, cause):
    x, y = customers()
    source = MODELS["tree"]().fit(x if is_named else x.to_numpy(), y)
    with pytest.raises(tc.TreecompileError, match=cause):
        tc.from_model(source, target="y", columns=columns)


def test_columns_restore_the_spaces_that_lightgbm_drops():
    x, y = customers()
    x = x.rename(columns={"income": "net income"})
    model = tc.from_model(MODELS["lightgbm"]().fit(x, y), columns=list(x))
    assert list(model.ruleset.columns) == list(x)
