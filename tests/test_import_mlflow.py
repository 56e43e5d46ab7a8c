"""Folders that MLflow saved."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from conftest import run
from engines import library, mlflow_module
from sklearn.ensemble import RandomForestRegressor

import treecompile as tc

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("catboost")]

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["net pay", "age"])
Y = X["net pay"].abs() + (X["age"] > 0)


def save(flavour, model, folder, **settings):
    signature = mlflow_module("models").infer_signature(X)
    saver = mlflow_module(flavour).save_model
    saver(model, str(folder), signature=signature, pip_requirements=[], **settings)
    return folder


def forest():
    return RandomForestRegressor(3, max_depth=3, random_state=0)


def catboost(kind):
    settings = {"iterations": 3, "silent": True, "allow_writing_files": False}
    settings["loss_function"] = "Poisson"
    module = library("catboost")
    return module.CatBoost(settings) if kind == "bare" else module.CatBoostRegressor(**settings)


SKOPS = {"serialization_format": "skops", "skops_trusted_types": ["sklearn.tree._tree.Tree"]}


@pytest.mark.parametrize(
    ("flavour", "make", "settings"),
    [
        ("sklearn", forest, SKOPS),
        ("xgboost", lambda: xgb.XGBRegressor(n_estimators=3, n_jobs=1), {}),
        ("lightgbm", lambda: lgb.LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1), {}),
        ("catboost", lambda: catboost("regressor"), {}),
        ("catboost", lambda: catboost("bare"), {"format": "json"}),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_each_flavour_takes_its_names_from_the_signature(tmp_path, flavour, make, settings):
    source = make().fit(X.to_numpy(), Y)
    model = tc.from_model(save(flavour, source, tmp_path / "m", **settings), allow_pickle=False)
    np.testing.assert_allclose(model.predict(X.iloc[:, ::-1]), source.predict(X.to_numpy()), 1e-5)


def test_the_signature_restores_the_spaces_in_lightgbms_names(tmp_path):
    source = lgb.train({"verbose": -1, "num_threads": 1}, lgb.Dataset(X, Y), 3)
    model = tc.from_model(save("lightgbm", source, tmp_path / "m") / "MLmodel")
    np.testing.assert_allclose(model.predict(X), source.predict(X), 1e-12)


def test_a_pickle_is_loaded_only_on_request(tmp_path):
    source = forest().fit(X, Y)
    folder = save("sklearn", source, tmp_path / "m", serialization_format="cloudpickle")
    result = run("build", folder, "--allow-pickle", "-o", tmp_path / "out")
    assert "agree with the model itself" in result.stderr
    loaded = mlflow_module("pyfunc").load_model(str(folder))
    np.testing.assert_allclose(tc.from_model(loaded).predict(X), source.predict(X), 1e-12)

    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (folder / "model.pkl").write_bytes(pickle.dumps(Trap()))
    assert "--allow-pickle" in run("import", folder, code=2).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("flavors: {python_function: {python_model: model.pkl}}", "flavour 'python_function'"),
        ("flavors: {xgboost: {data: ../other.json}}", "outside it"),
        ("flavors: {xgboost: {data: link.json}}", "outside it"),
        ("flavors: {xgboost: {data: MLmodel}}", "names another"),
        ("flavors: {xgboost: {data: absent.json}}", "Cannot read .*absent.json"),
        ("flavors: {xgboost: {data", "damaged or cut off"),
        ("", "damaged or cut off"),
    ],
)
def test_what_is_refused(tmp_path, text, reason):
    library("yaml")
    (folder := tmp_path / "m").mkdir()
    (folder / "MLmodel").write_text(text)
    (folder / "link.json").symlink_to(tmp_path / "other.json")
    with pytest.raises(tc.TreecompileError, match=reason):
        tc.from_model(folder, allow_pickle=True)
