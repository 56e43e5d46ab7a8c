"""Formulas in SQL that is read: imported, typed as an override, or our own, read back."""

from decimal import Decimal

import pandas as pd
import pytest
from derived_files import (
    SPECIAL,
    completed,
    large_tree,
    many_spans,
    random_policy,
    rule_list,
    source_rows,
)
from installing import only_in
from strategies import frame_of, model_of

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.verify.read_back import fresh_read_back, proved, read_back
from treecompile.verify.statements import Statement

CONDITIONS = {
    "duckdb": [
        "a / NULLIF(b, 0) >= 0.5",
        "NOT (-a / 3 * 0.1 + b < 1)",
        "COALESCE((a::DOUBLE - 1) / NULLIF(NULLIF(b, -999), 0), 1) BETWEEN 1 AND 2",
        "a / NULLIF(b, 0) IS NULL",
    ],
    "sqlite": ["a * 1.0 / b >= 0.5", "a - b IN (0, 1)"],
    "postgres": ["a::float / NULLIF(b, 0) >= 0.5", "a::float8 * 0.1 > 0.3"],
    "mysql": ["CAST(a AS DOUBLE) / b >= 0.5", "a * 1e-1 > 0.3"],
    "clickhouse": ["toFloat64(a) / NULLIF(b, 0) >= 0.5"],
}


@pytest.mark.parametrize("kind", ["integer", "decimal", "number"])
@only_in(*CONDITIONS, "mariadb")
def test_a_formula_that_is_imported_means_what_it_does_in_the_engine(engine, kind):
    rows = source_rows(kind, count=200)
    table = engine.load(dict.fromkeys(SPECIAL, kind), rows)
    for condition in CONDITIONS[engine.dialect]:
        case = f"CASE WHEN {condition} THEN 1 ELSE 0 END"
        expected = [found for (found,) in engine.in_order(f"SELECT n, {case} FROM {table}")]
        assert list(tc.from_sql(case, engine.dialect).predict(frame_of(rows))) == expected, case
        assert len(set(expected)) == 2


ON_INTEGERS = ["a < b", "a * 0.1 > 0.3", "a - b * 0.7 >= 0.1", "ABS(a - b) = 1", "a * b + 1 > 2"]


@only_in(*CONDITIONS, "mariadb")
def test_the_data_shows_that_arithmetic_is_on_integers(engine):
    rows = [
        dict.fromkeys(SPECIAL) | {"a": a, "b": b} for a in range(-1, 9) for b in (None, 0, 3, 7)
    ]
    table = engine.load(dict.fromkeys(SPECIAL, "integer"), rows)
    data = pd.DataFrame(rows).astype("Int64")
    for condition in ON_INTEGERS:
        case = f"CASE WHEN {condition} THEN 1 ELSE 0 END"
        expected = [found for (found,) in engine.in_order(f"SELECT n, {case} FROM {table}")]
        assert list(tc.from_sql(case, engine.dialect, data).predict(data)) == expected, case


@pytest.mark.parametrize(
    ("cells", "cause"),
    [([Decimal("10.1")], "in decimals"), (pd.array([10.1], "float32"), "single precision")],
)
def test_arithmetic_on_other_types_is_refused_if_the_data_shows_them(cells, cause, tmp_path):
    data = pd.DataFrame({"a": cells, "b": cells})
    data.to_parquet(tmp_path / "rows.parquet")
    for source in (data, tmp_path / "rows.parquet"):
        with pytest.raises(tc.TreecompileError, match=cause):
            tc.from_sql("CASE WHEN a - b >= 10 THEN 1 END", "duckdb", source)


@pytest.mark.parametrize(
    ("dialect", "condition", "cause"),
    [
        ("postgres", "a / NULLIF(b, 0) > 1", "postgres may divide integers.*x::float8"),
        ("postgres", "a * 0.1 > 0.3", r"`a \* 0.1`.*may work it out in decimals. Give data"),
        ("postgres", "a * 1.0 / b * 100 > 7", "may work it out in decimals"),
        ("postgres", "(a / 2)::float8 > 1", "`a / 2`.*may divide integers"),
        ("postgres", "COALESCE(a, 1) / 2 > 0", "may divide integers"),
        ("postgres", "a::real / 2 > 1", "must compare columns, or formulas"),
        ("postgres", "ROUND(a) > 1", r"`ROUND\(a\) > 1`.*postgres may not round a half"),
        ("mysql", "2 <= ROUND(COALESCE(a, 0))", "mysql may not round a half"),
        ("sqlite", "ROUND(a, 1) IN (1, 2)", "sqlite may not round a half"),
        ("postgres", "ROUND(a) > b", "must compare columns, or formulas"),
        ("sqlite", "a / b > 1", "sqlite may divide integers"),
        ("mysql", "a / b > 1", "mysql may divide integers or decimals"),
        ("tsql", "CAST(a AS REAL) / 2 > 1", "single precision"),
        ("duckdb", "a / b > c", r"zero divisor gives no missing value. Divide by NULLIF\(x, 0\)"),
        ("duckdb", "a // 2 > 1", "must compare columns, or formulas"),
        ("duckdb", "NULLIF(a, 9) / 2 > 1 OR a / 3 > 1", "same special codes of 'a': 9"),
        ("duckdb", "a = 'x' OR a / 2 > 1", "'a' is not a column of numbers"),
        ("duckdb", "a / 2e999 > 1", "must compare columns, or formulas"),
    ],
)
def test_arithmetic_that_the_engine_may_do_otherwise_is_refused(dialect, condition, cause):
    with pytest.raises(tc.TreecompileError, match=cause):
        tc.from_sql(f"CASE WHEN {condition} THEN 1 END", dialect)


@pytest.mark.parametrize(
    ("alias", "name"), [("burden", "burden"), ("debt", "Debt / Income"), ("job", "job")]
)
def test_a_formula_keeps_its_name_unless_a_column_has_it(credit, alias, name, tmp_path):
    sql = (
        f"SELECT CASE WHEN {alias} > 4 THEN 'bad' ELSE 'good' END "
        f"FROM (SELECT SAFE_DIVIDE(CAST(debt AS FLOAT64), income) AS {alias} FROM loans)"
    )
    tc.from_sql(sql, "bigquery", credit, "Status").save(tmp_path / "rules.json")
    model = tc.load(tmp_path / "rules.json")
    assert model.ruleset.columns[name].formula == "Debt / Income"
    assert model.rules()["covered"][0] == (credit["Debt"] / credit["Income"] > 4).sum()


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("ratio > 0.5", lambda row: row["ratio"] > 0.5),
        ("GAP > 0.5", lambda row: row["gap"] > 0.5),  # which no rule tests
        ("a / b > 0.5", lambda row: row["ratio"] > 0.5),
        ("a / NULLIF(b, 0) > 0.5", lambda row: row["ratio"] > 0.5),
        ("1 / 2 * gap - a < 0.5", lambda row: 0.5 * row["gap"] - row["a"] < 0.5),
    ],
)
def test_an_override_may_name_a_derived_column_or_give_a_formula(condition, holds, tmp_path):
    rows, path = source_rows("integer", count=200), tmp_path / "rules.json"
    model = model_of(rule_list([{"column": "ratio", "<": 2}]))
    model.override(condition, 7, data=frame_of(rows)).save(path)
    expected = holds(pd.DataFrame([*map(completed, rows)], dtype=float))
    assert list(tc.load(path).predict(frame_of(rows)) == 7) == list(expected)
    is_new = tc.load(path).ruleset.columns.keys() != model.ruleset.columns.keys()
    assert is_new == condition.startswith("1 / 2")


def with_a_reading():
    file = rule_list([{"column": "ratio", ">": 2, "missing": True}, {"column": "a", ">": 1}])
    file["columns"][0]["read"] = {"blanks": ["", "n/a"], "symbols": ["$"]}
    return file


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_our_own_formulas_read_back_in_every_dialect(dialect):
    for file in (random_policy(0), many_spans(), with_a_reading()):
        model = model_of(file)
        expression = Statement(dialect, "expression", ("prediction",), text=model.to_sql(dialect))
        assert fresh_read_back(model.ruleset, dialect).ok
        assert read_back(model.ruleset, expression).ok


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_formulas_that_are_compared_on_minus_read_back(dialect):
    assert fresh_read_back(model_of(large_tree()).ruleset, dialect).ok


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (" / ", " * ", "same special codes"),
        ("CAST([a] AS FLOAT) /", "CAST([a] AS FLOAT) * 2 /", "a * 2 / b, which is no formula"),
        ("(-999, 0)", "(0)", "same special codes of 'b'"),
        ("(-999, 0)", "(-999)", "zero divisor"),
        (" AS FLOAT)", " AS INT)", "must compare"),
        ("ratio_ >", "[ratio] >", "reads 'ratio' from the table"),
    ],
)
def test_reading_back_checks_the_formula(old, new, error):
    model = model_of(rule_list([{"column": "ratio", ">": 2}]))
    text = model.to_sql("tsql", "t")
    assert old in text
    assert fresh_read_back(model.ruleset, "tsql").ok
    changed = Statement("tsql", "select", ("prediction",), text=text.replace(old, new))
    assert error in proved(model.ruleset, changed, "rules.sql").error
