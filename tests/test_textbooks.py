"""Every worked figure of Tan, Larose, Quinlan and Sayad, from the tables in examples/tutorial."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import treecompile as tc

TABLES, ANSWERS = ROOT / "examples" / "tutorial", ROOT / "tests" / "textbook"
LAROSE, SAYAD = pd.read_csv(TABLES / "larose_credit.csv"), pd.read_csv(TABLES / "sayad_hours.csv")
LAROSE = LAROSE.drop(columns="customer")


def answers(name):
    return pd.read_csv(ANSWERS / f"{name}_expected.csv")


def score_of(splits, printed, table):
    """The score of a split as a book prints it: `x`, `x = level` or `x <= value`."""
    column, *test = printed.split(" ")
    own = splits[splits["column"] == column]
    if test[:1] == ["<="]:
        own = own[
            [
                (table[column] <= cut).equals(table[column] <= float(test[1]))
                for cut in own["threshold"]
            ]
        ]
    elif test and len(own) > 1:
        own = own[own["split"] == f"{column} = '{test[1]}'"]
    (score,) = own["score"]
    return score


def test_tan_gini_and_boundary_points():
    splits = tc.splits(TABLES / "tan_borrowers.csv", target="defaulted", criterion="gini")
    income, printed = splits[splits["column"] == "annual_income"], answers("tan_gini")[1:-1]
    assert list(income["threshold"]) == list(printed["exact_threshold"])
    assert list(income["score"]) == pytest.approx(list(printed["gini"]))
    assert list(income["boundary"]) == list(printed["boundary"])
    assert list(income["threshold"][income["best"]]) == [97.5]
    assert "id" not in set(splits["column"])


@pytest.mark.parametrize(
    ("name", "table"),
    [("larose_phi", LAROSE), ("larose_phi_node2", LAROSE[LAROSE["assets"] != "Low"])],
)
@pytest.mark.parametrize(("criterion", "figure"), [("goodness", "phi"), ("gini", "gini")])
def test_larose_binary_splits(name, table, criterion, figure):
    splits, printed = tc.splits(table, "risk", criterion=criterion), answers(name)
    assert [score_of(splits, split, table) for split in printed["left"]] == pytest.approx(
        list(printed[figure])
    )


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("larose_gain", LAROSE),
        ("larose_gain_assets_medium", LAROSE[LAROSE["assets"] == "Medium"]),
        ("weather_nominal_gain", pd.read_csv(TABLES / "weather_nominal.csv")),
        ("weather_numeric_gain", pd.read_csv(TABLES / "weather_numeric.csv")),
    ],
)
@pytest.mark.parametrize(
    ("criterion", "figure"), [("entropy", "gain"), ("gain_ratio", "gain_ratio"), ("gini", "gini")]
)
def test_multiway_gains(name, table, criterion, figure):
    splits = tc.splits(table, table.columns[-1], criterion=criterion, branching="multiway")
    printed = answers(name)
    scores = [score_of(splits, split, table) for split in printed["split"]]
    assert scores == pytest.approx(list(printed[figure]), abs=1e-9)


def test_larose_five_rules():
    model = tc.train(
        TABLES / "larose_credit.csv",
        "risk",
        algorithm="c45",
        criterion="entropy",
        prune="none",
        min_leaf=1,
    )
    printed = answers("larose_rules")
    rules = model.rules().set_index("id").loc[model.rule_ids(printed)]
    assert len(set(rules.index)) == len(model.rules()) == 5
    assert list(rules["then"]) == list(printed["risk"])
    for figure in ("covered", "correct", "support", "confidence"):
        assert list(rules[figure]) == list(printed[figure])


def rows_where(conditions):
    tests = [test.split("=") for test in conditions.split(" and ") if test != "root"]
    return SAYAD[
        np.all(
            [[True] * 14, *(SAYAD[c].astype(str).str.lower() == v.lower() for c, v in tests)],
            axis=0,
        )
    ]


@pytest.mark.parametrize(
    "printed", [*answers("sayad_sdr").itertuples()], ids=lambda row: row.attribute
)
def test_sayad_sdr_and_sse(printed):
    rows = rows_where(printed.node)
    sdr, sse = (
        tc.splits(rows, "hours_played", criterion=criterion, branching="multiway")
        .set_index("column")
        .loc[printed.attribute]
        for criterion in ("sdr", "sse")
    )
    assert (sdr["score"], sse["score"]) == pytest.approx((printed.sdr, printed.sse_reduction))
    assert np.average(sdr["sd"], weights=sdr["rows"]) == pytest.approx(printed.weighted_sd)
    assert sdr["cv"] == pytest.approx(tuple(np.divide(sdr["sd"], sdr["mean"])))
    root = tc.train(rows, "hours_played", task="regression", max_depth=0).rules().iloc[0]
    assert tuple(root[["covered", "then", "sd", "cv"]]) == pytest.approx(
        (printed.n, printed.mean, printed.sd, printed.cv)
    )


def test_sayad_six_rules():
    options = {"algorithm": "sdr", "min_cv": 0.1, "min_split": 4, "min_leaf": 1, "prune": "none"}
    model = tc.train(TABLES / "sayad_hours.csv", "hours_played", **options)
    rules, printed = model.rules().set_index("id"), answers("sayad_tree")
    assert len(rules) == 6
    for leaf in printed.itertuples():
        (name,) = set(model.rule_ids(rows_where(leaf.rule)))
        assert tuple(rules.loc[name, ["covered", "then", "sd", "cv"]]) == pytest.approx(
            (leaf.n, leaf.mean, leaf.sd, leaf.cv)
        )
    result = model.evaluate(SAYAD)
    assert (result.sse, round(result.rmse, 3)) == (pytest.approx(printed["sse"].sum()), 3.769)


@pytest.mark.parametrize(
    ("name", "options", "rules"),
    [
        ("tan_borrowers", {}, 1),
        ("tan_borrowers", {"min_leaf": 1}, 1),
        ("tan_borrowers", {"min_leaf": 1, "prune": "none"}, 5),
        ("weather_nominal", {}, 5),
        ("weather_numeric", {}, 5),
    ],
)
def test_c45_has_as_many_rules_as_j48(name, options, rules):
    table = pd.read_csv(TABLES / f"{name}.csv")
    model = tc.train(table, table.columns[-1], algorithm="c45", **options)
    assert len(model.rules()) == rules
    assert model.evaluate(table).accuracy == (0.7 if rules == 1 else 1)


def test_the_sd_of_the_three_students():
    marks = pd.DataFrame({"x": [1, 1, 1], "mark": [8.5, 8.2, 7.5]})
    assert round(tc.train(marks, "mark").rules()["sd"][0], 2) == 0.42
