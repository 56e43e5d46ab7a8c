"""`cart` against scikit-learn and rpart, and what its defaults promise."""

import os
import re
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from conftest import CREDIT
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treecompile as tc
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.options import Options
from treecompile.learn.prune import complexity
from treecompile.learn.sample import prepare

RPART = {
    "abalone": "Rings",
    "bank_marketing": "y",
    "diamonds": "price",
    "german_credit": "class",
    "iris": "class",
}


def noisy(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(rows, 4)).astype(np.float32), columns=list("abcd"))
    return x, x["a"] + x["b"] * x["c"] + random.normal(size=rows)


def grown_tree(table, target, **options):
    grower = MemoryGrower(prepare(table, target, Options.checked({"prune": "none", **options}))[0])
    return grower.grow(grower.options.max_depth)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "sse"])
def test_the_same_leaves_as_scikit_learn(criterion):
    x, y = noisy()
    x, weights = x.mask(x.shift(1) > 1.5), np.random.default_rng(1).uniform(0.5, 2, len(x))
    limits = {"max_depth": 5, "min_samples_leaf": 10}
    if criterion == "sse":
        peer = DecisionTreeRegressor(**limits)
    else:
        y, peer = pd.qcut(y, 3, labels=False), DecisionTreeClassifier(criterion=criterion, **limits)
    peer.fit(x, y, weights)
    model = tc.train(
        x.assign(y=y),
        "y",
        criterion=criterion,
        prune="none",
        max_depth=5,
        min_leaf=10,
        weights=weights,
    )
    ours, theirs = (
        m.predict(x) if criterion == "sse" else m.predict_proba(x) for m in (model, peer)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_the_same_pruning_path_as_scikit_learn():
    x, y = noisy(500)
    path = DecisionTreeRegressor(min_samples_leaf=5).cost_complexity_pruning_path(x, y)
    grown = grown_tree(x.assign(y=y), "y", min_leaf=5)
    floors, _ = complexity.sequence(grown, complexity.own_prices(grown))
    np.testing.assert_allclose(floors[::-1] / len(y), path.ccp_alphas)


@pytest.mark.parametrize("name", RPART)
def test_the_same_splits_and_pruning_as_rpart(reference, name):
    printed = (reference / "rpart" / f"{name}.txt").read_text()
    table = pd.read_csv(reference / ("j48" if name == "iris" else "real") / f"{name}.csv")
    grown = grown_tree(table, RPART[name], min_split=20, min_leaf=7)
    rows = grown.weights()
    cost = rows - grown.stats.max(1) if grown.has_classes else grown.stats[:, 2]

    ours = {0: [0]}  # for rpart's node n, whose children are 2n and 2n + 1, our node's children
    lines = re.findall(r"(?m)^ *(\d+)\) .+? (\d+) +([\d.e+]+) +\S+(?: \(.+\))? *\*? *$", printed)
    assert len(lines) >= 5
    for number, size, loss in lines:
        (node,) = [node for node in ours[int(number) // 2] if rows[node] == int(size)]
        assert cost[node] == pytest.approx(float(loss), rel=1e-6)
        ours[int(number)] = grown.children(node)

    # rpart only approximates the weakest link, so a few of its subtrees are never the cheapest.
    price = complexity.prices(grown, cost)
    floors, leaves = complexity.sequence(grown, price)
    errors = 1 - np.append(0, np.cumsum(floors[:-1] * np.diff(leaves))) / cost[0]
    steps = np.array(re.findall(r"(?m)^ *\d+ +[\d.]+ +(\d+) +([\d.]+)$", printed), float)
    cheapest = np.interp(steps[:, 0] + 1, leaves, errors)
    assert (steps[:, 1] >= cheapest - 1e-5).all()
    assert np.isclose(steps[:, 1], cheapest, atol=1e-5).mean() >= 0.5


@pytest.mark.parametrize("seed", range(3))
def test_risky_groups_are_found_when_5_percent_are_bad(credit, seed):
    good, bad = (credit[credit["Status"] == status] for status in ("good", "bad"))
    table = pd.concat([good, bad.sample(len(good) // 19, random_state=seed)])
    model = tc.train(table, "Status")
    assert model.predict_proba(table)[:, 0].max() > 0.12
    assert model.evaluate(credit).auc > 0.6


def test_noise_is_pruned_away():
    x, y = noisy(1000)
    shuffled = [np.random.default_rng(seed).permutation(y) for seed in range(7)]
    assert np.median([len(tc.train(x.assign(y=y), "y").rules()) for y in shuffled]) == 1


def test_a_column_of_names_does_not_hide_the_signal():
    x, y = noisy()
    names = np.random.default_rng(2).integers(2000, size=len(x)).astype(str)
    model = tc.train(x.assign(name=names, y=y > 0), "y")
    assert "name" not in " ".join(model.rules()["when"])
    assert model.evaluate(x.assign(name=names, y=y > 0)).auc > 0.75


def test_cuts_are_short_and_merged():
    table = pd.DataFrame({"age": [18, 20, 21, 35, 36, 60] * 5, "y": list("aabbaa") * 5})
    assert "20 < age ≤ 35" in " ".join(tc.train(table, "y").rules()["when"])
    table = pd.DataFrame({"x": [0.1234567, 0.8765432] * 5, "y": list("ab") * 5})
    assert tc.train(table, "y").rules()["when"][1] == "x > 0.5"


def test_blanks_go_where_they_belong_and_unseen_categories_with_the_most_rows():
    table = pd.DataFrame({"t": ["p"] * 9 + ["q"] * 3 + [None] * 2, "y": [0] * 9 + [1] * 5})
    assert list(tc.train(table, "y", prune="none").predict({"t": ["new", None, "P"]})) == [0, 1, 0]
    table = pd.DataFrame({"x": [1, 2, 3, 4, None, None], "y": list("aaaabb")})
    assert list(tc.train(table, "y", prune="none").rules()["when"]) == [
        "x is not missing",
        "x is missing",
    ]


def test_the_lookahead_finds_what_greedy_growth_misses():
    table = pd.DataFrame([*product([0, 1], repeat=2)] * 100, columns=["a", "b"])
    y = table["a"] ^ table["b"]
    table = table.assign(decoy=y ^ (np.random.default_rng(0).random(400) < 0.3), y=y)
    assert tc.train(table, "y", prune="none", max_depth=2).evaluate(table).accuracy < 0.9
    model = tc.train(table, "y", max_rules=4)
    assert (len(model.rules()), model.evaluate(table).accuracy) == (4, 1)


@pytest.mark.parametrize("max_rules", [1, 2, 7, 70, 300])
@pytest.mark.parametrize(
    "options", [{}, {"prune": "none"}, {"algorithm": "c45"}, {"branching": "multiway"}]
)
def test_max_rules_is_a_limit(credit, max_rules, options):
    rules = len(tc.train(credit[:1500], "Status", max_rules=max_rules, **options).rules())
    assert min(max_rules, 2) <= rules <= max_rules


@pytest.mark.slow
def test_the_same_bytes_on_any_number_of_threads(tmp_path):
    script = (
        "import sys, pandas as pd, treecompile as tc\n"
        "table = pd.concat([pd.read_csv(sys.argv[1])] * 8).sample(frac=0.9, random_state=0)\n"
        "tc.train(table, 'Income', holdout=0.2, seed=3).save(sys.argv[2])"
    )
    for threads in "15":
        environment = os.environ | {"NUMBA_NUM_THREADS": threads, "PYTHONHASHSEED": threads}
        subprocess.run(
            [sys.executable, "-c", script, CREDIT, tmp_path / threads], env=environment, check=True
        )
    assert (tmp_path / "1").read_bytes() == (tmp_path / "5").read_bytes()


def test_figures_are_counts_of_real_rows(credit):
    weights = np.where(credit["Status"] == "bad", 5, 1)
    model = tc.train(credit, "Status", weights=weights)
    reached = model.rule_ids(credit)
    for rule in model.rules().itertuples():
        covered, in_class = reached == rule.id, credit["Status"] == rule.then
        assert (rule.covered, rule.correct) == (covered.sum(), (covered & in_class).sum())
        assert (rule.coverage, rule.support) == (covered.mean(), (covered & in_class).mean())
        assert rule.confidence == in_class[covered].mean()
        assert rule.lift == pytest.approx(rule.confidence / in_class.mean())


def test_holdout_rows_are_kept_out_of_training(credit_model, credit):
    rules = credit_model.rules()
    assert rules["holdout_covered"].sum() == round(len(credit) / 4)
    assert list(rules["covered"] + rules["holdout_covered"]) == list(
        credit_model.evaluate(credit).rules["covered"]
    )
    assert [max(rule.probabilities) for rule in credit_model.ruleset.rules] == list(
        rules["confidence"]
    )


def test_evaluate_agrees_with_scikit_learn(credit):
    table = credit.dropna()
    model = tc.train(table, "Job")
    result, predicted = model.evaluate(table), model.predict(table)
    assert result.accuracy == metrics.accuracy_score(table["Job"], predicted)
    assert (result.confusion.to_numpy() == metrics.confusion_matrix(table["Job"], predicted)).all()
    assert result.auc == pytest.approx(
        metrics.roc_auc_score(table["Job"], model.predict_proba(table), multi_class="ovr")
    )
    model = tc.train(table, "Price")
    result, pair = model.evaluate(table), (table["Price"], model.predict(table))
    expected = (
        metrics.root_mean_squared_error(*pair),
        metrics.mean_absolute_error(*pair),
        metrics.r2_score(*pair),
    )
    assert (result.rmse, result.mae, result.r2) == pytest.approx(expected)


def test_the_interval_of_a_mean_is_students():
    from scipy import stats

    for rows in (2, 5, 6, 40):
        y = np.random.default_rng(rows).normal(size=rows)
        rule = tc.train({"x": [1] * rows, "y": y}, "y").rules().iloc[0]
        assert (rule["low"], rule["high"]) == pytest.approx(
            stats.ttest_1samp(y, 0).confidence_interval(), abs=1e-3
        )
