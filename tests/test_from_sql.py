"""SQL read into rules, against what an engine makes of the same SQL."""

import itertools
import random

import duckdb
import pandas as pd
import pytest
from conftest import CREDIT, run
from strategies import COLUMNS, model_of, random_file

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.verify.read_back import fresh_read_back, read_back
from treecompile.verify.statements import Statement

ROWS = pd.DataFrame(
    itertools.product([None, 0, 1, 1.5, 2, 3], [None, "a", "b", "A"], [None, True, False]),
    columns=["x", "t", "b"],
).convert_dtypes()
ATOMS = [
    *(
        "x < 1",
        "x >= 1.5",
        "2 > x",
        "x = 2",
        "x <> 1",
        "x BETWEEN 1 AND 2",
        "x NOT BETWEEN 1 AND 2",
        "x > -1",
    ),
    *(
        "x IN (1, 3)",
        "x NOT IN (1, NULL)",
        "x IN (0, NULL)",
        "x = NULL",
        "x IS NULL",
        "x IS NOT NULL",
        "x <> NULL",
    ),
    *(
        "t = 'a'",
        "t <> 'a'",
        "t NOT IN ('a', 'b')",
        "t IS NULL",
        "COALESCE(t, 'a') = 'a'",
        "COALESCE(x, 0) < 1",
    ),
    *("b", "b IS TRUE", "b IS NOT FALSE", "b = FALSE", "TRUE", "1 = 0"),
]


def random_condition(chance, depth):
    if not depth or chance.random() < 0.3:
        return chance.choice(ATOMS)
    parts = [random_condition(chance, depth - 1) for _ in range(2)]
    return chance.choice(["({} AND {})", "({} OR {})", "NOT ({} AND {})", "NOT ({} OR {})"]).format(
        *parts
    )


def random_case(chance, depth, complexity):
    def result():
        return (
            random_case(chance, depth - 1, complexity)
            if depth and chance.random() < 0.4
            else chance.choice(["'p'", "'q'", "'r'"])
        )

    if chance.random() < 0.15:
        return f"CASE t WHEN 'a' THEN {result()} WHEN 'b' THEN {result()} END"
    arms = " ".join(
        f"WHEN {random_condition(chance, complexity)} THEN {result()}"
        for _ in range(chance.randint(1, 3))
    )
    return f"CASE {arms} {chance.choice(['', 'ELSE ' + result()])} END"


@pytest.mark.parametrize("seed", [seed for seed in range(80) if seed != 36])  # that tests no column
def test_null_is_treated_as_sql_treats_it(seed, tmp_path):
    text = random_case(random.Random(seed), 2, seed % 3)
    tc.from_sql(text, data=ROWS if seed % 2 or "t IS NULL" in text else None).save(
        tmp_path / "rules.json"
    )
    model = tc.load(tmp_path / "rules.json")
    expected = [
        row[0] for row in duckdb.from_df(ROWS).query("r", f"SELECT {text} FROM r").fetchall()
    ]
    assert list(model.predict(ROWS)) == expected, text
    assert seed % 8 or model.verify(ROWS).ok


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("CASE WHEN a % 2 > 1 THEN 1 END", "`a % 2 > 1`"),
        ("CASE WHEN t LIKE 'a%' THEN 1 END", "`t LIKE 'a%'`"),
        ("CASE WHEN LEFT(t, 1) = 'a' THEN 1 END", r"`LEFT\(t, 1\) = 'a'`"),
        ("CASE WHEN CAST(a AS INT) > 1 THEN 1 END", "CAST"),
        ("CASE WHEN t > 'a' THEN 1 END", "`t > 'a'`"),
        ("CASE WHEN a IN (SELECT 1) THEN 1 END", "SELECT"),
        ("CASE WHEN a > 1 THEN a * 2 END", r"`a \* 2`"),
        ("CASE WHEN a > 1 THEN 1 ELSE 'x' END", "mixes"),
        ("CASE WHEN a > THEN 1 END", "does not parse at line 1"),
        ("CASE WHEN recursion_depth > THEN 1 END", "does not parse at line 1"),
    ],
)
def test_what_rules_cannot_say_is_quoted(text, fragment):
    with pytest.raises(tc.TreecompileError, match=fragment):
        tc.from_sql(text)


def test_imported_sql_gets_figures_python_and_a_document(credit, tmp_path):
    (tmp_path / "old.sql").write_text(
        "SELECT id, CASE WHEN records = 'yes' OR income < 80 "
        "THEN 'decline' ELSE 'approve' END AS verdict FROM loans;"
    )
    run(
        "build",
        tmp_path / "old.sql",
        "--data",
        CREDIT,
        "--target",
        "Status",
        "-o",
        tmp_path,
        "--dialect",
        "tsql",
    )
    rule = tc.load(tmp_path / "rules.json").rules().iloc[0]
    declined = credit[(credit["Records"] == "yes") | (credit["Income"] < 80)]
    assert (rule["then"], rule["covered"]) == ("decline", len(declined))
    assert rule["rate_of_bad"] == (declined["Status"] == "bad").mean()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_generated_sql_reads_back_in_every_dialect(dialect, credit_model):
    kinds = {name: kind for name, kind in COLUMNS.items() if dialect != "oracle" or kind != "text"}
    barred = set(DIALECTS[dialect].barred_in_names)
    kinds = {name if barred.isdisjoint(name) else "plain": kind for name, kind in kinds.items()}
    for model in (credit_model, *(model_of(random_file(seed, kinds)) for seed in range(8))):
        check = fresh_read_back(model.ruleset, dialect)
        assert str(check).endswith("read back, not run: its logic is the same.")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<= 2 ", "< 2 "),
        ("<= 2 ", "<= 3 "),
        ("'R2'", "'R3'"),
        ("<= 2 ", "<= 2 OR [Seniority] IS NULL "),
    ],
)
def test_reading_back_can_fail(credit_model, old, new):
    text = credit_model.to_sql("tsql", "t", outputs=["prediction", "rule_id"])
    assert old in text
    changed = Statement("tsql", "select", ("prediction", "rule_id"), text=text.replace(old, new))
    assert "differs for" in read_back(credit_model.ruleset, changed).error


def test_nan_turned_into_null_is_read_as_the_column():
    sql = """CASE WHEN NULLIF(TRY("x")::DOUBLE, 'NaN') > 5 THEN 'a' ELSE 'b' END"""
    model = tc.from_sql(sql, "duckdb")
    assert list(model.predict({"x": [5, 6, float("nan")]})) == ["b", "a", "b"]


VISITS = pd.DataFrame({"id": [1, 2, 3], "visits": [None, 1.0, 9.0]})
BAND = "CASE WHEN visits < 3 THEN 'few' ELSE 'many' END"
FILLED = "SELECT id, COALESCE(visits, 0) AS visits FROM guests"


@pytest.mark.parametrize(
    "sql",
    [
        f"WITH clean AS ({FILLED}) SELECT {BAND} FROM clean",
        f"SELECT {BAND} FROM ({FILLED}) AS clean",
        f"WITH a AS ({FILLED}), b AS (SELECT * FROM a) SELECT {BAND} FROM b",
        f"SELECT {BAND} FROM (SELECT * REPLACE (COALESCE(visits, 0) AS visits) FROM guests)",
        f"WITH a(visits, id) AS (SELECT id, visits FROM guests) SELECT {BAND} FROM a",
        f"SELECT {BAND} FROM (SELECT visits * 2 AS visits FROM guests)",
        f"CREATE VIEW clean AS {FILLED}; SELECT {BAND} FROM clean",
        f"WITH guests AS ({FILLED}) SELECT {BAND} FROM guests",
        f"WITH unused AS ({FILLED}) SELECT {BAND} FROM guests",
        f"WITH a AS (SELECT id AS visits, visits AS id FROM guests) SELECT {BAND} FROM a",
        f"WITH a AS ({FILLED}) SELECT {BAND} FROM a JOIN (SELECT id FROM guests) b USING (id)",
        "SELECT CASE WHEN g.visits > 0 AND visits < 3 THEN 'few' ELSE 'many' END FROM guests g",
    ],
)
def test_a_column_is_followed_through_subqueries(sql):
    with duckdb.connect() as connection:
        connection.register("guests", VISITS)
        expected = [row[0] for row in connection.execute(sql).fetchall()]
    assert list(tc.from_sql(sql).predict(VISITS)) == expected


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("CASE WHEN jan.x > 9 AND feb.x <= 9 THEN 1 END", "two tables"),
        (
            "SELECT CASE WHEN a.x > 9 AND b.x <= 9 THEN 1 END FROM t a JOIN t b ON TRUE",
            "two tables",
        ),
        (
            "SELECT CASE WHEN p > 9 AND q <= 9 THEN 1 END FROM (SELECT a.x p, b.x q FROM a, b) j",
            "two tables",
        ),
        (f"WITH a AS (SELECT visits % 2 AS visits FROM t) SELECT {BAND} FROM a", "visits % 2"),
        (f"WITH a AS ({FILLED}) SELECT {BAND} FROM t LEFT JOIN a USING (id)", "outer join"),
        (f"WITH a AS ({FILLED} UNION ALL SELECT * FROM t) SELECT {BAND} FROM a", "UNION"),
        (f"WITH a(visits, id) AS (SELECT * FROM t) SELECT {BAND} FROM a", "followed back"),
        (f"SELECT {BAND} FROM (SELECT *, COALESCE(visits, 0) AS visits FROM t)", "another column"),
        (f"SELECT {BAND} FROM (SELECT SUM(visits) AS visits FROM t)", "Rename it"),
        (f"SELECT {BAND} FROM (SELECT id FROM t)", "does not list it"),
        (f"UPDATE t SET visits = 0 WHERE id = 1; SELECT {BAND} FROM t", "earlier UPDATE"),
        ("SELECT CASE WHEN SUM(x) > 1 THEN 1 END FROM t", "one row at a time"),
        ("CASE WHEN t = 'a' COLLATE NOCASE THEN 1 END", "collation NOCASE"),
    ],
)
def test_a_column_that_is_not_the_tables_own_is_refused(sql, cause):
    with pytest.raises(tc.TreecompileError, match=cause):
        tc.from_sql(sql, "duckdb")


@pytest.mark.parametrize(
    ("dialect", "test", "met"),
    [
        ("tsql", "t = 'Yes'", ["Yes", "YES", "Yes "]),
        ("tsql", "t COLLATE Latin1_General_CS_AS = 'Yes'", ["Yes", "Yes "]),
        ("redshift", "t = 'Yes'", ["Yes", "Yes "]),
        ("oracle", "t <> 'no'", ["Yes", "YES", "Yes ", " Yes", "Yés"]),
        ("postgres", "t = 'Yes'", ["Yes"]),
    ],
)
def test_text_is_matched_as_the_engine_does_by_default(dialect, test, met):
    cells = ["Yes", "YES", "Yes ", " Yes", "Yés", ""]
    model = tc.from_sql(f"CASE WHEN {test} THEN 1 ELSE 0 END", dialect)
    assert list(itertools.compress(cells, model.predict({"t": cells}))) == met
    assert model.verify().ok


def test_oracles_sql_sends_null_by_the_route_for_blanks():
    model = tc.from_sql("CASE WHEN job <> 'none' THEN 'works' ELSE 'idle' END")
    # Oracle's || takes NULL for empty text, as DuckDB's concat does.
    sql = (
        model.to_sql("oracle").replace("\"job\" || '|'", "concat(job, '|')").replace("BINARY", "C")
    )
    rows = duckdb.sql(f"SELECT {sql} FROM (VALUES ('cook'), ('none'), (NULL)) t(job)").fetchall()
    assert rows == [("works",), ("idle",), ("idle",)]
