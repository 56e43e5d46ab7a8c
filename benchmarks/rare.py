"""Held-out AUC where 4.5% of the rows are events, beside scikit-learn's trees of 8 leaves."""

import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import treecompile as tc
from benchmarks.harness import real_tables, synthetic

EVENT_SHARE = 0.045
TUNED_ON = (
    *("credit_data", "hmeq", "telco_churn", "bank_marketing", "adult"),
    *("titanic", "german_credit", "diamonds", "abalone", "ames"),
)
OTHERS = ("hypothyroid", "mushroom", "vote", "made up, 3,000", "made up, 10,000")


def rare_events():
    tables = real_tables()
    for rows in (3_000, 10_000):
        x, y = synthetic(rows, classes=0, seed=rows)
        tables[f"made up, {rows:,}"] = x.assign(y=y), "y", "regression"
    for names in (TUNED_ON, OTHERS):
        scores = pd.DataFrame({name: _aucs(*_with_rare_events(*tables[name])) for name in names}).T
        scores.loc["mean"] = scores.mean()
        print(scores.round(3).to_string(), flush=True)


def _with_rare_events(table, target, task):
    """An event is any class but the commonest, or a number's top quarter. Most are dropped."""
    y = table[target]
    is_event = y != y.mode()[0] if task == "classification" else y > y.quantile(0.75)
    others = table[~is_event].sample(frac=1, random_state=1)[:8000]
    events = table[is_event].sample(
        int(len(others) * EVENT_SHARE / (1 - EVENT_SHARE)), random_state=2
    )
    return pd.concat([others.assign(**{target: False}), events.assign(**{target: True})]), target


def _aucs(table, target):
    x, y = pd.get_dummies(table.drop(columns=target), dtype=float), table[target]
    folds = []
    for train, test in StratifiedKFold(4, shuffle=True, random_state=7).split(x, y):
        rates = {}
        for name, options in (("default", {}), ("max_rules=8", {"max_rules": 8})):
            model = tc.train(table.iloc[train], target, **options)
            rates[name] = model.predict_proba(table.iloc[test])
        for leaf in (20, 50, 100):
            peer = DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=leaf, random_state=0)
            peer.fit(x.iloc[train], y.iloc[train])
            rates[f"scikit-learn, leaf {leaf}"] = peer.predict_proba(x.iloc[test])
        folds.append({name: roc_auc_score(y.iloc[test], own[:, 1]) for name, own in rates.items()})
    return pd.DataFrame(folds).mean()
