"""The library, Python, SQLite and DuckDB against a plain reading of random rules files."""

import sqlite3
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pytest
from strategies import (
    chain_file,
    ensemble_result,
    frame_of,
    model_of,
    random_ensemble,
    random_file,
    random_rows,
    rule_reached,
    run_module,
)

import treecompile as tc

TYPES = {"number": "DOUBLE", "text": "TEXT", "boolean": "BOOLEAN", "date": "TIMESTAMP"}


def query(dialect, file, rows, sql):
    connection = sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()
    names = [
        '"' + column["name"].replace('"', '""') + '" ' + TYPES[column["type"]]
        for column in file["columns"]
    ]
    connection.execute(f"CREATE TABLE t ({', '.join(names)})")
    values = [
        [v.isoformat() if hasattr(v, "isoformat") else v for v in row.values()] for row in rows
    ]
    marks = ", ".join([f"({', '.join('?' * len(names))})"] * len(rows))
    connection.execute(f"INSERT INTO t VALUES {marks}", [v for row in values for v in row])
    results = connection.execute(sql).fetchall()
    connection.close()
    return results


def assert_all_outputs_agree(file, rows):
    model, frame = model_of(file), frame_of(rows)
    ids, rules = map(list, zip(*(rule_reached(file, row) for row in rows), strict=True))
    outcomes = [rule["then"] for rule in rules]
    shares = [rule.get("probabilities", []) for rule in rules]
    assert list(model.rule_ids(frame)) == ids
    assert list(model.predict(frame)) == outcomes

    module = run_module(model.to_python(batch=True))
    assert [module["predict"](row) for row in rows] == outcomes
    assert list(module["predict_batch"](frame)) == outcomes
    assert [module["explain"](row)["rule_id"] for row in rows] == ids
    if model.classes:
        assert model.predict_proba(frame).tolist() == shares
        assert [list(module["predict_proba"](row).values()) for row in rows] == shares

    outputs = ["rule_id", "prediction"] + ["probability"] * bool(model.classes)
    expected = [(name, then, *p) for name, then, p in zip(ids, outcomes, shares, strict=True)]
    for dialect in ("sqlite", "duckdb"):
        assert query(dialect, file, rows, model.to_sql(dialect, "t", outputs=outputs)) == expected
    return model


@pytest.mark.parametrize("seed", range(60))
def test_random_rules(seed, tmp_path):
    file = random_file(seed)
    model = assert_all_outputs_agree(file, random_rows(file, seed))
    assert model.verify().ok
    model.save(tmp_path / "a.json")
    tc.load(tmp_path / "a.json").save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


def assert_sums_agree(file, rows):
    model, frame = model_of(file), frame_of(rows)
    outcomes, shares = map(list, zip(*(ensemble_result(file, row) for row in rows), strict=True))
    close = partial(pytest.approx, rel=1e-12, abs=1e-12)
    outcomes = outcomes if model.classes else close(outcomes)
    module = run_module(model.to_python(batch=True))
    assert list(model.predict(frame)) == outcomes
    assert [module["predict"](row) for row in rows] == outcomes
    assert list(module["predict_batch"](frame)) == outcomes
    if model.classes:
        assert model.predict_proba(frame) == close(np.array(shares))
        assert np.array([[*module["predict_proba"](row).values()] for row in rows]) == close(
            np.array(shares)
        )
    for dialect in ("sqlite", "duckdb"):
        for sql in (f"SELECT {model.to_sql(dialect)} FROM t", model.to_sql(dialect, "t", ["*"])):
            results = query(dialect, file, rows, sql)
            assert [result[-1] for result in results] == outcomes
        assert len(results[0]) == len(file["columns"]) + 1
        if model.classes:
            sql = model.to_sql(dialect, "t", outputs=["probability"])
            assert np.array(query(dialect, file, rows, sql)) == close(np.array(shares))
    return model


@pytest.mark.parametrize("seed", range(40))
def test_random_ensembles(seed, tmp_path):
    file = random_ensemble(seed)
    model = assert_sums_agree(file, random_rows(file, seed, 60))
    assert model.verify().ok
    model.save(tmp_path / "rules.json")
    assert tc.load(tmp_path / "rules.json").fingerprint == model.fingerprint


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 2])
def test_2000_stumps(seed):
    file = random_ensemble(seed, trees=2000, depth=1)
    assert_sums_agree(file, random_rows(file, seed, 20))


@pytest.mark.slow
def test_a_sum_of_trees_5000_deep():
    file = chain_file(5000)
    tree = [
        {"add": [node.pop("then")], **node} if "then" in node else node for node in file.pop("tree")
    ]
    members = [{"score": 0, "tree": tree}]
    file["ensemble"] = {"link": "identity", "base": [0], "scale": 1, "divisor": 1, "trees": members}
    assert_sums_agree(file, [{"x": x} for x in [None, -2400, 0, 17]])


@pytest.mark.slow
def test_a_tree_5000_deep(tmp_path):
    file = chain_file(5000)
    model = assert_all_outputs_agree(
        file, [{"x": x} for x in [None, *range(-2600, 2600, 37), 0, 1]]
    )
    model.save(tmp_path / "rules.json")
    assert len(tc.load(tmp_path / "rules.json").rules()) == 5001
    for name in ("policy.html", "policy.md", "rules.csv", "paths.json"):
        model.export(tmp_path / name)
        assert "R5001" in (tmp_path / name).read_text()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_the_bare_expression_embeds_in_other_sql(dialect):
    file = random_file(3)
    rows = random_rows(file, 3)
    results = query(dialect, file, rows, f"SELECT ({model_of(file).to_sql(dialect)}), 1 FROM t")
    assert results == [(rule_reached(file, row)[1]["then"], 1) for row in rows]


@pytest.mark.slow
def test_every_real_table_builds_with_default_options(reference):
    for table in pd.read_csv(reference / "real" / "MANIFEST.csv").itertuples():
        path = reference / "real" / f"{table.name}.csv"
        model = tc.train(path, table.target)
        result = model.verify(path)
        assert (result.ok, result.data_rows) == (True, table.rows), table.name
        assert 2 <= len(model.rules()) <= max(32, 3 * len(model.classes)), table.name
        assert bool(model.classes) == (table.task == "classification")
