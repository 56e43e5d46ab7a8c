"""SQL beside orbital's: the time to make it, the time to run it, and who gets hard rows right."""

import sqlite3
import sys
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from uuid import uuid4

import duckdb
import numpy as np
import orbital
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

import treecompile as tc
from benchmarks import models
from benchmarks.harness import best_times, report, report_mean, run_source
from benchmarks.scoring import m2cgen_predictor

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))


@cache
def on_normal_columns():
    return models.new_rows(500_000), {
        "a tree of depth 4": models.tree(4),
        "a tree of depth 8": models.tree(8),
        "a number, depth 8": models.tree(8, 0),
        "30 trees of depth 6": models.forest(),
        "100 boosted trees": models.boosted(),
    }


def workloads(rows):
    """Each one's name, its table of so many rows, and its models."""
    for name, make in (("normal columns", on_normal_columns), ("adult", models.on_adult)):
        x, sources = make()
        yield (
            name,
            x[:rows] if len(x) >= rows else x.sample(rows, replace=True, random_state=0),
            sources,
        )


@cache
def orbital_sql(source, dialect):
    is_pipeline = isinstance(source, Pipeline)
    text = source[0].transformers_[0][2] if is_pipeline else ()
    features = {
        name: orbital.types.StringColumnType() if name in text else orbital.types.DoubleColumnType()
        for name in source.feature_names_in_
    }
    parsed = orbital.parse_pipeline(source if is_pipeline else make_pipeline(source), features)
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
    for name, x, sources in workloads(500_000):
        with duckdb.connect() as connection:
            connection.from_df(x).create("t")
            _race("duckdb", x, sources, partial(_fetched, connection), f"DuckDB, {name}")


def on_sqlite():
    for name, x, sources in workloads(50_000):
        with closing(sqlite3.connect(":memory:")) as connection:
            x.to_sql("t", connection, index=False)
            _race("sqlite", x, sources, partial(_fetched, connection), f"SQLite, {name}")


def on_postgres():
    from engines import started

    kinds = {"f": "number", "i": "integer"}
    for name, x, sources in workloads(100_000):
        with started("postgres") as engine:
            columns = {column: kinds.get(x[column].dtype.kind, "text") for column in x}
            table = engine.load(columns, x.to_dict("records"))
            engine.run(f"ALTER TABLE {table} RENAME TO t")
            engine.run("VACUUM ANALYZE t")  # or it would start by itself, in the middle of a race
            for jit in ("off", "on"):  # once LLVM is loaded, every parallel worker loads it too
                engine.run(f"SET jit = {jit}")
                _race(
                    "postgres",
                    x,
                    sources,
                    partial(_unprepared, engine),
                    f"PostgreSQL, JIT {jit}, {name}",
                )


def _fetched(connection, sql):
    return connection.execute(sql).fetchall()


def _unprepared(engine, sql):
    """The driver would prepare a text that it has seen five times, and so skip the planning."""
    return engine.run(f"{sql} -- {uuid4()}")


def _race(dialect, x, sources, run, title):
    """Both give the prediction alone, and it is summed, so that no time goes on sending rows."""
    ratios = []
    for name, source in sources.items():
        queries = [
            f"SELECT SUM(prediction) FROM ({write(source, dialect)}) p"
            for write in (our_sql, orbital_sql)
        ]
        expected = source.predict(x).sum()
        assert np.isclose(float(run(queries[0])[0][0]), expected, 1e-9)
        assert np.isclose(float(run(queries[1])[0][0]), expected, 1e-3)
        times = best_times(*(partial(run, query) for query in queries), repeat=100)
        ratios.append(report(f"{title}, {name}", "orbital", *times))
    report_mean(title, ratios)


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
