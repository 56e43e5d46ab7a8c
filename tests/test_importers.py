"""Imported models against the libraries' own predictions, in the library and in generated code."""

import itertools
import math
import warnings

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn import ensemble, tree
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import treecompile as tc
from treecompile.ir.conditions import Ranges

SEEDS = [0, pytest.param(1, marks=pytest.mark.slow)]
NUMBERS = ["length (cm)", "tiny", "select", "thu nhập"]
SMALL = {"n_estimators": 6, "random_state": 0}
QUIET = {**SMALL, "verbose": -1, "min_child_samples": 5, "min_data_per_group": 5, "n_jobs": 1}


def table(seed, rows=300):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "length (cm)": random.integers(0, 6, rows) * 0.2 + 0.1,
            "tiny": random.normal(size=rows) * 1e-6,
            "select": random.integers(-2, 3, rows).astype(float),
            "thu nhập": random.lognormal(15, 1, rows),
            "a.b": random.choice(
                ["it's", "b", "B", "c", "rare"], rows, p=[0.3, 0.3, 0.2, 0.17, 0.03]
            ),
            "code": random.choice([3, 10, 20], rows),
        }
    )
    signal = (
        x["length (cm)"]
        + x["tiny"] * 1e6
        + (x["select"] == 0)
        + (x["a.b"] < "c")
        + (x["code"] == 10)
    )
    return x, signal + np.log(x["thu nhập"]) / 3 + random.normal(size=rows)


def target(signal, task):
    labels = {
        "binary": ["no", "it's"],
        "multi": ["p", "q", "r"],
        "01": [0, 1],
        "012": [0, 1, 2],
    }.get(task)
    return (
        np.array(pd.qcut(signal, len(labels), labels=labels).tolist())
        if labels
        else signal.abs() + 0.1
    )


def with_blanks(x, seed, columns):
    random = np.random.default_rng(seed)
    return x.assign(**{name: x[name].mask(random.random(len(x)) < 0.15) for name in columns})


def hard_rows(x, model, blanks, unseen):
    """Real rows, with values moved onto and beside every cut, as doubles and as float32s."""
    random = np.random.default_rng(0)
    rows = x.sample(1500, replace=True, random_state=0).reset_index(drop=True)
    for name, column in x.items():
        if column.dtype == float:
            own = [
                t
                for t in model.ruleset.conditions()
                if isinstance(t, Ranges) and t.column.replace("_", " ") == name
            ]
            known = np.unique(column.dropna())
            marks = np.array(
                [
                    0,
                    1e-36,
                    *(cut for t in own for cut in t.cuts),
                    *(known[1:] + known[:-1])[:20] / 2,
                ]
            )
            near = [
                np.nextafter(marks.astype(t), t(to))
                for t in (np.float64, np.float32)
                for to in (-np.inf, np.inf)
            ]
            values = random.choice(
                np.concatenate([marks, marks.astype(np.float32), *near]), len(rows)
            )
            rows[name] = np.where(random.random(len(rows)) < 0.4, values, rows[name])
        elif unseen and column.dtype != "category":
            rows.loc[random.random(len(rows)) < 0.1, name] = 11 if name == "code" else "new"
    return pd.concat([x, with_blanks(rows, 1, blanks)], ignore_index=True)


def assert_same(source, x, blanks=(), unseen=False, tolerance=1e-12, **given):
    model = tc.from_model(source, **given)
    rows = hard_rows(x, model, blanks, unseen)
    shuffled = rows[rows.columns[::-1]]
    with warnings.catch_warnings(action="ignore"):
        if model.classes:
            assert model.classes == list(source.classes_)
            np.testing.assert_allclose(
                model.predict_proba(shuffled), source.predict_proba(rows), tolerance, tolerance
            )
            assert list(model.predict(shuffled)) == list(source.predict(rows))
        else:
            np.testing.assert_allclose(
                model.predict(shuffled), source.predict(rows), tolerance, tolerance
            )
    result = model.verify(rows)
    assert result.ok, str(result)
    return model, rows


SCIKIT_LEARN = [
    *(
        (kind(max_depth=7, random_state=0), task)
        for kind in (tree.DecisionTreeClassifier, tree.ExtraTreeClassifier)
        for task in ("binary", "multi")
    ),
    (tree.DecisionTreeClassifier(class_weight="balanced", max_depth=3), "012"),
    *(
        (kind(max_depth=7, random_state=0), "number")
        for kind in (tree.DecisionTreeRegressor, tree.ExtraTreeRegressor)
    ),
    *(
        (kind(max_depth=5, **SMALL), task)
        for kind in (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier)
        for task in ("binary", "multi")
    ),
    (ensemble.RandomForestClassifier(n_estimators=2, random_state=0), "binary"),
    *(
        (kind(max_depth=5, **SMALL), "number")
        for kind in (ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor)
    ),
    *((ensemble.GradientBoostingClassifier(**SMALL), task) for task in ("binary", "multi")),
    (ensemble.GradientBoostingClassifier(loss="exponential", **SMALL), "binary"),
    (ensemble.GradientBoostingClassifier(init="zero", n_estimators=1, max_depth=1), "01"),
    *(
        (ensemble.GradientBoostingRegressor(loss=loss, **SMALL), "number")
        for loss in ("squared_error", "huber", "quantile")
    ),
]


@pytest.mark.parametrize(("source", "task"), SCIKIT_LEARN, ids=lambda value: str(value)[:28])
@pytest.mark.parametrize("seed", SEEDS)
def test_scikit_learn(source, task, seed):
    x, signal = table(seed)
    takes_blanks = not type(source).__name__.startswith("Gradient")
    x = with_blanks(x[NUMBERS], seed, NUMBERS[:2] if takes_blanks and seed else [])
    source.fit(x, target(signal, task))
    model, rows = assert_same(source, x, NUMBERS * takes_blanks)
    theirs = source.apply(rows).reshape(len(rows), -1)
    for ours, leaves in zip(model.scorer.leaves_by_tree(model.read(rows)), theirs.T, strict=True):
        assert len(set(zip(ours, leaves, strict=True))) == len(set(ours)) == len(set(leaves))


def categorised(seed):
    x, signal = table(seed)
    x = with_blanks(x, seed, ["tiny", "a.b"] if seed else [])
    return x.astype({"a.b": "category", "code": "category"}), signal


@pytest.mark.parametrize(
    ("task", "loss"),
    [("binary", None), ("multi", None), ("number", "squared_error"), ("number", "poisson")],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_histogram_boosting(task, loss, seed):
    x, signal = categorised(seed)
    source = (
        ensemble.HistGradientBoostingRegressor(loss=loss)
        if loss
        else ensemble.HistGradientBoostingClassifier()
    )
    model, _ = assert_same(source.set_params(max_iter=6).fit(x, target(signal, task)), x, list(x))
    unseen = x.assign(code=11)
    np.testing.assert_array_equal(model.predict(unseen), model.predict(x.assign(code=math.nan)))


XGBOOST = [
    ("01", {"base_score": 0.2}),
    ("012", {}),
    ("012", {"objective": "multi:softmax"}),
    ("01", {"missing": -2.0}),
    ("01", {"booster": "dart", "rate_drop": 0.5}),
    ("012", {"num_parallel_tree": 2, "subsample": 0.7}),
    ("01", {"max_cat_to_onehot": 9}),
    ("number", {"gamma": 5}),
    *(
        ("number", {"objective": o})
        for o in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "reg:absoluteerror")
    ),
]


@pytest.mark.parametrize(("task", "options"), XGBOOST, ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_xgboost(task, options, seed):
    x, signal = categorised(seed)
    kind = xgb.XGBRegressor if task == "number" else xgb.XGBClassifier
    source = kind(enable_categorical=True, max_depth=4, n_jobs=1, **SMALL, **options)
    assert_same(source.fit(x, target(signal, task)), x, list(x), tolerance=1e-5)


LIGHTGBM = [
    ("binary", {"sigmoid": 2.5}),
    ("multi", {}),
    ("multi", {"objective": "multiclassova"}),
    ("binary", {"zero_as_missing": True}),
    ("binary", {"use_missing": False}),
    ("01", {"boosting_type": "dart"}),
    ("multi", {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
    ("number", {"reg_sqrt": True}),
    *(("number", {"objective": o}) for o in ("l1", "poisson", "gamma", "tweedie")),
    ("number", {"min_split_gain": 1e9}),
]


@pytest.mark.parametrize(("task", "options"), LIGHTGBM, ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_lightgbm(task, options, seed):
    x, signal = categorised(seed)
    source = (lgb.LGBMRegressor if task == "number" else lgb.LGBMClassifier)(**QUIET, **options)
    assert_same(source.fit(x, target(signal, task)), x, list(x), data=x if seed else None)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_categories_given_as_codes(library):
    x, signal = table(0)
    x = x[["select", "tiny"]].assign(select=x["select"] + 2)
    if library == "xgboost":
        source = xgb.XGBRegressor(feature_types=["c", "q"], enable_categorical=True, **SMALL).fit(
            x.to_numpy(), signal
        )
    else:
        source = lgb.LGBMRegressor(**QUIET).fit(x.to_numpy(), signal, categorical_feature=[0])
    rows = np.array(
        [*itertools.product([-1, -0.5, 0, 0.5, 1, 1.99, 2, 3, 4, 9, 1e9, math.nan], x["tiny"][:9])]
    )
    np.testing.assert_allclose(tc.from_model(source).predict(rows), source.predict(rows), 1e-5)


ENCODERS = [
    pre.OneHotEncoder(handle_unknown="ignore"),
    pre.OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=0.19),
    pre.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=9
    ),
    make_pipeline(
        SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore")
    ),
]
SCALERS = [pre.StandardScaler(), pre.MinMaxScaler(clip=True), pre.RobustScaler(), "passthrough"]


@pytest.mark.parametrize("seed", range(20))
def test_pipelines(seed):
    x, signal = table(seed)
    x = with_blanks(x, seed, ["tiny", "select", "a.b"])
    imputer = SimpleImputer(strategy=["mean", "median"][seed % 2], add_indicator=seed % 3 == 0)
    steps = make_column_transformer(
        (make_pipeline(imputer, SCALERS[seed % 4]), NUMBERS[:3]),
        (ENCODERS[seed % 5], ["a.b", "code"]),
        remainder=["drop", "passthrough", pre.StandardScaler()][seed % 3],
        sparse_threshold=seed % 2,
    )
    last = [
        tree.DecisionTreeClassifier(max_depth=6),
        ensemble.RandomForestClassifier(max_depth=4, **SMALL),
        xgb.XGBClassifier(n_jobs=1, **SMALL),
        lgb.LGBMClassifier(**QUIET),
    ][seed // 5]
    source = make_pipeline(steps, last).fit(x, target(signal, "012"))
    model, _ = assert_same(
        source, x, [*NUMBERS[:3], "a.b"], True, 1e-5 if seed // 5 == 2 else 1e-12
    )
    assert {column.name for column in model.ruleset.inputs} <= set(x)


@pytest.mark.parametrize("scaler", SCALERS[:3], ids=str)
def test_scalers_compute_in_float32_if_the_data_is(scaler):
    x, signal = table(0)
    x = x[NUMBERS].astype(np.float32)
    source = make_pipeline(scaler, tree.DecisionTreeRegressor(max_depth=6)).fit(x, signal)
    model = tc.from_model(source, x)
    rows = hard_rows(x.astype(float), model, (), False).astype(np.float32)
    np.testing.assert_array_equal(model.predict(rows), source.predict(rows))


@pytest.mark.parametrize("step", [*SCALERS[1:3], SimpleImputer()], ids=str)
def test_a_step_fitted_on_float32_needs_data(step):
    x, signal = table(0)
    x = x[NUMBERS].astype(np.float32)
    source = make_pipeline(step, xgb.XGBRegressor(n_jobs=1, **SMALL)).fit(x, signal)
    with pytest.raises(tc.TreecompileError, match="fitted on float32"):
        tc.from_model(source)
    for rows in (x, x.astype(float)):
        np.testing.assert_allclose(
            tc.from_model(source, rows).predict(rows), source.predict(rows), 1e-5
        )


def test_rules_speak_of_raw_columns(credit):
    credit = credit.assign(dropped=["text", 1] * (len(credit) // 2))
    steps = make_column_transformer(
        (pre.OneHotEncoder(), ["Records"]), (pre.StandardScaler(), ["Seniority"])
    )
    source = make_pipeline(steps, tree.DecisionTreeClassifier(max_depth=2)).fit(
        credit, credit["Status"]
    )
    model = tc.from_model(source, credit, "Status")
    assert any(
        "Records = 'no'" in text and "Seniority ≤ 2.5" in text for text in model.rules()["when"]
    )
    assert list(model.predict(credit[["Records", "Seniority"]])) == list(source.predict(credit))


def test_an_infinite_threshold_is_a_test_for_missing():
    source = tree.DecisionTreeClassifier().fit(
        pd.DataFrame({"x": [1, 2, 3, 4, None, None]}), [0] * 4 + [1] * 2
    )
    assert list(tc.from_model(source).rules()["when"]) == ["x is not missing", "x is missing"]


@pytest.mark.parametrize("with_data", [False, True])
def test_dummies_that_are_booleans(credit, with_data):
    import duckdb

    x = pd.get_dummies(credit.drop(columns="Status"))
    source = tree.DecisionTreeClassifier(max_depth=5).fit(x, credit["Status"])
    model = tc.from_model(source, x if with_data else None)
    results = duckdb.from_df(x).query("t", model.to_sql("duckdb", "t")).df()["prediction"]
    assert list(results) == list(model.predict(x)) == list(source.predict(x))


def test_a_tree_120_deep():
    x = pd.DataFrame({"x": np.arange(121.0) + 0.1})
    source = tree.DecisionTreeClassifier().fit(x, np.arange(121) % 2)
    assert source.get_depth() == 120
    assert_same(source, x, ["x"])


def test_figures_are_true_or_absent(credit):
    x, y = credit[["Seniority", "Income"]], credit["Status"]
    plain, weighted = (
        tree.DecisionTreeClassifier(max_depth=3, class_weight=w).fit(x, y)
        for w in (None, "balanced")
    )
    assert tc.from_model(plain).rules().equals(tc.from_model(plain, credit, "Status").rules())
    alone, measured = (
        tc.from_model(weighted).rules(),
        tc.from_model(weighted, credit, "Status").rules(),
    )
    assert alone["confidence"].isna().all()
    assert alone["covered"].equals(measured["covered"])
    assert measured["correct"].sum() == (weighted.predict(x) == y).sum()
    forest = ensemble.RandomForestClassifier(max_depth=2, **SMALL).fit(x, y)
    assert tc.from_model(forest).rules()["covered"].isna().all()
    assert tc.from_model(forest, credit, "Status").rules()["covered"].sum() == 6 * len(x)
