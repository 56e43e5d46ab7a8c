"""Growing a tree in a database: its bins, its holdout, what it sends and what it refuses."""

import logging
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import run
from mixed_table import mixed_table, predicting
from sql_forms import standing_in
from sqlglot import exp, parse_one

import treecompile as tc
from treecompile.data.database import open_database
from treecompile.data.drivers import Answer
from treecompile.ir.schema import Column
from treecompile.remote.grow import training
from treecompile.remote.grow.bins import bins_of
from treecompile.remote.selection import Selection
from treecompile.remote.survey import tiles_of
from treecompile.remote.table import RemoteTable

SPREADS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "cents": lambda random, rows: random.integers(0, 5000, rows) / 100,
    "skewed": lambda random, rows: random.lognormal(8, 3, rows).round(),
    "mostly zero": lambda random, rows: random.exponential(size=rows) * (random.random(rows) < 0.3),
    "tiny": lambda random, rows: random.random(rows) * 1e-30,
    "far from zero": lambda random, rows: 1e15 + random.integers(0, 3000, rows),
    "two heaps": lambda random, rows: random.normal(size=rows) + 1e9 * (random.random(rows) < 0.5),
    "few and scattered": lambda random, rows: random.choice(random.lognormal(0, 40, 200), rows),
}


def holding(table):
    connection = duckdb.connect()
    connection.register("loans", table)
    return {"db": connection, "table": "loans"}


def grown(table, target, **options):
    return tc.train(**holding(table), target=target, sample="all", **options)


def noisy(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 4)), columns=[*"abcd"])
    is_bad = (table["a"] > 0.5) & (table["b"] < 0)
    return table.assign(y=np.where(is_bad ^ (random.random(rows) < 0.15), "bad", "good"))


@pytest.mark.parametrize("spread", SPREADS)
def test_the_sql_puts_each_value_in_the_bin_that_its_edges_say(spread):
    values = SPREADS[spread](np.random.default_rng(0), 30_000)
    there = holding(pd.DataFrame({"x": values}))
    with open_database(there["db"]) as database:
        rows = Selection(RemoteTable(database, "loans"))
        tiles = tiles_of(rows, len(values), {"x": Column("x", "number")}, ["x"])["x"]
    bins, sql = bins_of(tiles, is_date=False), rows.literals
    if bins.edges is None:
        asked, expected = np.unique(values), bins.numbers
    else:
        asked = np.concatenate([values, bins.edges, np.nextafter(bins.edges, np.inf)])
        expected = np.searchsorted(bins.edges, asked)
        sizes = np.bincount(np.searchsorted(bins.edges, values[values != 0]))
        assert len(bins.edges) <= 255 and sizes.max() < 0.03 * len(values)
    *inner, last = bins.stretches
    arms = "".join(f"WHEN x <= {sql.double(s.end)} THEN {s.sql('x', 0, sql)} " for s in inner)
    there["db"].register("asked", pd.DataFrame({"x": asked}))
    found = there["db"].sql(
        f"SELECT CASE {arms} WHEN true THEN {last.sql('x', 0, sql)} END FROM asked"
    )
    assert (found.df().iloc[:, 0] == expected).all()


def test_pruning_finds_the_true_tree_and_counts_every_row():
    table = noisy(40_000)
    model = grown(table, "y")
    assert len(model.rules()) == 3 and model.rules()["covered"].sum() == len(table)
    pd.testing.assert_frame_equal(model.rules(), model.evaluate(table).rules)
    assert model.evaluate(noisy(20_000, 1)).scores()["accuracy"] > 0.84


@pytest.mark.parametrize("prune", ["cost-complexity", "reduced-error"])
def test_a_pruned_rule_gives_the_mean_of_all_its_rows(prune):
    table = mixed_table(4000)
    model = tc.train(**holding(table), sample="all", **predicting("loss", prune=prune, max_rules=9))
    known = table.dropna(subset="loss")
    means = known["loss"].groupby(np.asarray(model.predict(known))).mean()
    assert 5 < len(means) <= 9 and np.allclose(means.index, means, rtol=0, atol=1e-6)


def test_the_holdout_depends_on_the_seed_and_not_on_the_order_of_rows():
    table = noisy(5000)
    first, shuffled, other = (
        grown(rows, "y", holdout=0.3, seed=seed)
        for rows, seed in ((table, 0), (table.sample(frac=1, random_state=0), 0), (table, 1))
    )
    pd.testing.assert_frame_equal(first.rules(), shuffled.rules())
    assert not first.rules().equals(other.rules())


def test_equal_rows_do_not_all_fall_on_one_side():
    table = pd.DataFrame({"x": [0, 1] * 5000, "y": ["a", "b", "a", "b", "b"] * 2000})
    samples = grown(table, "y", holdout=0.25).ruleset.evidence
    assert abs(samples["holdout"].rows - 2500) < 200


def test_categories_past_the_commonest_go_where_unseen_ones_do():
    shops = [f"shop {n}" for n in range(200)] * 20 + [f"stall {n}" for n in range(600)] * 2
    table = pd.DataFrame({"where": shops}).assign(y=lambda t: t["where"].str[:4])
    model = grown(table, "y", prune="none")
    assert (model.predict(table) == table["y"]).all()
    assert model.predict({"where": ["new"]})[0] == "stal"


def test_only_selects_are_sent_and_their_answers_do_not_grow_with_the_rows():
    def longest_answer(rows):
        connection, lengths = holding(noisy(rows))["db"], []

        def answer(sql):
            assert isinstance(parse_one(sql, dialect="duckdb"), exp.Select)
            cursor = connection.execute(sql)
            found = Answer([entry[0] for entry in cursor.description], cursor.fetchall())
            lengths.append(len(found.rows))
            return found

        with standing_in(training, "duckdb", answer):
            tc.train(db="any", table="loans", target="y", sample="all", max_depth=2)
        return max(lengths)

    assert longest_answer(300_000) < 1.1 * longest_answer(30_000) < 5000


def test_rows_that_change_between_queries_are_refused():
    there = holding(noisy(5000))
    there["db"].execute("SET threads = 1; SELECT setseed(0)")
    there["db"].execute("CREATE VIEW moving AS SELECT a + random() AS a, b, y FROM loans")
    with pytest.raises(tc.TreecompileError, match="rows changed while they were counted"):
        tc.train(db=there["db"], table="moving", target="y", sample="all", prune="none")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"algorithm": "c45"}, "does not take algorithm c45"),
        ({}, {"bins": 10}, "does not take bins"),
        ({}, {"weights": "a"}, "A weight in 'a' is -"),
        ({"a": np.inf}, {}, "'a' has an infinite value"),
        ({"y": None}, {}, "no values in 'y'"),
        ({"y": "same"}, {}, "always 'same'"),
        ({"a": [str(n % 50) for n in range(200)]}, {}, "holds numbers as text"),
    ],
)
def test_what_cannot_be_counted_is_refused_by_name(change, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        grown(noisy(200).assign(**change), "y", **options)


def test_ids_are_left_out(caplog):
    table = noisy(30_000).sort_values("y").reset_index(drop=True).reset_index(names="id")
    model = grown(table.assign(key=table["id"].map("k{}".format)), "y", max_depth=2)
    assert "Left out as ids: 'id', 'key'" in caplog.text and "id" not in model.ruleset.columns


@pytest.mark.parametrize("sample", [1000, "all"])
def test_iso_text_in_sqlite_is_a_date(sample):
    days = pd.date_range("2020-01-01", periods=100).strftime("%Y-%m-%d").tolist()
    rows = [(day, "late" if day >= "2020-03-01" else "early") for day in days * 5]
    rows += [("", "late")] * 5
    with sqlite3.connect(":memory:") as connection:
        connection.execute("CREATE TABLE loans (day, y)").executemany(
            "INSERT INTO loans VALUES (?, ?)", rows
        )
        model = tc.train(db=connection, table="loans", target="y", sample=sample)
    assert model.rules()["when"].tolist() == [
        "day < '2020-03-01'",
        "(day ≥ '2020-03-01' OR missing)",
    ]
    assert model.rules()["confidence"].tolist() == [1, 1]


def test_the_command_says_how_far_it_is(tmp_path, caplog):
    with duckdb.connect(tmp_path / "risk.db") as connection:
        connection.from_df(noisy(3000)).create("loans")
    given = ["train", "--db", f"duckdb:///{tmp_path}/risk.db", "--table", "loans", "-t", "y"]
    with caplog.at_level(logging.INFO, "treecompile"):
        run(*given, "--sample", "ALL", "-o", tmp_path / "rules.json")
    assert "Counting level 2 in loans" in caplog.text
    assert tc.load(tmp_path / "rules.json").rules()["covered"].sum() == 3000
    assert "or 'all', and not 'most'" in run(*given, "--sample", "most", code=2).output
