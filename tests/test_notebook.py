"""What a person uses in a notebook: arrays, signatures, importances and the picture of the tree."""

import inspect
import re
from dataclasses import fields
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from strategies import chain_file, model_of

import treecompile as tc
from treecompile.estimators import RuleClassifier
from treecompile.formats import FORMATS
from treecompile.learn.options import Options

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 4)).astype(np.float32).astype(float)
NUMBER = 3 * X[:, 0] + X[:, 1] * X[:, 2] + RANDOM.normal(size=600)
CLASS = np.digitize(NUMBER, [-2, 2])


def texts_of(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("text")]


def test_inputs_and_target_apart_give_the_same_model(credit, credit_model):
    inputs, y = credit.drop(columns="Status"), credit["Status"]
    reindexed = y.set_axis(y.index[::-1])
    for given in ((inputs, y), (credit, y), (inputs, reindexed), (inputs, y.to_frame())):
        assert tc.train(*given, holdout=0.25).rules().equals(credit_model.rules())
    assert tc.train(inputs, y.tolist(), holdout=0.25).ruleset.target.name == "target"
    assert "Status" not in inputs


def test_an_array_is_read_by_position_though_a_column_is_left_out():
    numbered = np.column_stack([np.arange(600), X])
    model = tc.train(numbered, CLASS, exclude="x4")
    assert (model.predict(numbered) == tc.train(X[:, :3].tolist(), CLASS).predict(X[:, :3])).all()


@pytest.mark.parametrize(
    ("inputs", "target", "message"),
    [
        (X, CLASS[1:], "have 600 rows, but the target has 599"),
        (X[:, 0], CLASS, "two dimensions"),
        (X, X, "one column, and has 4"),
        (pd.DataFrame({"y": NUMBER}), pd.Series(CLASS, name="y"), "'y' that is not the target"),
        ("loans.csv", CLASS, "name of one of its columns"),
    ],
)
def test_inputs_and_a_target_that_do_not_fit(inputs, target, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.train(inputs, target)


def test_every_option_is_in_a_signature():
    def keywords(function):
        return {name: p.default for name, p in inspect.signature(function).parameters.items()}

    training, of_train = {field.name for field in fields(Options)}, keywords(tc.train)
    assert training == of_train.keys() - {"data", "target", "db", "table", "sample"}
    assert training == keywords(tc.Model.distill).keys() - {"self", "data"}
    assert keywords(RuleClassifier) == {name: of_train[name] for name in training - {"task"}}
    assert Options.checked({name: of_train[name] for name in training}) == Options.checked({})
    exporting = {name for output in FORMATS.values() for name in output.options}
    assert exporting == keywords(tc.Model.export).keys() - {"self", "path", "force"}
    assert exporting == keywords(tc.Model.is_exported).keys() - {"self", "path"}
    public = [getattr(tc, name) for name in tc.__all__]
    public += [getattr(tc.Model, name) for name in dir(tc.Model) if not name.startswith("_")]
    for function in filter(inspect.isfunction, public):
        assert "**" not in str(inspect.signature(function)), function


@pytest.mark.parametrize(
    ("kind", "y"), [(DecisionTreeClassifier, CLASS), (DecisionTreeRegressor, NUMBER)]
)
def test_a_trees_importances_are_scikit_learns(kind, y):
    tree = kind(max_depth=4, random_state=0).fit(X, y)
    table = pd.DataFrame(X, columns=["x0", "x1", "x2", "x3"]).assign(y=y)
    shares = tc.from_model(tree, table, "y").importances()
    assert shares.is_monotonic_decreasing
    assert shares.reindex(table.columns[:4], fill_value=0).tolist() == pytest.approx(
        tree.feature_importances_
    )


def test_every_kind_of_model_has_importances():
    boosted = GradientBoostingRegressor(n_estimators=20, random_state=0).fit(X, NUMBER)
    overridden = tc.train(X, CLASS).override("x3 > 2", 0, "Out of range")
    sql = "CASE WHEN x0 > 1 THEN 'a' WHEN x0 < 0 AND x1 > 0 THEN 'b' ELSE 'c' END"
    for model in (tc.from_model(boosted), tc.train(X, NUMBER), overridden, tc.from_sql(sql)):
        shares = model.importances()
        assert shares.sum() == pytest.approx(1) and shares.index[0] == "x0" and shares.min() >= 0
    assert overridden.importances()["x3"] > 0
    assert tc.train(X, CLASS, max_depth=0).importances().sum() == 0


def test_the_picture_has_every_rule_and_is_checked_by_verify(credit, credit_model, tmp_path):
    model = credit_model.describe(labels={"Records": "<b>&"})
    model = model.override("Age < 21", "bad", "Too young", data=credit)
    model.export(path := tmp_path / "tree.svg")
    texts = texts_of(path.read_text())
    assert "<b>&?" in texts and "O1 · bad: Age is less than 21" in texts
    assert {f"{rule.id} · {rule.then}" for rule in model.ruleset.rules[1:]} <= {*texts}
    assert model.verify(folder=tmp_path).ok
    path.write_text(path.read_text().replace("R1 ", "R2 "))
    assert not model.verify(folder=tmp_path).ok


def test_a_large_tree_is_drawn_from_the_top_and_an_ensemble_is_refused(tmp_path):
    model_of(chain_file(450)).export(path := tmp_path / "tree.svg")
    assert any(re.fullmatch(r"\d+ rules below", text) for text in texts_of(path.read_text()))
    boosted = GradientBoostingRegressor(n_estimators=2).fit(X, NUMBER)
    with pytest.raises(tc.TreecompileError, match="use distill"):
        tc.from_model(boosted).export(path)


def test_a_notebook_shows_the_top_of_the_tree_and_folds_the_rest_away(credit, credit_model):
    top, whole = map(texts_of, re.findall(r"(?s)<svg.*?</svg>", credit_model._repr_html_()))
    assert "Records?" in top and "R1 · good" not in top and "R1 · good" in whole
    small = tc.train(credit, "Status", max_depth=2)._repr_html_()
    assert small.count("<svg") == 1 and "<details>" not in small
