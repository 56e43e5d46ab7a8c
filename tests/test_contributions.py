"""An ensemble's score shared out among its columns, and the reasons that follow from that."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import CREDIT, run
from reason_files import shares, strengths, stumps, worded_ensemble
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from strategies import frame_of, model_of, random_rows
from xgboost import DMatrix, XGBClassifier

import treecompile as tc

NUMBERS = ["Seniority", "Time", "Age", "Expenses", "Income", "Assets", "Debt", "Amount"]


@pytest.fixture(scope="module")
def booster(credit):
    return XGBClassifier(n_estimators=15, max_depth=4).fit(credit[NUMBERS], credit.Status == "bad")


def approximate(booster, rows):
    return booster.get_booster().predict(DMatrix(rows), pred_contribs=True, approx_contribs=True)


def test_contributions_are_those_of_xgboost(credit, booster):
    model = tc.from_model(booster)
    found = model.contributions(credit)
    assert list(found) == [*NUMBERS, "base"]
    np.testing.assert_allclose(found, approximate(booster, credit[NUMBERS]), atol=1e-5)
    assert model.contributions(credit, model.classes[0]).equals(0 - found)


@pytest.mark.slow
def test_each_of_several_classes_has_its_own(credit):
    rows, labels = credit[NUMBERS][:500], credit.Price[:500] % 3
    booster = XGBClassifier(n_estimators=4, max_depth=3).fit(rows, labels)
    model, expected = tc.from_model(booster), approximate(booster, rows)
    np.testing.assert_allclose(model.contributions(rows, 2), expected[:, 2], atol=1e-5)
    own = expected[range(500), booster.predict(rows)]
    np.testing.assert_allclose(model.contributions(rows), own, atol=1e-5)
    with_event = model.describe(event=1).contributions(rows)
    np.testing.assert_allclose(with_event, expected[:, 1], atol=1e-5)


@pytest.mark.slow
def test_a_forest_of_one_hot_columns_adds_up_to_its_probability(credit):
    rows = credit[["Home", "Job", "Age"]].dropna().assign(Same=1.0)[:600]
    encoder = make_column_transformer((OneHotEncoder(), ["Home", "Job"]), remainder="passthrough")
    forest = make_pipeline(encoder, RandomForestClassifier(5, max_depth=5, random_state=0))
    forest.fit(rows, credit.Status[rows.index])
    found = tc.from_model(forest).contributions(rows)
    assert set(found) == {*rows, "base"}
    assert not found.Same.any()
    np.testing.assert_allclose(found.sum(axis=1), forest.predict_proba(rows)[:, 1], atol=1e-12)
    roots = [tree.tree_.value[0, 0, 1] for tree in forest[-1].estimators_]
    np.testing.assert_allclose(found.base, np.mean(roots))


@pytest.mark.parametrize("seed", range(40))
def test_random_ensembles_against_a_plain_walk(seed):
    file = worded_ensemble(seed)
    model, rows = model_of(file), random_rows(file, seed, 25)
    last = model.classes[-1] if model.classes else None
    found = model.contributions(frame_of(rows), last).to_dict("records")
    for row, parts, reasons in zip(rows, found, model.explain(frame_of(rows)).reasons, strict=True):
        assert parts == pytest.approx(
            shares(file, row, len(file["ensemble"]["base"]) - 1), abs=1e-9
        )
        expected = strengths(file, row)
        strongest = sorted((each for each in expected.values() if each > 1e-6), reverse=True)
        assert [expected[text] for text in reasons] == pytest.approx(strongest[:4])
        assert len(set(reasons)) == len(reasons)


def test_without_weights_the_sample_weighs_the_leaves():
    rows = pd.DataFrame({"a": [1, 1, 1, -1], "y": ["bad", "bad", "good", "good"]})
    model = stumps(a=2)
    assert model.contributions(rows).iloc[0].tolist() == [2, 0]
    assert model.refresh(rows).contributions(rows).iloc[0].tolist() == [1, 1]


def test_ties_go_by_the_order_of_columns_and_only_adverse_rows_have_reasons():
    model = stumps(a=1, b=1, c=3, d=1, e=1)
    rows = pd.DataFrame([[1, 1, 1, 1, 1], [-1, 1, -1, 1, -1]], columns=[*"abcde"])
    assert model.explain(rows).reasons.tolist() == [["c", "a", "b", "d"], ["c", "a", "e"]]
    assert model.describe(event="bad").explain(rows).reasons.tolist() == [["c", "a", "b", "d"], []]


def test_columns_with_the_same_words_count_together():
    model = stumps(a=2, b=2, c=3).describe(
        reasons={"a": "Debts", "b": "Debts"},
        reason_codes={"b": "D1"},
        blank_reasons={"a": "No debt was stated"},
        labels={"c": "Income"},
    )
    found = model.explain(pd.DataFrame({"a": [1, None], "b": 1, "c": 1}))
    assert found.reasons.tolist() == [
        ["Debts", "Income"],
        ["Income", "Debts", "No debt was stated"],
    ]
    assert found.reason_codes.tolist() == [["D1", "c"], ["c", "D1", "a"]]


def test_awkward_requests(credit, credit_model):
    assert list(stumps(base=1).contributions(pd.DataFrame({"base": [1]}))) == ["base", "base_"]
    with pytest.raises(tc.TreecompileError, match="need a sum of trees"):
        credit_model.contributions(credit)
    with pytest.raises(tc.TreecompileError, match="class 'worse'"):
        stumps(a=1).contributions(pd.DataFrame({"a": [1]}), "worse")


@pytest.mark.slow
def test_the_commands(credit, booster, tmp_path):
    rules, scored = tmp_path / "rules.json", tmp_path / "scored.csv"
    tc.from_model(booster).save(rules)
    run("edit", rules, "--event", "1", "--reason-text", "Income==low", "--reason-code", "Income=A1")
    expected = tc.load(rules).explain(credit)
    row = next(at for at, own in enumerate(expected.reasons) if own[:1] == ["=low"])
    assert "  Reason 1: =low (A1)\n" in run("explain", rules, CREDIT, "--row", row + 1).stdout
    found = json.loads(run("explain", rules, CREDIT, "--row", row + 1, "--json").stdout)
    assert found["reason_codes"] == expected.reason_codes[row]
    assert list(found["contributions"]) == [*NUMBERS, "base"]
    for _ in range(2):  # it knows its own file
        run("predict", rules, CREDIT, "--reasons", "-o", scored)
    written = pd.read_csv(scored, keep_default_na=False)
    assert written.reason_codes.tolist() == [*map("; ".join, expected.reason_codes)]
    assert written.reasons[row].startswith("'=low")
