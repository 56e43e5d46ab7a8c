"""Held-out squared error at a given number of rules, as a share of scikit-learn's at 8 leaves."""

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treecompile as tc
from benchmarks.harness import real_tables


def few_rules():
    tables = {name: entry for name, entry in real_tables().items() if name != "mushroom"}
    errors = pd.DataFrame({name: _errors(*entry) for name, entry in tables.items()}).T
    shares = errors.div(errors.pop("scikit-learn, 8"), axis=0)
    shares.loc["geometric mean"] = np.exp(np.log(shares).mean())
    print(shares.round(3).to_string())


def _errors(table, target, task):
    """Three folds. For classes the error is the Brier score."""
    x, y = pd.get_dummies(table.drop(columns=target), dtype=float), table[target].to_numpy()
    peer = DecisionTreeClassifier if task == "classification" else DecisionTreeRegressor
    errors = {}
    for train, test in KFold(3, shuffle=True, random_state=7).split(table):
        models = {
            f"scikit-learn, {leaves}": peer(max_leaf_nodes=leaves, random_state=0).fit(
                x.iloc[train], y[train]
            )
            for leaves in (8, 16)
        }
        models["max_rules=8"] = tc.train(table.iloc[train], target, task=task, max_rules=8)
        models["default"] = tc.train(table.iloc[train], target, task=task)
        for name, model in models.items():
            is_ours = isinstance(model, tc.Model)
            rows = (table if is_ours else x).iloc[test]
            if task == "classification":
                classes = np.array(model.classes if is_ours else model.classes_, object)
                misses = model.predict_proba(rows) - (y[test, None] == classes)
            else:
                misses = model.predict(rows) - y[test]
            errors[name] = errors.get(name, 0) + (misses**2).sum()
    return errors
