"""With rare events, the size of the tree is chosen by how well it ranks the rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import treecompile as tc
from treecompile.learn.prune.folds import Fold, ranking_gain


def claims(seed, rows):
    """About 4.5% are events, and five columns each move the odds a little."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(rows, 8)).round(2)).add_prefix("x")
    odds = np.exp(-3.8 + x.to_numpy()[:, :5] @ [0.8, 0.6, 0.5, 0.4, 0.4])
    return x, random.random(rows) < odds / (1 + odds)


@pytest.mark.parametrize("options", [{}, pytest.param({"max_rules": 8}, marks=pytest.mark.slow)])
def test_rare_events_are_ranked_as_well_as_by_a_tuned_scikit_learn_tree(options):
    (fresh, truth), gaps = claims(99, 20_000), []
    for seed in range(5):
        x, y = claims(seed, 3000)
        model = tc.train(x.assign(y=y), "y", **options)
        peer = DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=50, random_state=0)
        ours, theirs = (each.predict_proba(fresh)[:, 1] for each in (model, peer.fit(x, y)))
        gaps.append(roc_auc_score(truth, ours) - roc_auc_score(truth, theirs))
    assert np.mean(gaps) > -0.005


def test_a_clean_rare_class_still_gets_its_small_rule():
    x, _ = claims(0, 3000)
    y = (x["x0"] > 1.2) & (x["x1"] > 1.2)
    assert (tc.train(x.assign(y=y), "y").predict(x) == y).all()


def test_the_gain_in_ranking_is_auc_in_other_units():
    random = np.random.default_rng(0)
    learned, fresh = random.integers(1, 4, (2, 12, 2))
    rates = np.tile(learned[:, 1] / learned.sum(1), 2)
    auc = roc_auc_score(np.repeat([0, 1], 12), rates, sample_weight=fresh.T.ravel())
    one_rules_error = 2 * fresh.sum(0).prod() / fresh.sum()
    assert ranking_gain(Fold(learned, fresh)) == pytest.approx((auc - 0.5) * one_rules_error)
