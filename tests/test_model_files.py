"""Model files, what is refused, the import's own check, and distilling."""

import json
import pickle
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost as xgb
from conftest import CREDIT, run
from sklearn import ensemble, preprocessing, tree
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import treecompile as tc
from treecompile.formats import FORMATS

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])


@pytest.fixture(scope="module")
def inputs(credit):
    x = credit.drop(columns="Status")
    return x.astype(dict.fromkeys(["Home", "Marital", "Records", "Job"], "category"))


def early_stopped(library, x, y):
    if library == "xgboost":
        source = xgb.XGBClassifier(
            enable_categorical=True, early_stopping_rounds=3, learning_rate=0.8, max_depth=3
        )
        return source.fit(x[:2000], y[:2000], eval_set=[(x[2000:], y[2000:])], verbose=False)
    source = lgb.LGBMClassifier(early_stopping_round=3, learning_rate=0.8, max_depth=3, verbose=-1)
    return source.fit(x[:2000], y[:2000], eval_set=[(x[2000:], y[2000:])])


@pytest.mark.parametrize(
    ("library", "name"), [("xgboost", "m.json"), ("xgboost", "m.ubj"), ("lightgbm", "m.txt")]
)
def test_build_from_a_saved_booster(credit, inputs, tmp_path, library, name):
    source = early_stopped(library, inputs, (credit["Status"] == "bad").astype(int))
    getattr(source, "booster_", source).save_model(tmp_path / name)
    result = run("build", tmp_path / name, "--data", CREDIT, "--target", "Status", "-o", tmp_path)
    assert "classes are 'good', 'bad'" in result.stderr
    model = tc.load(tmp_path / "rules.json")
    np.testing.assert_allclose(
        model.predict_proba(CREDIT), source.predict_proba(inputs), 1e-5, 1e-5
    )
    assert (
        run("predict", tmp_path / "rules.json", CREDIT)
        .stdout.splitlines()[0]
        .endswith(",prediction")
    )


def test_saved_boosters_are_read_without_their_libraries(credit, inputs, tmp_path):
    y = (credit["Status"] == "bad").astype(int)
    early_stopped("xgboost", inputs, y).save_model(tmp_path / "m.json")
    early_stopped("lightgbm", inputs, y).booster_.save_model(tmp_path / "m.txt")
    script = (
        "import sys, treecompile as tc\n"
        "assert tc.from_model('m.json').classes == tc.from_model('m.txt').classes == [0, 1]\n"
        "assert not {'xgboost', 'lightgbm', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_bare_booster_uses_every_tree(credit, inputs):
    source = early_stopped("xgboost", inputs, (credit["Status"] == "bad").astype(int))
    booster = source.get_booster()
    expected = booster.predict(xgb.DMatrix(inputs, enable_categorical=True))
    np.testing.assert_allclose(
        tc.from_model(booster).predict_proba(inputs)[:, 1], expected, 1e-5, 1e-5
    )
    assert not np.allclose(expected, source.predict_proba(inputs)[:, 1], atol=1e-3)


def as_xgboost_1_5(source, path, settings, **attributes):
    """That version keeps the width of a forest out of the model, and saves a wrapper's settings."""
    document = json.loads(source.get_booster().save_raw("json"))
    model = document["learner"]["gradient_booster"]["model"]
    del model["gbtree_model_param"]["num_parallel_tree"], model["iteration_indptr"]
    mark = json.dumps({"_estimator_type": "classifier", **settings})
    document["learner"]["attributes"] = {"scikit_learn": mark, **attributes}
    path.write_text(json.dumps(document | {"version": [1, 5, 2]}))
    return path


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_an_old_xgboost_forest_uses_whole_rounds(tmp_path, classes, rounds):
    source = xgb.XGBClassifier(n_estimators=3, num_parallel_tree=4, subsample=0.6, n_jobs=1)
    source.fit(X, pd.qcut(X["a"], classes, labels=False))
    expected = source.predict_proba(X, iteration_range=(0, rounds))
    for settings, limit in [
        ({}, {"best_ntree_limit": str(4 * rounds)}),
        ({"num_parallel_tree": 4}, {}),
    ]:
        path = as_xgboost_1_5(
            source, tmp_path / "m.json", settings, best_iteration=str(rounds - 1), **limit
        )
        np.testing.assert_allclose(tc.from_model(path).predict_proba(X), expected, 1e-5, 1e-5)


def test_an_old_xgboost_wrapper_saved_its_labels(tmp_path):
    source = xgb.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, X["a"] > 0)
    path = as_xgboost_1_5(source, tmp_path / "m.json", {"classes_": [1, 2]})
    assert list(tc.from_model(path).predict(X)) == list(source.predict(X) + 1)


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_old_xgboost_categories_come_from_a_frame_that_has_them_all(tmp_path, is_saved_again):
    x = pd.DataFrame({"plan": pd.Categorical([10, 20, 30, 40] * 20)})
    source = xgb.XGBRegressor(n_estimators=5, enable_categorical=True).fit(x, [1, 5, 2, 9] * 20)
    document = json.loads(source.get_booster().save_raw("json"))
    del document["learner"]["gradient_booster"]["model"]["cats"]
    path = tmp_path / "m.json"
    path.write_text(json.dumps(document | {"version": [3, 0, 0]}))
    if is_saved_again:
        xgb.Booster(model_file=path).save_model(path)
    np.testing.assert_allclose(tc.from_model(path, x).predict(x), source.predict(x), 1e-5)
    with pytest.raises(tc.TreecompileError, match="categories of 'plan'"):
        tc.from_model(path, pd.DataFrame({"plan": pd.Categorical([20, 40])}))


def test_lightgbm_ordered_categoricals_need_the_frame():
    x = X.assign(size=pd.Categorical(pd.qcut(X["a"], 3, labels=["s", "m", "l"])), a=0)
    booster = lgb.train({"verbose": -1}, lgb.Dataset(x, X["a"]), 3)
    with pytest.raises(tc.TreecompileError, match="ordered or unflagged"):
        tc.from_model(booster)
    np.testing.assert_allclose(tc.from_model(booster, x).predict(x), booster.predict(x), 1e-12)


def shops(grades, branches, ordered):
    random = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "open": random.integers(0, 2, 300),
            "grade": pd.Categorical(random.choice(grades, 300), ordered=ordered),
            "branch": random.integers(0, branches, 300),
        }
    )
    return x, 3.0 * x["grade"].cat.codes + x["branch"] % 2 + x["open"]


@pytest.mark.parametrize(
    ("grades", "branches"), [([2, 4, 6], 3), ([1, 2, 3], 2), ([1, 2, 3], 7), (["a", "b"], 7)]
)
@pytest.mark.parametrize("step", [1, -1])
def test_lightgbm_labels_do_not_go_to_a_flagged_column_of_integers(grades, branches, step):
    x, y = shops(grades, branches, ordered=True)
    x = x.iloc[:, ::step]
    source = lgb.LGBMRegressor(n_estimators=9, min_data_per_group=2, verbose=-1, n_jobs=1)
    source.fit(x, y, categorical_feature=["branch"])
    with pytest.raises(tc.TreecompileError, match="Pass as data the DataFrame"):
        tc.from_model(source)
    np.testing.assert_allclose(tc.from_model(source, x).predict(x), source.predict(x), 1e-12)


@pytest.mark.parametrize(("branches", "with_data"), [(7, False), (3, True)])
def test_lightgbm_labels_that_fit_one_column_need_no_frame(branches, with_data):
    x, y = shops([2, 4, 6], branches, ordered=False)
    source = lgb.LGBMRegressor(n_estimators=9, min_data_per_group=2, verbose=-1, n_jobs=1).fit(x, y)
    model = tc.from_model(source, x.astype(int) if with_data else None)
    np.testing.assert_allclose(model.predict(x), source.predict(x), 1e-12)


@pytest.mark.skipif(
    tuple(map(int, xgb.__version__.split(".")[:2])) >= (3, 4), reason="fixed in 3.4"
)
def test_xgboost_corrupts_labels_that_are_not_ascii(tmp_path):
    x, y = (
        pd.DataFrame({"city": pd.Categorical(["Huế", "Hà Nội", "Đà Nẵng"] * 20)}),
        [10, 20, 30] * 20,
    )
    xgb.XGBRegressor(enable_categorical=True).fit(x, y).save_model(tmp_path / "m.json")
    with pytest.raises(tc.TreecompileError, match="non-ASCII categories of 'city'"):
        tc.from_model(tmp_path / "m.json")
    assert tc.from_model(tmp_path / "m.json", x).predict(x) == pytest.approx(y, abs=0.01)


def test_a_pickle_is_loaded_only_on_request(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "trap.pkl").write_bytes(pickle.dumps(Trap()))
    for command in ("import", "build"):
        assert "--allow-pickle" in run(command, tmp_path / "trap.pkl", code=2).stderr
    assert not (tmp_path / "ran").exists()
    (tmp_path / "m.pkl").write_bytes(
        pickle.dumps(tree.DecisionTreeRegressor(max_depth=2).fit(X, X["a"]))
    )
    result = run("import", tmp_path / "m.pkl", "--allow-pickle", "-o", tmp_path / "rules.json")
    assert "agree with the model itself" in result.stderr


@pytest.mark.parametrize(
    "kind",
    [
        ensemble.RandomForestRegressor,
        ensemble.HistGradientBoostingRegressor,
        ensemble.GradientBoostingRegressor,
    ],
)
def test_skops_needs_no_flag(tmp_path, kind):
    source = make_pipeline(preprocessing.StandardScaler(), kind(max_depth=2)).fit(X, X["a"])
    skops.io.dump(source, tmp_path / "m.skops")
    np.testing.assert_allclose(
        tc.from_model(tmp_path / "m.skops").predict(X), source.predict(X), 1e-12
    )


def test_skops_with_a_foreign_type_is_refused(tmp_path):
    skops.io.dump(preprocessing.FunctionTransformer(json.dumps), tmp_path / "m.skops")
    with pytest.raises(tc.TreecompileError, match=r"json\.dumps"):
        tc.from_model(tmp_path / "m.skops")


class OwnTree(tree.DecisionTreeRegressor):
    pass


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (make_pipeline(PCA(), tree.DecisionTreeRegressor()), r"step 'pca' \(PCA\)"),
        (
            make_pipeline(preprocessing.FunctionTransformer(np.sin), tree.DecisionTreeRegressor()),
            "FunctionTransformer",
        ),
        (LinearRegression(), "LinearRegression"),
        (OwnTree(), "OwnTree"),
        (
            ensemble.GradientBoostingRegressor(init=LinearRegression(), n_estimators=1),
            "init=LinearRegression",
        ),
        (xgb.XGBRegressor(booster="gblinear", n_estimators=1), "gblinear"),
        (xgb.XGBClassifier(objective="binary:hinge", n_estimators=1), "binary:hinge"),
        (lgb.LGBMRegressor(linear_tree=True, verbose=-1, n_estimators=2), "linear_tree"),
    ],
)
def test_what_is_not_exact_is_refused_by_name(source, reason):
    with pytest.raises(tc.TreecompileError, match=reason):
        tc.from_model(source.fit(X, (X["a"] > 0).astype(int)))


def test_unfitted_models_and_several_targets():
    for source in (tree.DecisionTreeRegressor(), xgb.XGBRegressor(), lgb.LGBMRegressor(), 7):
        with pytest.raises(tc.TreecompileError, match="not a fitted model"):
            tc.from_model(source)
    for source in (tree.DecisionTreeRegressor(), xgb.XGBRegressor(n_estimators=1)):
        with pytest.raises(tc.TreecompileError, match="several targets"):
            tc.from_model(source.fit(X, X))


def test_the_import_checks_itself_at_the_thresholds():
    source = tree.DecisionTreeRegressor(max_depth=3).fit(X, X["a"])
    honest = source.predict
    source.predict = lambda rows: honest(np.nextafter(rows, np.inf))
    with pytest.raises(tc.TreecompileError, match="the rules give"):
        tc.from_model(source)


def test_a_model_that_cannot_be_run_is_not_imported_unchecked():
    def refusing(rows):
        raise ValueError("wrong input")

    source = tree.DecisionTreeRegressor(max_depth=3).fit(X, X["a"])
    source.predict = refusing
    with pytest.raises(tc.TreecompileError, match=r"Cannot check the rules.*wrong input"):
        tc.from_model(source, X)


def test_a_distilled_tree_says_what_it_is_in_every_output(credit, inputs, tmp_path):
    source = lgb.LGBMClassifier(n_estimators=30, verbose=-1).fit(inputs, credit["Status"])
    tc.from_model(source, credit, "Status").save(tmp_path / "big.json")
    printed = run(
        "distill", tmp_path / "big.json", CREDIT, "--max-rules", 8, "-o", tmp_path / "small.json"
    )
    small = tc.load(tmp_path / "small.json")
    claim, rules = small.ruleset.imitation, small.rules()
    assert (claim.rows, len(rules) <= 8) == (round(len(credit) / 4), True)
    assert claim.agreement == pytest.approx(
        (small.predict(credit) == source.predict(inputs)).mean(), abs=0.03
    )
    assert (rules["correct"] + rules["holdout_correct"]).sum() == (
        small.predict(credit) == credit["Status"]
    ).sum()
    outputs = [printed.stdout, small.to_sql(), small.to_sql(table="t")]
    for suffix in FORMATS.keys() & {".py", ".csv", ".json", ".md", ".html"}:
        small.export(tmp_path / f"out{suffix}")
        outputs.append((tmp_path / f"out{suffix}").read_text())
    assert all("imitates" in text and f"{claim.agreement:.1%}" in text for text in outputs)


def test_distilling_finds_the_target_in_another_letter_case(credit, credit_model):
    small = credit_model.distill(credit.rename(columns=str.upper), max_rules=4)
    pd.testing.assert_frame_equal(small.rules(), credit_model.distill(credit, max_rules=4).rules())
    assert small.rules()["confidence"].notna().all()
