"""SQL read into rules, against what an engine makes of the same SQL."""

import itertools
import random

import duckdb
import pandas as pd
import pytest
from conftest import CREDIT, run
from strategies import COLUMNS, model_of, random_file

import treecompile as tc
from treecompile.audit.read_back import read_back
from treecompile.emit.dialects import DIALECTS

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
        ("CASE WHEN a > b THEN 1 END", "`a > b`"),
        ("CASE WHEN a / 2 > 1 THEN 1 END", "`a / 2 > 1`"),
        ("CASE WHEN t LIKE 'a%' THEN 1 END", "`t LIKE 'a%'`"),
        ("CASE WHEN LOWER(t) = 'a' THEN 1 END", r"`LOWER\(t\) = 'a'`"),
        ("CASE WHEN CAST(a AS INT) > 1 THEN 1 END", "CAST"),
        ("CASE WHEN t > 'a' THEN 1 END", "`t > 'a'`"),
        ("CASE WHEN a IN (SELECT 1) THEN 1 END", "SELECT"),
        ("CASE WHEN a > 1 THEN a * 2 END", r"`a \* 2`"),
        ("CASE WHEN a > 1 THEN 1 ELSE 'x' END", "mixes"),
        ("CASE WHEN a > THEN 1 END", "does not parse at line 1"),
    ],
)
def test_what_rules_cannot_say_is_quoted(text, fragment):
    with pytest.raises(tc.TreecompileError, match=fragment):
        tc.from_sql(text)


def test_legacy_sql_gets_figures_python_and_a_document(credit, tmp_path):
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
    for model in (credit_model, *(model_of(random_file(seed, kinds)) for seed in range(8))):
        check = read_back(model.ruleset, dialect)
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
    assert "differs for" in read_back(credit_model.ruleset, "tsql", text.replace(old, new)).error


def test_nan_turned_into_null_is_read_as_the_column():
    sql = """CASE WHEN NULLIF(TRY("x")::DOUBLE, 'NaN') > 5 THEN 'a' ELSE 'b' END"""
    model = tc.from_sql(sql, "duckdb")
    assert list(model.predict({"x": [5, 6, float("nan")]})) == ["b", "a", "b"]
