"""Held-out squared error at a given number of rules, as a share of scikit-learn's at 8 leaves."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treecompile as tc
from benchmarks.harness import best_times, real_tables, seconds

TUNED_ON = ("credit_data", "hmeq", "abalone", "titanic", "soybean", "auto_mpg")  # for `guided`
# Those of over 100 rows that are not among the reference tables.
FROM_WEKA = (
    *("autos", "breast-cancer", "colic", "credit-a", "diabetes", "glass", "heart-c"),
    *("hepatitis", "ionosphere", "iris", "segment-challenge", "sick"),
)
OURS = {
    "cart, 8": {"max_rules": 8},
    "cart": {},
    "guided, 8": {"algorithm": "guided", "max_rules": 8},
    "guided": {"algorithm": "guided"},
}


def few_rules():
    tables = {name: entry for name, entry in real_tables().items() if name != "mushroom"}
    shares = _shares(tables | _small_tables())
    groups = {
        "the reference tables": list(tables),
        "those that guided was tuned on": list(TUNED_ON),
        "the other reference tables": [name for name in tables if name not in TUNED_ON],
        "the small tables": shares.index.difference(tables),
        "all that guided was not tuned on": shares.index.difference(TUNED_ON),
    }
    means = {name: np.exp(np.log(shares.loc[group]).mean()) for name, group in groups.items()}
    print(shares.round(3).to_string(), "\n\nGeometric means")
    print(pd.DataFrame(means).T.round(3).to_string())
    table, target, _ = tables["credit_data"]
    (took,) = best_times(lambda: tc.train(table, target, algorithm="guided"))
    print(f"guided on the credit table: {seconds(took)}")


def _small_tables():
    folder, tables = Path(os.environ["TREECOMPILE_DATA"]) / "j48", {}
    for name in FROM_WEKA:
        target = json.loads((folder / f"{name}.schema.json").read_text())["target"]
        tables[name] = pd.read_csv(folder / f"{name}.csv"), target, "classification"
    for name in ("breast_cancer", "diabetes", "digits", "wine"):
        table = getattr(datasets, f"load_{name}")(as_frame=True).frame
        task = "regression" if name == "diabetes" else "classification"
        tables[f"sklearn {name}"] = table, "target", task
    return tables


def _shares(tables):
    errors = pd.DataFrame({name: _errors(*entry) for name, entry in tables.items()}).T
    shares = errors.div(errors.pop("scikit-learn, 8"), axis=0)
    shares["guided / cart, 8"] = shares["guided, 8"] / shares["cart, 8"]
    shares["guided / cart"] = shares["guided"] / shares["cart"]
    return shares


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
        for name, options in OURS.items():
            models[name] = tc.train(table.iloc[train], target, task=task, **options)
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
