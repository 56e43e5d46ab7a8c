"""Whole files of SQL, against what DuckDB makes of the same text."""

import logging

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import run
from random_sql import RandomSql, random_rows
from sql_forms import function_name

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS

ROWS = random_rows()
SIZE = "CASE WHEN kg > 20 THEN 'heavy' ELSE 'light' END"
PARCELS = pd.DataFrame({"kg": [1, 30, None]})
SIZES = ["light", "heavy", "light"]


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as opened:
        opened.from_df(ROWS).create("source")
        yield opened


def assert_as_duckdb(model, sql, connection):
    """`sql` gives `id` and `result`."""
    expected = [result for _, result in sorted(connection.execute(sql).fetchall())]
    found = [None if pd.isna(each) else each for each in model.predict(ROWS)]
    if any(isinstance(each, str) for each in expected):
        assert found == expected, sql
    else:
        numbers = [np.array(each, float) for each in (found, expected)]
        np.testing.assert_allclose(*numbers, rtol=1e-12, atol=1e-12, err_msg=sql)


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 150), marks=pytest.mark.slow)])
def test_random_statements_mean_what_they_do_in_duckdb(seeds, connection, tmp_path):
    imported = 0
    for seed in seeds:
        sql = RandomSql(seed).statement()
        try:
            model = tc.from_sql(sql, "duckdb", ROWS if seed % 3 else None, column="result")
        except tc.TreecompileError:
            continue
        model.save(tmp_path / f"{seed}.json")
        assert_as_duckdb(tc.load(tmp_path / f"{seed}.json"), sql, connection)
        imported += 1
    assert imported >= 0.75 * len(seeds)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("tsql", "\ufeffUSE db\nGO\nCREATE VIEW v AS SELECT size = {} FROM t\nGO\nGRANT ALL TO x"),
        ("tsql", "SET NOCOUNT ON\nSELECT CAST({} AS VARCHAR(5)) size INTO #sized FROM t"),
        ("tsql", "CREATE PROCEDURE p AS BEGIN\nUPDATE t SET size = {};\nEND"),
        ("postgres", "CREATE MATERIALIZED VIEW v AS SELECT {} AS size FROM t WITH NO DATA;"),
        ("postgres", "INSERT INTO sized (id, size) SELECT id, {} AS other FROM t"),
        ("postgres", "SELECT {} AS size FROM jan UNION ALL SELECT {} FROM feb"),
        ("postgres", "WITH a AS (SELECT {} AS size FROM t) SELECT COUNT(*) FROM a"),
        ("postgres", "SELECT {} AS size, SUM(CASE WHEN late THEN 1 END) FROM t GROUP BY 1"),
        ("oracle", "CREATE OR REPLACE FORCE VIEW v (size) AS SELECT {} FROM t WITH READ ONLY;\n/"),
        ("snowflake", "{{ config(hook='{{ f() }}') }} {# ; #} SELECT {} size FROM {{ ref('t') }}"),
        (
            "bigquery",
            """WITH a AS (SELECT * FROM {{ source('raw', 't') }}
            {% if is_incremental() %} WHERE d > (SELECT MAX(d) FROM {{ this }}) {% endif %})
            SELECT {{ key(['id']) }} AS id, {% for x in xs %} {{ x }} AS {{ x }}_2, {% endfor %}
            {} AS size FROM a""",
        ),
    ],
)
def test_the_only_case_is_found_in_a_file(dialect, sql):
    model = tc.from_sql(sql.replace("{}", SIZE), dialect)
    assert (model.ruleset.target.name, list(model.predict(PARCELS))) == ("size", SIZES)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT\nCASE WHEN kg > {{ var('limit') }} THEN 1 END FROM t",
        "SELECT\nCASE WHEN kg > 1 THEN '{{ var(\"word\") }}' END FROM t",
        "SELECT CASE WHEN kg > 1 THEN 1\n{% if a %} WHEN kg > 0 THEN 2 {% endif %} END FROM t",
        "SELECT CASE WHEN kg > 1\n{% if a %} AND late {% endif %} THEN 1 END FROM t",
        "SELECT CASE WHEN kg > 1 THEN 1 END\n{% if a %} + 1 {% endif %} FROM t",
        "SELECT CASE WHEN kg > 1 THEN 1 END FROM (SELECT\n{{ cleaned('kg') }}, * FROM t)",
        "SELECT CASE WHEN kg > 1 THEN 1 END FROM\n{% if a %} b {% else %} c {% endif %}",
    ],
)
def test_jinja_that_the_column_may_use_is_refused_by_line(sql):
    with pytest.raises(tc.TreecompileError, match="Jinja at line 2 "):
        tc.from_sql(sql, "duckdb")


def test_one_of_several_columns_is_chosen(tmp_path):
    sql = f"SELECT IF(kg > 5, 1, 0) AS fee, {SIZE} AS size FROM t"
    with pytest.raises(tc.TreecompileError, match=r"2 CASE columns: 'fee', 'size'.*--column"):
        tc.from_sql(sql)
    with pytest.raises(tc.TreecompileError, match="Did you mean 'size'"):
        tc.from_sql(sql, column="sizes")
    (tmp_path / "old.sql").write_text(sql, encoding="utf-16")
    run("import", tmp_path / "old.sql", "--column", "SIZE", "-o", tmp_path / "rules.json")
    assert list(tc.load(tmp_path / "rules.json").predict(PARCELS)) == SIZES


def test_a_name_that_two_statements_define_needs_its_table():
    sql = f"CREATE VIEW a AS SELECT {SIZE} s FROM t; CREATE VIEW b AS SELECT IF(x, 1, 0) s FROM t"
    with pytest.raises(tc.TreecompileError, match=r"'a\.s', 'b\.s'"):
        tc.from_sql(sql)
    assert list(tc.from_sql(sql, column="a.s").predict(PARCELS)) == SIZES


@pytest.mark.parametrize("made", ["SUM(weight)", "LENGTH(label)"])
def test_what_rules_cannot_work_out_is_an_input_if_the_data_has_it(made, caplog):
    sql = f"SELECT {SIZE} FROM (SELECT {made} AS kg FROM t WHERE sent)"
    with caplog.at_level(logging.WARNING):
        assert list(tc.from_sql(sql, data=PARCELS).predict(PARCELS)) == SIZES
    assert f"cannot work out `{made}`" in caplog.text
    assert "leaves some rows out" in caplog.text
    with pytest.raises(tc.TreecompileError, match=made[:3]):
        tc.from_sql(sql, data={"weight": [1], "label": ["a"]})
    with pytest.raises(tc.TreecompileError, match=made[:3]):  # this `kg` is the table's own
        tc.from_sql(sql, data={"weight": [1], "label": ["a"], "kg": [30]})


def test_a_column_of_the_table_comes_before_an_alias():
    sql = f"SELECT grams / 1000 AS kg, {SIZE} AS size FROM t"
    rows = PARCELS.assign(grams=[30_000, 1, 1])
    assert list(tc.from_sql(sql, "duckdb", rows).predict(rows)) == SIZES
    assert list(tc.from_sql(sql, "duckdb").predict(rows)) == ["heavy", "light", "light"]


@pytest.mark.parametrize("cells", [["a", None], [0.5, None], [True, None], [pd.Timestamp(0), None]])
def test_a_column_that_is_only_tested_for_null_may_be_of_any_type(cells):
    model = tc.from_sql("CASE WHEN phone IS NULL THEN 'write' ELSE 'call' END")
    assert list(model.predict({"phone": cells})) == ["call", "write"]


@pytest.mark.parametrize(
    ("test", "data", "cause"),
    [
        ("LOWER(t) = 'a' OR t = 'B'", None, "with and without regard to letter case"),
        ("TRIM(t) = 'a' OR t = 'b'", None, "with and without regard to spaces"),
        ("t = u", None, "may be text.*Give data"),
        ("LTRIM(t) = 'a'", None, "both ends"),
        ("UPPER(t) = 'ISTANBUL'", {"t": ["İstanbul"]}, "may not treat 'İstanbul'"),
        ("TRIM(t) = 'a'", {"t": ["a\xa0"]}, "may not treat"),
        ("d < e", {"d": [pd.Timestamp(0)], "e": [pd.Timestamp(0)]}, "`d < e`.*not a column of n"),
        ("d < '2021-01-01 12:00'", {"d": [pd.Timestamp(0)]}, "has no times"),
    ],
)
def test_text_and_dates_that_the_engine_may_compare_otherwise_are_refused(test, data, cause):
    with pytest.raises(tc.TreecompileError, match=cause):
        tc.from_sql(f"CASE WHEN {test} THEN 1 END", "duckdb", data)


@pytest.mark.parametrize("sql", ["SELECT FROM WHERE", "SELECT 'a", "SELECT (CASE WHEN a THEN", "{"])
def test_no_message_shows_the_parser(sql):
    with pytest.raises(tc.TreecompileError, match=r"^The SQL does not parse at line 1[^<]*$"):
        tc.from_sql(sql)


P, Q = "CASE WHEN n > 1 THEN 7 ELSE 0 END", "CASE WHEN t = 'a' THEN 2 ELSE 1 END"


@pytest.mark.parametrize(
    ("total", "body"),
    [
        (f"600 - 2 * {P} + {Q}", "2 trees"),
        (f"({P} + {Q} + (x IS NULL)::INT) / 3", "3 trees"),
        (f"{P} + CASE WHEN x < 1 THEN 1 WHEN x >= 1 OR x IS NULL THEN 2 END", "2 trees"),
        (f"1 / (1 + EXP(-(0.1 * {P} - {Q})))", "2 trees"),
        (f"{P} + CASE WHEN x < 1 THEN 1 END", "4 rules"),
        (f"({P} + {Q}) // 2", "3 rules"),
        (f"CASE WHEN {P} + {Q} >= 5 THEN 'A' ELSE 'B' END", "2 rules"),
    ],
)
def test_a_sum_is_an_ensemble_where_it_can_be(total, body, connection):
    model = tc.from_sql(total, "duckdb")
    assert str(model.ruleset.body) == body
    assert_as_duckdb(model, f"SELECT id, {total} FROM source", connection)


@pytest.mark.parametrize(
    "result",
    [
        "IF(t = ANY (ARRAY['a', 'A']), 1, 0)",
        "IF(n > '2', 1, 0)",
        "CAST(IF(b, 1.5, 0) AS REAL)",
        "NULLIF(IF(b, 'p', 'q'), 'p')",
        "COALESCE(IF(x > 1, 'p', NULL), IF(b, 'q', NULL), 'r')",
        "x > 1 AND b",
    ],
)
def test_other_ways_to_write_a_column(result, connection):
    sql = f"SELECT id, {result} AS result FROM source"
    assert_as_duckdb(tc.from_sql(sql, "duckdb", ROWS, column="result"), sql, connection)


def test_decimal_points_add_up_exactly():
    model = tc.from_sql("IF(a, 0.1, 0) + IF(b, 0.2, 0)")
    assert list(model.predict({"a": [True], "b": [True]})) == [0.3]


@pytest.mark.parametrize(("dialect", "expected"), [("postgres", 4), ("mysql", 4.5)])
def test_a_sum_is_divided_as_the_engine_divides(dialect, expected):
    model = tc.from_sql(f"({P} + {Q}) / 2", dialect)
    assert list(model.predict({"n": [2], "t": ["a"]})) == [expected]


def test_bands_on_a_long_sum_are_refused_with_a_remedy(monkeypatch):
    monkeypatch.setattr("treecompile.importers.sql.policies.MOST_MULTIPLIED", 10)
    total = " + ".join(f"IF(x{at} > 0, 1, 0)" for at in range(8))
    sql = f"SELECT points, IF(points > 4, 'A', 'B') AS band FROM (SELECT {total} AS points FROM t)"
    with pytest.raises(tc.TreecompileError, match="Import the sum alone"):
        tc.from_sql(sql, column="band")
    assert str(tc.from_sql(sql, column="points").ruleset.body) == "8 trees"


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_our_own_forms_import_with_no_option(dialect):
    model = tc.from_sql("CASE WHEN kg > 20 THEN 'heavy' WHEN t = 'a' THEN 'a' ELSE 'light' END")
    rows = PARCELS.assign(t=["a", "a", "A"])
    forms = {"select": "parcels", "view": "parcels", "dbt-macro": None}
    has_names = DIALECTS[dialect].function and dialect != "redshift"  # whose parameters have none
    forms |= {"function": None} if has_names else {}
    for form, table in forms.items():
        name = function_name(dialect) if form == "function" else None
        found = tc.from_sql(model.to_sql(dialect, table, form=form, name=name), dialect)
        assert list(found.predict(rows)) == ["a", "heavy", "light"], form


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "snowflake"])
def test_our_own_boosted_model_comes_back_as_one(dialect, credit):
    from xgboost import XGBClassifier

    inputs = credit[["Seniority", "Income", "Amount"]]
    model = tc.from_model(
        XGBClassifier(n_estimators=40, max_depth=1).fit(inputs, credit["Age"] > 35)
    )
    found = tc.from_sql(model.to_sql(dialect, "loans"), dialect)
    assert list(found.predict(credit)) == list(model.predict(credit))
    assert found.predict_proba(credit) == pytest.approx(model.predict_proba(credit), abs=1e-12)


def test_an_edit_of_our_own_sum_is_not_passed_over():
    total = "IF(a > 1, 1e0, 0e0) + IF(b > 1, 1e0, 0e0)"
    sql = f"CASE WHEN {total} > 1.5 THEN 0 WHEN {total} > 0.5 THEN 1 ELSE 0 END /* treecompile */"
    assert list(tc.from_sql(sql).predict({"a": [0, 2, 2], "b": [0, 0, 2]})) == [0, 1, 0]
