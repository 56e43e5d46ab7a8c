"""Training speed, beside scikit-learn, LightGBM, Weka and c50py."""

import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from c50py import C5Classifier
from sklearn.tree import DecisionTreeClassifier

import treecompile as tc
from benchmarks.harness import best_times, peak_bytes, real_tables, report, seconds, synthetic

EXACT = {"task": "classification", "prune": "none", "max_depth": 8}
WEKA = ["java", "-cp", "/usr/share/java/weka.jar", "weka.classifiers.trees.J48"]


def cart():
    x, y = synthetic(500_000)
    ours = partial(tc.train, x.assign(y=y), "y", **EXACT)
    exact = DecisionTreeClassifier(max_depth=8, random_state=0)
    one_tree = {"objective": "binary", "max_depth": 8, "num_leaves": 256, "verbose": -1}
    model = ours()
    times = best_times(
        ours, lambda: exact.fit(x, y), lambda: lightgbm.train(one_tree, lightgbm.Dataset(x, y), 1)
    )
    assert abs((model.predict(x) == y).mean() - exact.score(x, y)) < 1e-5
    report("Exact CART, 500,000 x 20, depth 8", "scikit-learn", times[0], times[1])
    report("Exact CART, 500,000 x 20, depth 8", "LightGBM", times[0], times[2])
    print(f"  extra memory: {peak_bytes(ours) / x.memory_usage().sum():.2f} times the table")


def c45():
    table, target, _ = real_tables()["adult"]
    ours = partial(tc.train, table, target, algorithm="c45")
    model = ours()
    with tempfile.TemporaryDirectory() as folder:
        arff = _as_arff(table, Path(folder) / "adult.arff")
        runs = [subprocess.check_output([*WEKA, "-t", arff, "-no-cv"], text=True) for _ in range(3)]
    assert len(model.rules()) == int(re.search(r"Number of Leaves\s*:\s*(\d+)", runs[0])[1])
    weka = min(float(re.search(r"build model: ([\d.]+)", run)[1]) for run in runs)
    x = table.drop(columns=target)
    peer = C5Classifier(categorical_features=list(x.select_dtypes(exclude="number")))
    our_time, c50 = best_times(ours, lambda: peer.fit(x, table[target]))
    report("C4.5, pruned, on adult", "Weka J48", our_time, weka)
    report("C4.5, pruned, on adult", "c50py", our_time, c50)


def _as_arff(table, path):
    kinds = {
        name: "numeric"
        if column.dtype.kind in "if"
        else f"{{{','.join(sorted(set(column.dropna())))}}}"
        for name, column in table.items()
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(
        f"@relation t\n{header}@data\n{table.to_csv(index=False, header=False, na_rep='?')}"
    )
    return path


def options():
    """Each way to train, as time per cell of the table, beside the plain case."""
    rows, random = 200_000, np.random.default_rng(1)
    x, y = synthetic(rows)
    two, fifty = x.assign(y=y), x.assign(y=synthetic(rows, classes=50)[1])
    numeric, regression = x.assign(y=synthetic(rows, classes=0)[1]), {"task": "regression"}
    levels = (x * 1.5).round().clip(-4, 4).astype(int)
    nominal, ordinal = (levels.astype(pd.CategoricalDtype(range(-4, 5), o)) for o in (False, True))
    codes = pd.Categorical(random.integers(10_000, size=rows).astype(str))
    multiway, c45 = (
        {"branching": "multiway", "max_depth": 4},
        {"algorithm": "c45", "prune": "error-based"},
    )
    cases = {
        **{
            name: (two, {"criterion": name})
            for name in ("gini", "goodness", "entropy", "gain_ratio")
        },
        **{name: (numeric, regression | {"criterion": name}) for name in ("sse", "sdr")},
        **{
            f"50 classes, {name}": (fifty, {"criterion": name})
            for name in ("gini", "goodness", "entropy")
        },
        "weights": (two, {"weights": random.random(rows)}),
        "weights, entropy": (two, {"weights": random.random(rows), "criterion": "entropy"}),
        "10% missing": (x.mask(random.random(x.shape) < 0.1).assign(y=y), {}),
        "nominal, binary": (nominal.assign(y=y), {}),
        "nominal, binary, 50 classes": (nominal.assign(y=fifty["y"]), {}),
        "nominal, multiway": (nominal.assign(y=y), multiway),
        "ordinal, binary": (ordinal.assign(y=y), {}),
        "ordinal, multiway": (ordinal.assign(y=y), multiway),
        "bins, once": (two, {"bins": 32, "binning": "frequency"}),
        "bins, at every node": (two, {"bins": 32, "rebin": True}),
        "bins, multiway": (two, multiway | {"bins": 5, "rebin": True}),
        "10,000 categories": (two.assign(code=codes), {}),
        "10,000 categories, 50 classes": (fifty.assign(code=codes), {}),
        "10,000 categories, multiway": (two.assign(code=codes), multiway),
        "c45": (two, c45),
        "reduced-error": (two, {"prune": "reduced-error"}),
        "cost-complexity (several trees)": (two, {"prune": "cost-complexity"}),
        "max_rules=8 (several trees)": (two, {"prune": "cost-complexity", "max_rules": 8}),
        "1,000 columns": (_joined(*synthetic(20_000, 1000)), {}),
        "10 times the rows": (_joined(*synthetic(10 * rows)), {}),
    }
    for name, (table, settings) in cases.items():
        (took,) = best_times(partial(tc.train, table, "y", **EXACT | settings), repeat=3, budget=30)
        print(
            f"Training: {name:<50} {seconds(took):>9}  {took / table.size * 1e9:5.0f} ns a cell",
            flush=True,
        )


def _joined(x, y):
    return pd.concat([x, pd.Series(y, name="y")], axis=1)
