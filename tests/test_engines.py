"""One conformance suite for eight real engines, against the plain reading of each rules file."""

import math
from datetime import date
from decimal import Decimal

import derived_files as derived
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import run
from strategies import (
    CLOSE_CALLS,
    COLUMNS,
    NASTY,
    chain_file,
    close_call,
    ensemble_result,
    header,
    large_file,
    model_of,
    random_ensemble,
    random_file,
    random_rows,
    rule_reached,
)
from test_many_spans import FAR, KINDS, rows_and_outcomes, rules_file, sides

import treecompile as tc

ODD_NAMES = {
    "it's 50%": "number",
    "a\\b": "number",
    "{{x}}": "text",
    "new\nline": "text",
    "thu nhập": "number",
}


def with_nan(rows, kinds):
    """Every other missing number is stored as NaN."""
    return [
        {
            name: math.nan
            if value is None and n % 2 and kinds[name] in ("number", "float32")
            else value
            for name, value in row.items()
        }
        for n, row in enumerate(rows)
    ]


def assert_rules_agree(engine, file, rows, kinds, stored=None, **options):
    table = engine.load(kinds, with_nan(stored or rows, kinds))
    sql = model_of(file).to_sql(engine.dialect, table, ["n"], ["rule_id", "prediction"], **options)
    assert engine.in_order(sql) == [
        (name, rule["then"]) for row in rows for name, rule in [rule_reached(file, row)]
    ]
    return table


@pytest.mark.parametrize("seed", range(12))
def test_trees_and_lists(engine, seed):
    kinds = COLUMNS if seed % 3 else ODD_NAMES
    file = random_file(seed, kinds)
    assert_rules_agree(
        engine, file, random_rows(file, seed), kinds, layout="nested" if seed % 4 else "flat"
    )


@pytest.mark.parametrize(("seed", "trees"), [*((seed, None) for seed in range(10)), (2, 1500)])
def test_ensembles(engine, seed, trees):
    kinds = {"x": "number", "y2": "number"} if trees else COLUMNS
    file = random_ensemble(seed, kinds, trees, depth=1 if trees else 3)
    model, rows = model_of(file), random_rows(file, seed, 40)
    table = engine.load(kinds, with_nan(rows, kinds))
    expected = [ensemble_result(file, row) for row in rows]
    outputs = ["prediction"] + ["probability"] * bool(model.classes)
    staged = engine.in_order(model.to_sql(engine.dialect, table, ["n"], outputs))
    figures = np.array([shares or [outcome] for outcome, shares in expected])
    np.testing.assert_allclose(
        [row[bool(model.classes) :] for row in staged], figures, 1e-12, 1e-12
    )
    assert not model.classes or [row[0] for row in staged] == [outcome for outcome, _ in expected]
    if not trees:
        assert engine.in_order(f"SELECT n, {model.to_sql(engine.dialect)} FROM {table}") == [
            row[:1] for row in staged
        ]
        starred = engine.in_order(model.to_sql(engine.dialect, table, ["*"]))
        assert [row[len(kinds) :] for row in starred] == [row[:1] for row in staged]


@pytest.mark.parametrize("kind", CLOSE_CALLS)
def test_close_calls(engine, kind):
    file, kinds = close_call(1, CLOSE_CALLS[kind]), dict.fromkeys("abcd", "number")
    model, rows = model_of(file), random_rows(file, 1, 600)
    table = engine.load(kinds, with_nan(rows, kinds))
    expected = [ensemble_result(file, row)[:1] for row in rows]
    assert engine.in_order(model.to_sql(engine.dialect, table, ["n"])) == expected
    assert engine.in_order(f"SELECT n, {model.to_sql(engine.dialect)} FROM {table}") == expected


@pytest.mark.parametrize("kind", ["number", "float32"])
def test_a_large_tree(engine, kind):
    file, kinds = large_file(0), dict.fromkeys(["x", "y2", "z"], kind)
    stored = np.float32 if kind == "float32" else float
    rows = [
        {name: value and float(stored(value)) for name, value in row.items()}
        for row in random_rows(file, 0, 1000)
    ]
    table = assert_rules_agree(engine, file, rows, kinds)
    assert engine.in_order(f"SELECT n, {model_of(file).to_sql(engine.dialect)} FROM {table}") == [
        (rule_reached(file, row)[1]["then"],) for row in rows
    ]


def test_depth_400(engine):
    rows = [{"x": x} for x in [None, None, *map(float, range(-205, 205, 3))]]
    assert_rules_agree(engine, chain_file(400), rows, {"x": "number"})


def listed(kind, tests):
    rules = [{"when": [{"column": "x", **test}], "then": n} for n, test in enumerate(tests)]
    return header([], {"x": kind}) | {"rules": [*rules, {"then": -1}]}


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("float32", [float(np.float32(x)) for x in (0.1, 0.3, 12.34, 2**24, 2**24 + 2, 0.7, 2850)]),
        (
            "decimal",
            [*map(Decimal, ("0.1", "0.3", "12.34", "0.7", "2850", "296.483981", "2850.01"))],
        ),
        ("integer", [0, 12, 2850, 2**24 + 1, 2**53, 2**53 + 1, 2**53 + 2]),
    ],
)
@pytest.mark.parametrize("sign", ["<", "<="])
def test_numeric_types_compare_as_doubles(engine, kind, values, sign):
    cuts = [0.1, 0.3, 0.7, 12.34, 296.483981, 2850, 2850.01, 2**24 + 1, 2**53]
    file = listed("number", [{"in": [0.3, 12]}, *({sign: cut} for cut in cuts)])
    rows = [{"x": float(value)} for value in values] + [{"x": None}] * 2
    stored = [{"x": value} for value in [*values, None, None]]
    table = assert_rules_agree(engine, file, rows, {"x": kind}, stored)
    assert model_of(file).verify(db=engine.db, table=table).ok


@pytest.mark.parametrize(
    ("kind", "values"),
    [("text", NASTY), ("loose", ["a", "A", "a ", "á", "b"]), ("enum", ["a", "b"])],
)
def test_categories_match_exactly(engine, kind, values):
    tests = [{"in": [level]} for level in ("A", "á", "a ", "😁")] + [
        {"in": NASTY[4:]},
        {"not_in": ["a", "z"]},
    ]
    assert_rules_agree(
        engine, listed("text", tests), [{"x": x} for x in [*values, None]], {"x": kind}
    )


def test_labels_stay_text(engine):
    file = listed("number", [{"<=": n} for n in range(len(NASTY) - 1)]) | {
        "target": {"name": "y", "classes": NASTY}
    }
    for rule, label in zip(file["rules"], NASTY, strict=True):
        rule["then"] = label
    assert_rules_agree(engine, file, [{"x": float(n)} for n in range(len(NASTY))], {"x": "number"})


def test_a_column_of_whole_days(engine):
    file = listed("date", [{"<": "2024-02-28"}, {"<=": "2024-02-28"}, {"<": "2024-02-29 13:00:00"}])
    days = [date(2024, 2, day) for day in (27, 28, 29)] + [date(2024, 3, 1)]
    assert_rules_agree(
        engine,
        file,
        [{"x": pd.Timestamp(day)} for day in days],
        {"x": "day"},
        [{"x": day} for day in days],
    )


@pytest.mark.parametrize(
    "test",
    [{"<=": 5}, {">": 5, "missing": True}, {">": 0}, {"not_in": [7]}, {"in": [], "missing": True}],
)
@pytest.mark.parametrize("padding", [0, 60])
def test_nan_in_a_parquet_file(engine, test, padding):
    if engine.dialect in ("sqlite", "postgres", "mysql", "trino"):
        pytest.skip("it reads no Parquet, or has no connector for that here")
    path = engine.folder / f"nan{padding}.parquet"
    file = listed("number", [test, *({"<": -n} for n in range(padding))])
    pq.write_table(pa.table({"n": [0, 1, 2], "x": [1.0, math.nan, 2.0]}), path)
    model, source = model_of(file), engine.parquet(path)
    select = model.to_sql(engine.dialect, "FILE", ["n"]).replace(engine.quoted("FILE"), source)
    for sql in (select, f"SELECT n, {model.to_sql(engine.dialect)} FROM {source}"):
        assert engine.in_order(sql) == [
            (rule_reached(file, {"x": x})[1]["then"],) for x in (1.0, None, 2.0)
        ]


@pytest.mark.parametrize("form", ["view", "function", "column"])
@pytest.mark.parametrize("is_sum", [False, True])
def test_deployed_forms(engine, form, is_sum):
    file = random_ensemble(9, trees=20, depth=1) if is_sum else random_file(7)
    model, rows = model_of(file), random_rows(file, 7, 40)
    table, dialect = engine.load(COLUMNS, with_nan(rows, COLUMNS)), engine.dialect
    if (dialect, form) in (("sqlite", "function"), ("spark", "column"), ("trino", "column")):
        with pytest.raises(tc.TreecompileError, match="Use a view"):
            model.to_sql(dialect, table if form == "column" else None, form=form)
        return
    query = f"SELECT n, prediction FROM {table}"
    if form == "function":
        name = engine.function(f"decide_{table}")
        statement = model.to_sql(dialect, form=form, name=name)
        query = f"SELECT n, {name}({', '.join(engine.quoted(c.name) for c in model.ruleset.inputs)}) FROM {table}"
    else:
        statement = model.to_sql(dialect, table, ["n"] * (form == "view"), form=form)
        query += "_scored" * (form == "view")
    if (dialect, form) == ("duckdb", "column"):
        columns = ", ".join(
            f"{engine.quoted(name)} {engine.types[kind]}" for name, kind in COLUMNS.items()
        )
        statement = f"CREATE TABLE {table}_new (n INT, {columns}, {statement}); INSERT INTO {table}_new FROM {table}"
        query += "_new"
    engine.run(statement.replace("VIEW", "TEMPORARY VIEW", 1) if dialect == "spark" else statement)
    assert engine.in_order(query) == [
        ensemble_result(file, row)[:1] if is_sum else (rule_reached(file, row)[1]["then"],)
        for row in rows
    ]


@pytest.mark.parametrize(
    "file", [random_file(1), random_file(7), random_ensemble(4)], ids=["a", "b", "sum"]
)
def test_verify_in_the_engine(engine, file):
    table = engine.load(COLUMNS, with_nan(random_rows(file, 0), COLUMNS))
    result = model_of(file).verify(db=engine.db, table=table)
    assert result.ok, str(result)
    assert [check.rows for check in result.checks[-2:]] == [
        pytest.approx(result.boundary_rows, rel=0.5),
        150,
    ]


def test_a_forest_can_use_parallel_workers(engine):
    if engine.dialect != "postgres":
        pytest.skip("only there does a fence decide it")
    table = engine.load(dict.fromkeys("abcd", "number"), [dict.fromkeys("abcd", 1)])
    sql = model_of(close_call(1, CLOSE_CALLS["forest"])).to_sql("postgres", table)
    engine.run(f"ALTER TABLE {table} SET (parallel_workers = 1); SET parallel_setup_cost = 0")
    plan = engine.run(f"EXPLAIN SELECT MAX(prediction) FROM ({sql}) scored")
    engine.run("RESET parallel_setup_cost")
    assert "Parallel Seq Scan" in str(plan)


def test_columns_created_without_quotes(engine, credit_model, credit, tmp_path):
    if engine.dialect != "postgres":
        pytest.skip("only PostgreSQL folds names and then minds their case")
    lower = credit[:50].rename(columns=str.lower)
    kinds = {
        name: "number" if column.dtype.kind in "if" else "text" for name, column in lower.items()
    }
    table = engine.load(kinds, lower.astype(object).where(lower.notna(), None).to_dict("records"))
    sql = credit_model.to_sql("postgres", table, ["n"], fold_names=True)
    assert engine.in_order(sql) == [(label,) for label in credit_model.predict(lower)]
    credit_model.save(tmp_path / "rules.json")
    assert (
        "fold_names"
        in run("verify", tmp_path / "rules.json", "--db", engine.db, "--table", table).stderr
    )


@pytest.mark.parametrize("kind", KINDS)
def test_many_spans_on_and_beside_every_edge(engine, kind):
    has_infinity = engine.dialect != "mysql"
    tests = [test | {"missing": False} for test in sides(kind, 0)]
    rows, outcomes = rows_and_outcomes(tests, FAR + [-math.inf, math.inf] * has_infinity)
    rows += [row | {"x": math.nan} for row in rows[:2]]
    table = engine.load({"x": "number", "y": "integer"}, rows)
    sql = model_of(rules_file(tests)).to_sql(engine.dialect, table, ["n"])
    assert (" IN (" in sql) == (kind != "any")
    assert [row[0] for row in engine.in_order(sql)] == [*outcomes, 0, 0]


def test_derived_columns(engine):
    rows = derived.source_rows("decimal", count=30)
    file = derived.to_the_bit("share", rows)
    table = engine.load(dict.fromkeys(derived.SPECIAL, "decimal"), rows)
    found = engine.in_order(model_of(file).to_sql(engine.dialect, table, ["n"]))
    assert found == [(then,) for then in derived.outcomes(file, rows)]
