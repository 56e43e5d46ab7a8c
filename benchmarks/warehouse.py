"""Growing a tree on every row inside an engine, beside Spark MLlib's tree on the same session."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

import treecompile as tc
from benchmarks.harness import best_times, peak_bytes, report, seconds, synthetic

ROWS, DEPTH = 3_000_000, 6
UNPRUNED = {"target": "y", "sample": "all", "max_depth": DEPTH, "prune": "none"}


def grow_in_spark():
    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "6g")
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    spark = builder.config(map=quiet).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    with tempfile.TemporaryDirectory() as folder, spark:
        x, y = synthetic(500_000, seed=99)
        unseen = spark.read.parquet(_written(Path(folder) / "unseen", 500_000, 99))
        table = spark.read.parquet(_written(Path(folder) / "loans", ROWS))
        table.createTempView("loans")
        features = VectorAssembler(inputCols=[*x], outputCol="features")
        ours = partial(tc.train, db=spark, table="loans", **UNPRUNED)
        peer = partial(
            DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH).fit, features.transform(table)
        )
        right = peer().transform(features.transform(unseen)).where("prediction = y").count()
        accuracy = (ours().predict(x) == y).mean()
        print(f"Accuracy on unseen rows: ours {accuracy:.4f}, MLlib's {right / len(x):.4f}")
        for source in ("Parquet", "a cached table"):
            times = best_times(ours, peer, repeat=3, budget=90)
            report(f"Growing in Spark, {ROWS:,} x 20, from {source}", "MLlib", *times)
            table.cache().count()
        table.unpersist()
        (pruned,) = best_times(partial(ours, prune="cost-complexity", holdout=0.2), repeat=1)
        print(f"  with pruning and a holdout: {seconds(pruned)}")
        spark.read.parquet(_written(Path(folder) / "more", 10 * ROWS)).createTempView("more")
        _at_ten_times(ours)


def grow_in_duckdb():
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        for name, rows in (("loans", ROWS), ("more", 10 * ROWS)):
            files = _written(Path(folder) / name, rows)
            connection.execute(f"CREATE VIEW {name} AS FROM '{files}/*.parquet'")
        _at_ten_times(partial(tc.train, db=connection, table="loans", **UNPRUNED))


def _at_ten_times(train):
    for name, rows in (("loans", ROWS), ("more", 10 * ROWS)):
        (took,) = best_times(partial(train, table=name), repeat=1)
        peak = peak_bytes(partial(train, table=name))
        print(f"  {rows:,} rows: {seconds(took)}, and {peak / 1e6:.0f} MB here", flush=True)


def _written(folder, rows, first_seed=0):
    folder.mkdir()
    for seed in range(first_seed, first_seed + rows // 500_000):
        x, y = synthetic(500_000, seed=seed)
        x.assign(y=y).to_parquet(folder / f"{seed}.parquet")
    return str(folder)
