"""Old files, dumps, and files that are damaged or are no model."""

import json
import pickle
import re

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from conftest import run

import treecompile as tc

X = pd.DataFrame({"size": np.arange(80.0)})


@pytest.fixture(scope="module")
def light():
    return lgb.train({"verbose": -1, "num_threads": 1}, lgb.Dataset(X, X["size"]), 2)


@pytest.fixture(scope="module")
def extreme():
    return xgb.train({"nthread": 1}, xgb.DMatrix(X, X["size"]), 2)


@pytest.mark.parametrize("last_line", ["", "\npandas_categorical:null\n"])
def test_an_early_lightgbm_2_file(light, tmp_path, last_line):
    text = light.model_to_string().partition("end of trees")[0].replace("=v4", "=v2")
    text = re.sub("(num_tree_per_iteration|tree_sizes)=.*\n", "", text)
    text += "\nfeature importances:\nsize=4\n" + last_line
    (tmp_path / "m.txt").write_text(text)
    expected = lgb.Booster(model_str=text).predict(X)
    np.testing.assert_allclose(tc.from_model(tmp_path / "m.txt").predict(X), expected, 1e-12)
    (tmp_path / "m.txt").write_text(text.replace("num_cat=0\n", ""))
    with pytest.raises(tc.TreecompileError, match="no longer loads"):
        tc.from_model(tmp_path / "m.txt")


def test_a_dump_is_named_as_one(light, extreme, tmp_path):
    extreme.dump_model(tmp_path / "x.json", dump_format="json")
    extreme.dump_model(tmp_path / "x.txt")
    (tmp_path / "l.json").write_text(json.dumps(light.dump_model(), indent=1))
    for path in [*tmp_path.iterdir()]:
        for command in ("import", "build"):
            assert "is a dump" in run(command, path, "-o", tmp_path / "out", code=2).stderr
    for dump in (light.dump_model(), extreme.get_dump(), extreme.get_dump(dump_format="json")):
        with pytest.raises(tc.TreecompileError, match="save_model"):
            tc.from_model(dump)


def test_a_file_that_is_cut_off_gets_plain_words(light, extreme, tmp_path):
    files = [light.model_to_string().encode(), extreme.save_raw("json"), pickle.dumps(light)]
    for content in files:
        for share in (0.1, 0.5):
            (tmp_path / "m").write_bytes(content[: int(share * len(content))])
            with pytest.raises(tc.TreecompileError, match=r"m: it is (damaged or )?cut off"):
                tc.from_model(tmp_path / "m", allow_pickle=True)


def test_a_pickle_names_the_module_that_it_lacks(tmp_path):
    (tmp_path / "m.pkl").write_bytes(b"\x80\x02cour_own_steps\nModel\n.")
    with pytest.raises(tc.TreecompileError, match="needs the module 'our_own_steps'"):
        tc.from_model(tmp_path / "m.pkl", allow_pickle=True)


def test_json_that_is_no_model(tmp_path):
    (tmp_path / "m.json").write_text('{"name": "settings"}')
    with pytest.raises(tc.TreecompileError, match=r"is not .*XGBoost's JSON"):
        tc.from_model(tmp_path / "m.json")


def test_a_folder_that_is_no_model_and_an_address(tmp_path):
    for command in ("import", "build"):
        assert "not a folder in which Spark ML or MLflow" in run(command, tmp_path, code=2).stderr
    assert "Download the model" in run("import", "models:/credit/3", code=2).stderr
