"""CatBoost's models against its own predictions."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import run
from engines import library
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import treecompile as tc
from treecompile.importers.catboost import reader, trees

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("catboost")]

NUMBERS = ["age", "debt ratio"]
CATEGORIES = ["city", "plan", "shop", "is new"]


def table(rows=400):
    random = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "age": random.integers(0, 9, rows) * 0.2 + 0.1,
            "city": random.choice(["Huế", "it's", "NA", "b", "B"], rows),
            "debt ratio": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "plan": random.choice(["gold", "basic"], rows),
            "shop": random.choice([-7, 3, 20, 123456], rows),
            "is new": random.random(rows) < 0.5,
        }
    )
    signal = x["age"] + x["debt ratio"].fillna(2) + (x["plan"] == "gold") + x["is new"]
    return x, signal + 3 * ((x["city"] < "c") ^ (x["shop"] > 5)) + (x["city"] == "b") + 4


X, SIGNAL = table()
TWO, THREE = np.where(SIGNAL > 8, "yes", "no"), np.digitize(SIGNAL, [7, 9]) * 10


def unfitted(kind, **settings):
    quiet = {"silent": True, "allow_writing_files": False, "thread_count": 1}
    settings = {"iterations": 25, "depth": 4, "learning_rate": 0.3, **quiet, **settings}
    catboost = library("catboost")
    if kind == "CatBoost":
        return catboost.CatBoost(settings)
    return getattr(catboost, kind)(**settings)


def fitted(kind, y, **settings):
    return unfitted(kind, cat_features=CATEGORIES, **settings).fit(X, y)


def hard_rows(source):
    """Every mix of categories, with unseen ones, and numbers on and beside CatBoost's borders."""
    random, rows = np.random.default_rng(1), {}
    for place, (name, column) in enumerate(X.items()):
        values = [*column.unique()]
        if name in NUMBERS:
            borders = np.float32([b for b in source.get_borders()[place] if abs(b) < 1e38])
            ties = (borders.astype(float) + np.nextafter(borders, np.float32(np.inf))) / 2
            values = [*values[:9], *borders, *ties, *np.nextafter(ties, [[-np.inf], [np.inf]]).flat]
            values += [np.nan, np.inf, -np.inf]
        elif name != "is new":
            values.append(4 if name == "shop" else "new")
        rows[name] = random.choice(values, 3000)
    return pd.concat([X, pd.DataFrame(rows)], ignore_index=True)


def assert_same(model, source, rows=None):
    rows = hard_rows(source) if rows is None else rows
    if hasattr(source, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(rows), source.predict_proba(rows), 0, 1e-12)
        assert model.predict(rows).tolist() == source.predict(rows).ravel().tolist()
    else:
        np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-12, 1e-12)


@pytest.fixture(scope="module")
def combined():
    return fitted("CatBoostClassifier", TWO, max_ctr_complexity=4, iterations=60, depth=5)


@pytest.mark.parametrize(
    ("kind", "y", "settings"),
    [
        ("Classifier", SIGNAL > 8, {"nan_mode": "Max", "one_hot_max_size": 9}),
        ("Classifier", SIGNAL / 20, {"loss_function": "CrossEntropy", "ignored_features": [0, 1]}),
        ("Classifier", THREE, {"max_ctr_complexity": 3}),
        ("Classifier", THREE, {"loss_function": "MultiClassOneVsAll", "grow_policy": "Depthwise"}),
        ("Regressor", SIGNAL, {"grow_policy": "Lossguide", "max_leaves": 9}),
        ("Regressor", SIGNAL, {"loss_function": "Quantile:alpha=0.8", "depth": 0}),
        ("Regressor", SIGNAL, {"loss_function": "Poisson", "learning_rate": 0.05}),
        ("Regressor", SIGNAL, {"objective": "Tweedie:variance_power=1.5", "learning_rate": 0.05}),
        ("Regressor", SIGNAL, {"simple_ctr": ["Borders:TargetBorderCount=3", "Counter"]}),
        ("Regressor", SIGNAL, {"simple_ctr": ["Buckets", "BinarizedTargetMeanValue"]}),
    ],
)
def test_a_model_and_its_json(tmp_path, kind, y, settings):
    source = fitted(f"CatBoost{kind}", y, **settings)
    assert_same(tc.from_model(source, X), source)
    source.save_model(str(tmp_path / "m.json"), "json")
    assert_same(tc.from_model(tmp_path / "m.json", X), source)


def test_combinations_of_categories_numbers_and_one_hot_values(combined, tmp_path):
    combined.save_model(str(tmp_path / "m.json"), "json")
    saved = json.loads((tmp_path / "m.json").read_text())["features_info"]["ctrs"]
    assert len({each["combination_element"] for own in saved for each in own["elements"]}) == 3
    assert_same(tc.from_model(combined, X), combined)


def test_leaves_keep_their_weights():
    source = unfitted("CatBoostRegressor").fit(X[NUMBERS], SIGNAL)
    body = tc.from_model(source).ruleset.body
    total = sum(weights @ own[:, 0] for weights, own in zip(body.weights, body.values, strict=True))
    assert body.base[0] + total / len(X) == pytest.approx(source.predict(X[NUMBERS]).mean())


def test_too_many_combinations_are_refused_with_the_setting(combined, monkeypatch):
    monkeypatch.setattr(trees, "MOST_ADDED_LEAVES", 50)
    with pytest.raises(tc.TreecompileError, match="max_ctr_complexity=1"):
        tc.from_model(combined, X)


def test_a_category_with_no_known_label_is_refused(combined):
    for data, column in [(None, ""), (X[X["city"] != "b"], "city"), (X[X["shop"] > 0], "shop")]:
        with pytest.raises(tc.TreecompileError, match=f"categories of '{column}.*trained on"):
            tc.from_model(combined, data)
    one_hot = fitted("CatBoostRegressor", SIGNAL, one_hot_max_size=9)
    with pytest.raises(tc.TreecompileError, match="categories of 'city'"):
        tc.from_model(one_hot, X[X["city"] == "B"])


def test_small_integers_and_an_array_need_no_data():
    x = np.array([X["age"], X["shop"] % 10], object).T
    x[:, 1] = x[:, 1].astype(int)
    source = unfitted("CatBoostRegressor", cat_features=[1]).fit(x, SIGNAL)
    rows = pd.DataFrame(x, columns=["f0", "f1"]).infer_objects()
    np.testing.assert_allclose(tc.from_model(source).predict(rows), source.predict(x), 1e-12)


def test_json_with_its_labels_needs_neither_data_nor_the_library(combined, tmp_path):
    pool = library("catboost").Pool(X, TWO, cat_features=CATEGORIES)
    combined.save_model(str(tmp_path / "m.json"), "json", pool=pool)
    script = (
        "import sys; sys.modules['catboost'] = None\n"
        "import treecompile as tc; tc.from_model('m.json').save('rules.json')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_same(tc.load(tmp_path / "rules.json"), combined)


def test_build_from_a_file_and_a_csv(tmp_path):
    combined = fitted("CatBoostClassifier", TWO, max_ctr_complexity=2, iterations=6)
    combined.save_model(str(tmp_path / "m.cbm"))
    X.assign(y=TWO).to_csv(data := tmp_path / "rows.csv", index=False)
    result = run("build", tmp_path / "m.cbm", "--data", data, "--target", "y", "-o", tmp_path)
    assert "agree with the model itself" in result.stderr
    shares = tc.load(tmp_path / "rules.json").predict_proba(data)
    np.testing.assert_allclose(shares, combined.predict_proba(X), 0, 1e-12)


def test_a_blank_cell_is_the_empty_category_of_a_pipelines_only_step(tmp_path):
    x = X.replace({"city": {"b": ""}})
    source = make_pipeline(unfitted("CatBoostRegressor", cat_features=CATEGORIES)).fit(x, SIGNAL)
    x.to_csv(data := tmp_path / "rows.csv", index=False)
    model = tc.from_model(source, data)
    for rows in (x, data):
        np.testing.assert_allclose(model.predict(rows), source.predict(x), 1e-12)


def test_early_stopping_scale_bias_and_threshold():
    source = unfitted("CatBoostClassifier", cat_features=CATEGORIES, learning_rate=1, iterations=99)
    source.fit(X[:100], TWO[:100], eval_set=(X[100:], TWO[100:]), early_stopping_rounds=3)
    source.set_scale_and_bias(-0.5, 0.25)
    source.set_probability_threshold(0.3)
    assert source.tree_count_ < 99
    assert_same(tc.from_model(source, X), source)


def test_a_listed_class_with_no_rows_is_left_out():
    source = fitted("CatBoostClassifier", THREE.astype(str), class_names=["20", "-", "0", "10"])
    model = tc.from_model(source, X)
    assert model.classes == ["20", "0", "10"]
    assert model.predict(X).tolist() == source.predict(X).ravel().tolist()


def test_a_sum_of_models_gives_its_raw_score():
    parts = [unfitted("CatBoost", loss_function="Poisson", depth=n) for n in (1, 2)]
    source = library("catboost").sum_models([part.fit(X[NUMBERS], SIGNAL / 9) for part in parts])
    assert_same(tc.from_model(source), source, X[NUMBERS])


@pytest.mark.parametrize(
    ("step", "cat_features"),
    [
        (OneHotEncoder(handle_unknown="ignore"), None),
        (OrdinalEncoder(dtype=int, handle_unknown="use_encoded_value", unknown_value=-1), [0, 1]),
        (SimpleImputer(strategy="most_frequent"), [0, 1]),
        ("passthrough", [0, 1]),
    ],
)
def test_at_the_end_of_a_pipeline(step, cat_features):
    steps = make_column_transformer((step, ["city", "plan"]), (StandardScaler(), NUMBERS))
    last = unfitted("CatBoostClassifier", cat_features=cat_features)
    source = make_pipeline(steps.set_params(sparse_threshold=0), last)
    source.set_output(transform="pandas" if cat_features else "default").fit(X, TWO)
    assert_same(tc.from_model(source, X), source, pd.concat([X, X.assign(city="new")]))


def test_an_imputers_fill_is_a_category():
    x = X.assign(city=X["city"].mask(X["city"] == "b"))[["city", "plan"]]
    imputer = SimpleImputer(strategy="constant", fill_value="not given")
    last = unfitted("CatBoostClassifier", cat_features=[0, 1])
    source = make_pipeline(imputer, last).fit(x, TWO)
    assert_same(tc.from_model(source, x), source, x)


def test_what_is_not_exact_is_refused_by_name(tmp_path):
    vectors = pd.DataFrame({"v": [*np.c_[X["age"], SIGNAL]]})
    several = unfitted("CatBoostRegressor", loss_function="RMSEWithUncertainty")
    texts = unfitted("CatBoostClassifier", text_features=["city"], iterations=2)
    embedded = unfitted("CatBoostClassifier", embedding_features=["v"], iterations=2)
    for source, reason in [
        (texts.fit(X[["city"]] + " and more", TWO), "text_features, such as 'city'"),
        (embedded.fit(vectors, TWO), "embedding_features"),
        (several.fit(X[NUMBERS], SIGNAL), "RMSEWithUncertainty"),
        (unfitted("CatBoostRegressor"), "not a fitted model"),
    ]:
        with pytest.raises(tc.TreecompileError, match=reason):
            tc.from_model(source)


@pytest.mark.parametrize("suffix", ["cbm", "json"])
def test_a_file_that_is_cut_off(combined, tmp_path, suffix):
    combined.save_model(str(path := tmp_path / f"m.{suffix}"), suffix)
    content = path.read_bytes()
    for size in (len(content) // 2, len(content) - 9):
        path.write_bytes(content[:size])
        with pytest.raises(tc.TreecompileError, match="damaged or cut off"):
            tc.from_model(path, X)


def test_a_file_that_crashes_catboost(combined, tmp_path, monkeypatch):
    combined.save_model(str(path := tmp_path / "m.cbm"))
    monkeypatch.setattr(reader, "_TRIAL", "import os; os._exit(139)")
    with pytest.raises(tc.TreecompileError, match="crashes CatBoost"):
        tc.from_model(path, X)


def test_a_calibrated_model_has_the_names_that_only_catboost_kept():
    inner = unfitted("CatBoostClassifier", cat_features=tuple(CATEGORIES), iterations=8)
    source = CalibratedClassifierCV(inner, cv=2).fit(X, X["age"] > X["age"].median())
    model = tc.from_model(source, data=X[X.columns[::-1]])
    assert_same(model, source, hard_rows(source.calibrated_classifiers_[0].estimator))
