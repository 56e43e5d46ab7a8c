"""SQL beside orbital's: the time to make it, the time to run it, and who gets hard rows right."""

import sqlite3
import sys
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import orbital
import pandas as pd
from sklearn.pipeline import make_pipeline

import treecompile as tc
from benchmarks import models
from benchmarks.harness import best_times, report, report_mean, run_source
from benchmarks.scoring import m2cgen_predictor

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

SOURCES = {
    "a tree of depth 4": partial(models.tree, 4),
    "a tree of depth 8": partial(models.tree, 8),
    "a number, depth 8": partial(models.tree, 8, 0),
    "30 trees of depth 6": models.forest,
    "100 boosted trees": models.boosted,
}


@cache
def orbital_sql(source, dialect):
    features = dict.fromkeys(source.feature_names_in_, orbital.types.DoubleColumnType())
    parsed = orbital.parse_pipeline(make_pipeline(source), features=features)
    label = "output_label" if hasattr(source, "classes_") else "variable"
    return (
        f"SELECT {label} AS prediction FROM ({orbital.export_sql('t', parsed, dialect=dialect)}) q"
    )


def our_sql(source, dialect):
    return tc.from_model(source).to_sql(dialect, "t")


def compiling():
    runs = (partial(make, models.forest(), "duckdb") for make in (our_sql, orbital_sql.__wrapped__))
    report("Model to validated SQL, 30 trees of depth 6", "orbital", *best_times(*runs, repeat=3))


def on_duckdb():
    with duckdb.connect() as connection:
        connection.from_df(x := models.new_rows(500_000)).create("t")
        _race("duckdb", x, lambda sql: connection.execute(sql).fetchall(), "DuckDB")


def on_sqlite():
    connection = sqlite3.connect(":memory:")
    (x := models.new_rows(50_000)).to_sql("t", connection, index=False)
    _race("sqlite", x, lambda sql: connection.execute(sql).fetchall(), "SQLite")


def on_postgres():
    from engines import started

    with started("postgres") as engine:
        x = models.new_rows(100_000)
        table = engine.load(dict.fromkeys(x, "number"), x.to_dict("records"))
        engine.run(f"ALTER TABLE {table} RENAME TO t; ANALYZE t")
        for setting in ("on", "off"):
            engine.run(f"SET jit = {setting}")
            _race("postgres", x, engine.run, f"PostgreSQL, JIT {setting}")


def _race(dialect, x, run, title):
    """Both give the prediction alone, and it is summed, so that no time goes on sending rows."""
    ratios = []
    for name, make in SOURCES.items():
        queries = [
            f"SELECT SUM(prediction) FROM ({write(make(), dialect)}) p"
            for write in (our_sql, orbital_sql)
        ]
        expected = make().predict(x).sum()
        assert np.isclose(float(run(queries[0])[0][0]), expected, 1e-9)
        assert np.isclose(float(run(queries[1])[0][0]), expected, 1e-3)
        times = best_times(*(partial(run, query) for query in queries), repeat=3, budget=4)
        ratios.append(report(f"SQL on {title}, {len(x):,} rows, {name}", "orbital", *times))
    report_mean(f"SQL on {title}", ratios)


def wrong_rows():
    """Rows with values on and beside the thresholds, and rows with blanks, against the model."""
    source, random = models.tree(8), np.random.default_rng(0)
    model, x = tc.from_model(source), models.new_rows(10_000)
    on_cuts = x.copy()
    for place, name in enumerate(x):
        if len(cuts := source.tree_.threshold[source.tree_.feature == place]):
            chosen = random.choice(cuts, len(x))
            on_cuts[name] = np.nextafter(chosen, chosen + random.integers(-1, 2, len(x)))
    tables = {"at thresholds": on_cuts, "with blanks": x.mask(random.random(x.shape) < 0.1)}

    def in_sql(query):
        return lambda table: duckdb.from_df(table).query("t", query).df()["prediction"]

    def in_python(predict):
        return lambda table: [*map(predict, table.to_dict("records"))]

    exporters = {
        "treecompile, Python": in_python(run_source(model.to_python())["predict"]),
        "treecompile, SQL": in_sql(our_sql(source, "duckdb")),
        "m2cgen": in_python(m2cgen_predictor(source)),
        "orbital": in_sql(orbital_sql(source, "duckdb")),
    }
    counts = {
        kind: {
            name: int((np.array(run(table)) != source.predict(table)).sum())
            for name, run in exporters.items()
        }
        for kind, table in tables.items()
    }
    print(f"Wrong rows, of {len(x):,}:\n{pd.DataFrame(counts)}")
