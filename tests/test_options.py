"""Each option of `train` does what it says, in every combination, or is refused with the reason."""

import random

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from treecompile.ir.conditions import Ranges

GRADES = ["low", "fair", "good", "top"]
STAIRS = pd.DataFrame(
    {"x": np.arange(101.0).repeat(2) ** 2 / 100, "y": np.arange(101.0).repeat(2) + 0.5}
)


def cuts(model):
    return sorted(
        {
            cut
            for test in model.ruleset.conditions()
            if isinstance(test, Ranges)
            for cut in test.cuts
        }
    )


def random_options(chance):
    is_regression = chance.random() < 0.4
    options = {
        "algorithm": chance.choice(["cart", "sdr" if is_regression else "c45"]),
        "criterion": chance.choice(
            ["sse", "sdr"] if is_regression else ["gini", "goodness", "entropy", "gain_ratio"]
        ),
        "branching": chance.choice(["binary", "multiway"]),
        "prune": chance.choice(
            ["none", "cost-complexity", "reduced-error"]
            + ([] if is_regression else ["error-based"])
        ),
        "max_depth": chance.choice([None, 1, 4]),
        "min_leaf": chance.choice([None, 1, 15]),
        "max_rules": chance.choice([None, None, None, 5]),
        "categorical": chance.choice([None, "Time"]),
        "ordinal": chance.choice([None, {"Job": ["partime", "others", "freelance", "fixed"]}]),
    }
    if chance.random() < 0.4:
        options |= {
            "bins": chance.choice([2, 5]),
            "binning": chance.choice(["width", "frequency"]),
            "rebin": chance.random() < 0.5,
        }
    if options["criterion"] == "goodness":
        options["branching"] = "binary"
    return "Price" if is_regression else "Status", options


@pytest.mark.parametrize("seed", range(60))
def test_any_combination_gives_rules_that_fit_their_own_rows(credit, seed):
    target, options = random_options(random.Random(seed))
    table = credit.sample(400, random_state=seed)
    table = table.assign(
        since=pd.Timestamp("2020-01-01") + pd.to_timedelta(table["Income"] * 37, "h"),
        owns=(table["Home"] == "owner").astype("boolean").mask(table["Debt"] > 2000),
        Amount=table["Amount"] / 7,
    )
    table = (
        table.dropna() if options["algorithm"] == "c45" else table
    )  # no fractions, so exact counts
    model = tc.train(table, target, **options)
    rules = model.rules()
    assert len(rules) <= (options["max_rules"] or 400)
    assert model.ruleset.body.tree.depth.max() <= (options["max_depth"] or 400)
    if options["algorithm"] != "c45":
        assert rules["covered"].min() >= (options["min_leaf"] or 1)
    used = rules["covered"] > 0
    if model.classes:
        shares = np.array([max(rule.probabilities) for rule in model.ruleset.rules])
        np.testing.assert_allclose(shares[used], rules["confidence"][used])
    else:
        np.testing.assert_allclose(rules["then"], rules["mean"])
    assert model.verify(table).ok


@pytest.mark.parametrize("branching", ["binary", "multiway"])
def test_ordinal_levels_are_grouped_only_with_their_neighbours(branching):
    table = pd.DataFrame({"grade": GRADES * 5, "y": list("abab") * 5})
    assert len(tc.train(table, "y", prune="none").rules()) == 2
    for stated in ({"ordinal": {"grade": GRADES}}, {}):
        ordered = table if stated else table.astype({"grade": pd.CategoricalDtype(GRADES, True)})
        assert len(tc.train(ordered, "y", prune="none", branching=branching, **stated).rules()) == 4


@pytest.mark.parametrize("branching", ["binary", "multiway"])
def test_bins_made_once_are_those_of_pandas(branching):
    options = {"bins": 4, "prune": "none", "branching": branching}
    assert cuts(tc.train(STAIRS, "y", **options)) == [25, 50, 75]
    model = tc.train(STAIRS, "y", binning="frequency", **options)
    assert list(model.rules()["covered"]) == list(pd.qcut(STAIRS["x"], 4).value_counts(sort=False))


def test_bins_made_at_every_node_follow_its_range():
    model = tc.train(STAIRS, "y", bins=2, rebin=True, max_depth=2, prune="none")
    assert cuts(model) == pytest.approx([49 / 2, 50, (50.41 + 100) / 2], abs=0.03)


def test_whole_weights_are_repeated_rows(credit):
    table, weights = credit[:600], np.arange(600) % 4
    repeated = table.loc[table.index.repeat(weights)]
    for options in ({"prune": "none", "max_depth": 4}, {"algorithm": "c45"}):
        a, b = (
            tc.train(table.assign(w=weights), "Status", weights="w", **options),
            tc.train(repeated, "Status", **options),
        )
        np.testing.assert_allclose(a.predict_proba(table), b.predict_proba(table))


@pytest.mark.parametrize("criterion", ["gini", "goodness", "entropy", "gain_ratio", "sse", "sdr"])
def test_min_gain_is_in_the_units_of_the_criterion(credit, criterion):
    target = "Price" if criterion in ("sse", "sdr") else "Status"
    scores = tc.splits(credit, target, criterion=criterion)["score"]
    root_gini = 1 - (credit["Status"].value_counts(normalize=True) ** 2).sum()
    gain = root_gini - scores.min() if criterion == "gini" else scores.max()
    options = {"criterion": criterion, "prune": "none", "max_depth": 1}
    assert [
        len(tc.train(credit, target, min_gain=gain * f, **options).rules()) for f in (0.999, 1.001)
    ] == [2, 1]


@pytest.mark.parametrize(("values", "rules"), [([99, 101], 1), ([-99, -101], 1), ([-1, 1], 2)])
def test_min_cv_uses_the_size_of_the_mean(values, rules):
    table = {"x": [0, 1], "y": values}
    assert len(tc.train(table, "y", task="regression", prune="none", min_cv=0.1).rules()) == rules


def test_reduced_error_pruning_beats_no_pruning_on_new_rows(credit):
    full, pruned = (tc.train(credit[:3000], "Status", prune=p) for p in ("none", "reduced-error"))
    assert len(pruned.rules()) < len(full.rules()) / 3
    assert pruned.evaluate(credit[3000:]).accuracy > full.evaluate(credit[3000:]).accuracy


@pytest.mark.parametrize(
    ("y", "options", "classes"),
    [
        (["b", "a"], {}, ["a", "b"]),
        ([True, False], {}, [False, True]),
        ([3, 1], {}, [1, 3]),
        ([3, 1], {"criterion": "sse"}, []),
        ([0.5, 1], {}, []),
        ([0.5, 1], {"task": "classification"}, [0.5, 1.0]),
        (range(11), {}, []),
        (pd.Categorical(["b", "a"], ["b", "a"]), {}, ["b", "a"]),
    ],
)
def test_the_task_and_the_labels(y, options, classes):
    table = pd.DataFrame({"x": np.arange(len(y)) / 2, "y": y})
    model = tc.train(table, "y", prune="none", **options)
    assert [(label, type(label)) for label in model.classes] == [
        (label, type(label)) for label in classes
    ]
    assert list(model.predict(table)) == list(y)


def test_only_ids_are_left_out(caplog):
    table = pd.DataFrame(
        {
            "id": [3, 1, 2, 4, 5, 6],
            "name": list("uvwxyz"),
            "x": [1, 2, 3, 4, 5, 7],
            "y": list("aaabbb"),
        }
    )
    assert list(tc.train(table, "y", prune="none").ruleset.columns) == ["x"]
    assert "'id', 'name'" in caplog.text


@pytest.mark.parametrize(
    ("target", "options", "reason"),
    [
        ("Status", {"criterion": "goodness", "branching": "multiway"}, "two sides"),
        ("Status", {"criterion": "sse"}, "cannot be predicted as a number"),
        ("Status", {"min_cv": 0.1}, "min_cv is for regression"),
        ("Status", {"task": "classification", "algorithm": "sdr"}, "sdr is for regression"),
        ("Price", {"algorithm": "c45"}, "c45 is for classification"),
        ("Price", {"criterion": "gini"}, "gini is for classification"),
        ("Price", {"prune": "error-based"}, "error-based pruning is for classification"),
        ("Status", {"rebin": True}, "need bins"),
        ("Status", {"max_dept": 3}, "Did you mean 'max_depth'"),
        ("Status", {"criterion": "ginni"}, "Did you mean 'gini'"),
        ("Status", {"min_leaf": 0.5}, "whole number"),
        ("Status", {"holdout": 1}, "below 1"),
        ("Status", {"weights": "Income"}, "weight of row 30 is nan"),
        ("Status", {"weights": [1, 2]}, "one for each row"),
        ("Status", {"ordinal": {"Records": ["no"]}}, "'yes', which its ordinal levels lack"),
        ("Status", {"exclude": "Status"}, "cannot be excluded"),
        ("Staus", {}, "Did you mean 'Status'"),
    ],
)
def test_refusals(credit, target, options, reason):
    with pytest.raises(tc.TreecompileError, match=reason):
        tc.train(credit, target, **options)
