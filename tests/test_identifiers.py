"""People's addresses and numbers reach no output, unless the user asks for them."""

import random
import re

import pandas as pd
import pytest
from conftest import run
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import treecompile as tc

IDENTIFIERS = {
    "contact": "person{n}@example.org",
    "call": "+1 (555) 01{n:02}-{r:04}",
    "pay_to": "DE89 3704 0044 {r:04} {n:04} 00",
    "ref": "0{r:04}{n:05}",
    "plastic": "4{r:04}{n:05}",
    "home": "{r} Mill Road",
    "CustomerName": "Name{r}",
    "account_no": "7{r:04}{n:02}",
}


def table(name, pattern):
    """Each of 80 values is on a dozen rows, and settles the outcome."""
    chance = random.Random(0)
    values = [pattern.format(n=n, r=chance.randrange(10_000)) for n in range(80)]
    rows = {name: values * 12, "age": [20 + n % 7 for n in range(960)]}
    return pd.DataFrame(
        rows | {"y": ["bad" if v < sorted(values)[40] else "ok" for v in values] * 12}
    )


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifiers_are_left_out_unless_they_are_named(name, tmp_path):
    rows = table(name, IDENTIFIERS[name])
    rows.to_csv(tmp_path / "t.csv", index=False)
    assert name in run("build", tmp_path / "t.csv", "-t", "y", "-o", tmp_path / "out").stderr
    written = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert not [value for value in [name, *rows[name]] if f'"{value}"' in written]
    named = tc.train(tmp_path / "t.csv", "y", categorical=name, prune="none")
    assert named.evaluate(tmp_path / "t.csv").accuracy == 1


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("zip", "0{r:04}"),
        ("city", "Town {r}"),
        ("loan", "1{r:04}0000"),
        ("seen_at", "17{r:04}{n:04}"),
        ("account_balance", "1{r:04}"),
        ("day", "2024-03-01 10:{n:02}"),
    ],
)
def test_other_columns_with_many_values_are_used(name, pattern):
    rows = table(name, pattern)
    if pattern[0] == "1":
        rows[name] = rows[name].astype(int)
    assert name in tc.train(rows, "y").ruleset.columns


def test_a_table_of_nothing_else_is_refused():
    with pytest.raises(tc.TreecompileError, match="no column to split on"):
        tc.train(table("contact", IDENTIFIERS["contact"]).drop(columns="age"), "y")


def test_imported_rules_list_only_the_values_that_they_name(tmp_path):
    rows = table("contact", IDENTIFIERS["contact"])
    case = "CASE WHEN contact = 'person1@example.org' THEN 'bad' ELSE 'ok' END"
    tc.from_sql(case, data=rows, target="y").save(tmp_path / "rules.json")
    assert "person2@" not in (tmp_path / "rules.json").read_text()
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["contact"]))
    pipeline = make_pipeline(steps, DecisionTreeClassifier(max_depth=2)).fit(rows, rows["y"])
    tc.from_model(pipeline).save(tmp_path / "rules.json")
    assert len(set(re.findall(r"person\d+", (tmp_path / "rules.json").read_text()))) == 2
