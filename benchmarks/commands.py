"""Whole commands, start-up included, and the calls whose time must follow the size of the job."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

import treecompile as tc
from benchmarks.harness import best_times, report, seconds, synthetic

CREDIT = Path(__file__).parent.parent / "examples" / "credit" / "applications.csv"
BY_HAND = f"""
import orbital, pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
table = pd.read_csv({str(CREDIT)!r})
x = pd.get_dummies(table.drop(columns="Status"), dtype=float).astype(float)
model = make_pipeline(DecisionTreeClassifier(max_leaf_nodes=30)).fit(x, table["Status"])
types = dict.fromkeys(x, orbital.types.DoubleColumnType())
orbital.export_sql("t", orbital.parse_pipeline(model, features=types), dialect="duckdb")
"""
# A child's peak memory counts its parent's at the fork, so a small process starts it.
MEASURED = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def python(*arguments, **variables):
    environment = {
        k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"
    } | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, capture_output=True).stdout


def timed(name, run):
    start = time.perf_counter()
    result = run()
    print(f"{name:<64} {seconds(time.perf_counter() - start):>9}", flush=True)
    return result


def start_up():
    ours = partial(python, "-m", "treecompile")
    report(
        "--help",
        "import typer",
        *best_times(partial(ours, "--help"), partial(python, "-c", "import typer")),
    )
    with tempfile.TemporaryDirectory() as folder:
        build = partial(ours, "build", CREDIT, "--target", "Status", "-o", folder)
        report(
            "build of the credit example",
            "by hand",
            *best_times(build, partial(python, "-c", BY_HAND), repeat=3),
        )
        timed("The very first build", partial(build, NUMBA_CACHE_DIR=folder))


def files():
    with tempfile.TemporaryDirectory() as name:
        folder, text = Path(name), CREDIT.read_text()
        header, _, rows = text.partition("\n")
        tc.train(CREDIT, "Status").save(folder / "rules.json")
        for copies in (225, 2250):
            with (folder / "big.csv").open("w") as file:
                file.writelines([header, "\n", *[rows] * copies])
            command = [
                sys.executable,
                "-m",
                "treecompile",
                "predict",
                folder / "rules.json",
                folder / "big.csv",
                "-o",
                folder / "out.csv",
            ]
            peak = timed(
                f"predict, a CSV of {4454 * copies:,} rows",
                partial(python, "-c", MEASURED, *command),
            )
            print(f"  peak memory: {int(peak)} MB")
            if copies < 1000:
                timed(
                    "  pandas, only reading and writing it",
                    lambda: pd.read_csv(folder / "big.csv").to_csv(folder / "copy.csv"),
                )
                timed("  train on it", partial(tc.train, folder / "big.csv", "Status"))


def many_rules():
    x, y = synthetic(400_000, classes=0)
    for rules in (5_000, 50_000):
        train = partial(tc.train, x.assign(y=y)[: 8 * rules], "y", prune="none", min_leaf=6)
        model = timed(f"train, about {rules:,} rules", train)
        _every_output(model, ".json .py .sql .html .csv")


def verifying():
    """Each in a process of its own, for its peak memory."""
    credit, random = pd.read_csv(CREDIT), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        rules, table = Path(name, "rules.json"), Path(name, "rows.parquet")

        def verify(title, model, *data):
            model.save(rules)
            command = [sys.executable, "-m", "treecompile", "verify", rules, *data]
            peak = timed(f"verify, {title}", partial(python, "-c", MEASURED, *command))
            print(f"  peak memory: {int(peak)} MB")

        x, y = synthetic(400_000, classes=0)
        verify("50,000 rules", tc.train(x.assign(y=y), "y", prune="none", min_leaf=6))
        rows = credit.sample(1_000_000, replace=True, random_state=0)
        model, text = tc.train(CREDIT, "Status"), table.with_suffix(".csv")
        rows.to_csv(text, index=False)
        verify("a CSV of 1M rows, drawn from 4,454", model, "--data", text)
        rows["Amount"] += random.random(len(rows)).round(4)
        rows.to_csv(text, index=False)
        verify("a CSV of 1M different rows", model, "--data", text)
        rows.to_parquet(table)
        verify("the same in Parquet", model, "--data", table)
        for size in (40_000, 80_000, 160_000):
            code, noise = random.integers(0, size // 20, size), random.normal(size=(2, size))
            is_event = 3 * random.normal(size=size // 20)[code] + noise.sum(0) > 0
            rows = pd.DataFrame({"zip": [f"z{n}" for n in code], "x": noise[0], "y": is_event})
            rows.to_parquet(table)
            model = tc.train(rows, "y", categorical=["zip"], prune="none", max_depth=6)
            verify(f"{size:,} rows with {size // 20:,} categories", model, "--data", table)


def proofs():
    x, y = synthetic(200_000, classes=0)
    options = {"prune": "none", "max_rules": 1000, "max_depth": 12}
    old, new = (tc.train(x.assign(y=y > 0)[part::2], "y", **options) for part in (0, 1))
    assert not timed("diff, two trees of 1,000 rules", partial(tc.diff, old, new)).equivalent
    for layout in ("nested", "flat"):
        same = tc.from_sql(old.to_sql("sqlite", layout=layout), "sqlite")
        assert timed(
            f"  proving one equal to its {layout} SQL", partial(tc.diff, old, same)
        ).equivalent
    timed("  check", old.check)


def large_forests():
    for trees in (50, 500):
        forest = ExtraTreesClassifier(trees, random_state=0).fit(*synthetic(2_400))
        nodes = sum(tree.tree_.node_count for tree in forest.estimators_)
        model = timed(f"import, {trees} trees with {nodes:,} nodes", partial(tc.from_model, forest))
        _every_output(model, ".py .sql")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"  peak memory of this whole run: {peak} MB")


def _every_output(model, suffixes):
    with tempfile.TemporaryDirectory() as folder:
        timed("  save", partial(model.save, Path(folder, "rules.json")))
        timed("  load", partial(tc.load, Path(folder, "rules.json")))
        for suffix in suffixes.split():
            timed(f"  export {suffix}", partial(model.export, Path(folder, f"out{suffix}")))
