"""Derived columns in real engines, against a plain reading of each formula."""

import pandas as pd
import pytest
from derived_files import (
    FORMULAS,
    SPECIAL,
    completed,
    large_tree,
    many_spans,
    outcomes,
    random_policy,
    random_sum,
    rule_list,
    source_rows,
    to_the_bit,
)
from installing import only_in
from strategies import ensemble_result, model_of
from test_engines import with_nan

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS

# Spark is slow to plan, so its test is in test_engines.py.
in_each_engine = only_in("sqlite", "duckdb", "postgres", "mariadb", "mysql", "clickhouse", "trino")


def results(file, rows):
    return [(then,) for then in outcomes(file, rows)]


def loaded(engine, rows, kind="number"):
    """The table also has a column with a derived one's name."""
    kinds = dict.fromkeys(SPECIAL, kind)
    stored = [row | {"ratio": 7.0} for row in with_nan(rows, kinds)]
    return engine.load(kinds | {"ratio": "number"}, stored)


@pytest.mark.parametrize("kind", ["number", "integer", "decimal", "float32"])
@in_each_engine
def test_each_formula_comes_to_the_same_double(engine, kind):
    rows = source_rows(kind, has_infinity=kind == "number" and engine.dialect != "mysql")
    table = loaded(engine, rows, kind)
    files = [to_the_bit(name, rows) for name in FORMULAS]
    columns = ", ".join(model_of(file).to_sql(engine.dialect) for file in files)
    expected = [*zip(*(outcomes(file, rows) for file in files), strict=True)]
    assert engine.in_order(f"SELECT n, {columns} FROM {table}") == expected


@pytest.mark.parametrize("seed", range(3))
@in_each_engine
def test_trees_and_lists(engine, seed):
    file, rows = random_policy(seed), source_rows("number", seed, 200)
    model, table, expected = model_of(file), loaded(engine, rows), results(file, rows)
    layout = "flat" if seed == 1 else "nested"
    assert engine.in_order(model.to_sql(engine.dialect, table, ["n"], layout=layout)) == expected
    starred = engine.in_order(model.to_sql(engine.dialect, table, ["*"]))
    assert [row[len(SPECIAL) :] for row in starred] == [(7, *then) for then in expected]


@pytest.mark.parametrize("seed", range(2))
@in_each_engine
def test_ensembles(engine, seed):
    file, rows = random_sum(seed), source_rows("integer", seed)
    model, table = model_of(file), loaded(engine, rows, "integer")
    expected = [ensemble_result(file, completed(row))[0] for row in rows]
    expression = f"SELECT n, {model.to_sql(engine.dialect)} FROM {table}"
    for sql in (model.to_sql(engine.dialect, table, ["n"]), expression):
        assert [found for (found,) in engine.in_order(sql)] == pytest.approx(expected, 1e-12)


@in_each_engine
def test_a_large_tree(engine):
    file, rows = large_tree(), source_rows("number", 0, 300, engine.dialect != "mysql")
    model, table, expected = model_of(file), loaded(engine, rows), results(file, rows)
    assert engine.in_order(model.to_sql(engine.dialect, table, ["n"])) == expected
    assert engine.in_order(f"SELECT n, {model.to_sql(engine.dialect)} FROM {table}") == expected


@in_each_engine
def test_conditions_of_many_spans(engine):
    file, rows = many_spans(), source_rows("number", 0, 200)
    sql = f"SELECT n, {model_of(file).to_sql(engine.dialect)} FROM {loaded(engine, rows)}"
    assert engine.in_order(sql) == results(file, rows)


@pytest.mark.parametrize("form", ["view", "function", "column"])
@in_each_engine
def test_a_stored_definition_keeps_the_order_of_the_arithmetic(engine, form):
    dialect, name, rows = DIALECTS[engine.dialect], f"derived_{form}", source_rows("decimal")
    if not getattr(dialect, form) or (form == "column" and "{table}" not in dialect.column):
        pytest.skip("the engine has no such form")
    name = engine.function(name) if form == "function" else name
    file, table = to_the_bit("it's 50% */", rows), loaded(engine, rows, "decimal")
    options = {"view": {"table": table, "keep": ["n"]}, "column": {"table": table}}.get(form, {})
    sql = model_of(file).to_sql(engine.dialect, form=form, name=name, **options)
    engine.run(sql)
    call = f"{name}({', '.join(map(engine.quoted, SPECIAL))})" if form == "function" else name
    query = f"SELECT * FROM {name}" if form == "view" else f"SELECT n, {call} FROM {table}"
    assert engine.in_order(query) == results(file, rows)


@in_each_engine
def test_a_source_is_read_before_it_is_used(engine):
    file = rule_list([{"column": "ratio", ">": 0.5}, {"column": "ratio", "<=": 0.5}])
    file["columns"][0]["read"] = {"blanks": ["", "n/a"], "decimal": ".", "symbols": ["$", ","]}
    cells = {"$1,001": 0, "$1,000": 1, "n/a": -1, "": -1}
    table = engine.load({"a": "text", "b": "integer"}, [{"a": a, "b": 2000} for a in cells])
    sql = model_of(file).to_sql(engine.dialect, table, ["n"])
    assert engine.in_order(sql) == [(then,) for then in cells.values()]


@only_in("sqlite")
def test_sqlite_takes_no_text_for_zero(engine):
    file = rule_list([{"column": "gap", "not_in": []}])
    cells = {"3": 0, " 3.5": 0, "": -1, " ": -1, "NaN": -1}
    table = engine.load({"a": "text", "b": "text"}, [{"a": a, "b": "1"} for a in cells])
    sql = model_of(file).to_sql("sqlite", table, ["n"])
    assert engine.in_order(sql) == [(then,) for then in cells.values()]


@in_each_engine
def test_work_in_the_database_agrees_with_the_library(engine):
    rows = source_rows("integer", 1, 300)
    frame = pd.DataFrame(rows, dtype=float)
    frame["y"] = ["high" if (completed(row)["ratio"] or 0) > 0.6 else "low" for row in rows]
    model = tc.train(frame, "y", derive={"ratio": "a / b"}, special={"b": [-999]})
    kinds = {**dict.fromkeys(SPECIAL, "integer"), "y": "text"}
    table = engine.load(kinds, [row | {"y": y} for row, y in zip(rows, frame["y"], strict=True)])
    there = {"db": engine.db, "table": table}
    assert "ratio" in model.ruleset.formulas
    assert model.evaluate(**there).confusion.equals(model.evaluate(frame).confusion)
    assert model.monitor(**there).to_dict()["inputs"] == model.monitor(frame).to_dict()["inputs"]
    assert model.verify(**there).ok


@in_each_engine
def test_rows_are_grouped_by_the_formula_and_not_by_a_column_of_its_name(engine):
    rows = [{"a": a, "b": b, "gap": 7, "y": 1} for a, b in [(3, 1), (4, 2), (1, 1), (1, -999)]]
    table = engine.load(dict.fromkeys(rows[0], "integer"), rows)
    model = model_of(rule_list([{"column": "a", ">": 2}]))
    groups = model.evaluate(db=engine.db, table=table, by="gap").groups
    assert dict(zip(groups["group"].fillna(-1), groups["rows"], strict=True)) == {0: 1, 2: 2, -1: 1}


@only_in("duckdb")
def test_a_registered_function_takes_the_sources(engine):
    file, rows = random_policy(0), source_rows("decimal")
    call = model_of(file).register(engine.db, "derived_policy")
    table = loaded(engine, rows, "decimal")
    assert engine.in_order(f"SELECT n, {call} FROM {table}") == results(file, rows)


def test_a_select_names_a_formula_once_and_says_what_it_is():
    model = model_of(rule_list([{"column": "ratio", ">": 2}, {"column": "ratio", "<": 1}]))
    sql = model.to_sql("postgres", "loans", ["id"])
    assert "--   ratio = a / b\n" in sql
    assert sql.count('"a"') == 1
    assert "LIMIT" not in sql  # a WHERE must still reach the table


def test_divisors_too_deep_for_an_engine_are_refused():
    file = rule_list([{"column": "ratio", ">": 2}])
    file["columns"][3]["formula"] = "a / (" * 7 + "a + 1" + ")" * 7
    with pytest.raises(tc.TreecompileError, match="'ratio' has more than 6 divisors"):
        model_of(file).to_sql("duckdb")
