"""An edit that counts its rows in a database gives what it gives on the same rows in memory."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import run
from mixed_table import loaded, mixed_table, predicting

import treecompile as tc

TABLE = mixed_table()
OPTIONS = predicting("status", event="bad", exclude=["is_new"], prune="none", max_depth=2)
GAINS = {"approve": {"good": 1, "bad": -2}, "decline": {"good": 0, "bad": 0}}
EDITS = {
    "outcome": lambda model, rows: model.set_outcome("R1", "refer", **rows),
    "override": lambda model, rows: model.override("debt > 6", "bad", "Too much debt", **rows),
    "bands": lambda model, rows: model.decide({"decline": 0.5}, "approve", **rows),
    "share": lambda model, rows: model.decide_by_share({"decline": 0.5}, "approve", **rows),
    "gain": lambda model, rows: model.decide_by_gain(GAINS, amount="debt", **rows),
    "best split": lambda model, rows: model.split("R1", **rows),
    "given split": lambda model, rows: model.split("R2", column="debt", at=3, **rows),
    "split of text": lambda model, rows: model.split("R3", column="home town", **rows),
    "join": lambda model, rows: model.join("R1", "R2", **rows),
}
ON_EVERY_ENGINE = ("override", "gain", "best split")  # the others send no other kind of query


@pytest.fixture(scope="module")
def model():
    return tc.train(TABLE, **OPTIONS)


@pytest.fixture(scope="module")
def there(engine):
    return {"db": engine.db, "table": loaded(engine, TABLE)}


@pytest.fixture(scope="module")
def duck(tmp_path_factory):
    path = tmp_path_factory.mktemp("edits") / "risk.db"
    with duckdb.connect(path) as connection:
        connection.from_df(TABLE).create("loans")
        connection.from_df(mixed_table(seed=1)).create("later")
    return {"db": f"duckdb:///{path}", "table": "loans"}


def assert_same_edit(edit, model, there):
    found, expected = edit(model, there), edit(model, {"data": TABLE})
    assert found.fingerprint == expected.fingerprint != model.fingerprint
    pd.testing.assert_frame_equal(found.rules(), expected.rules())
    effects = [(c.rows, c.reached, c.changed) for m in (found, expected) for c in m.ruleset.history]
    assert effects[0] == effects[1] and effects[0][0] == len(TABLE)


@pytest.mark.parametrize("edit", ON_EVERY_ENGINE)
def test_on_each_engine(model, there, edit):
    assert_same_edit(EDITS[edit], model, there)


@pytest.mark.parametrize("edit", [name for name in EDITS if name not in ON_EVERY_ENGINE])
def test_each_edit(model, duck, edit):
    assert_same_edit(EDITS[edit], model, duck)


def test_the_tables_of_splits_and_cut_offs(model, duck):
    same, search = pd.testing.assert_frame_equal, predicting("grade")
    there, here = model.splits("R2", **duck), model.splits("R2", TABLE)
    same(*(splits[~splits["column"].isin(["home town", "size"])] for splits in (there, here)))
    same(tc.splits(**duck, **search), tc.splits(TABLE, **search))
    same(model.tradeoff(**duck, gains=GAINS), model.tradeoff(TABLE, gains=GAINS))


def test_new_samples(model, duck):
    later, rows = duck | {"table": "later"}, mixed_table(seed=1)
    for add in (tc.Model.refresh, tc.Model.validate):
        found, expected = add(model, name="Q3", **later), add(model, rows, name="Q3")
        pd.testing.assert_frame_equal(found.rules(), expected.rules())
    assert not model.refresh(**later).monitor(rows).alerts


def test_a_holdout_is_found_again_and_takes_no_part_in_a_choice(duck):
    model = tc.train(**duck, sample="all", holdout=0.3, **OPTIONS)
    before = {name: sample.rows for name, sample in model.ruleset.evidence.items()}
    grown = model.grow("R1", max_rules=4, **duck)
    edited = grown.override("debt > 6", "bad", "Too much debt", **duck)
    assert {name: sample.rows for name, sample in edited.ruleset.evidence.items()} == before
    samples, shown = grown.ruleset.evidence, [rule.probabilities for rule in grown.ruleset.rules]
    assert len(shown) > len(model.rules())
    counts = samples["development"].counts
    assert np.allclose(shown, counts / counts.sum(1, keepdims=True))


def test_a_strategy_from_the_command_line(duck, tmp_path):
    rules, there = tmp_path / "rules.json", ["--db", duck["db"], "--table", "loans"]
    options = ["--exclude", "grade,loss,weight", "--max-rules", 3, "--event", "bad"]
    run("train", "-t", "status", "--sample", "all", "-o", rules, *options, *there)
    assert "debt" in run("splits", "--rules", rules, "--rule", "R1", *there).output
    assert "In place of R1" in run("split", rules, "R1", "--column", "debt", *there).output
    run("join", rules, "R4", "R5", *there)
    run("grow", rules, "R2", "--max-rules", 3, *there)
    run("tradeoff", rules, *there)
    run("edit", rules, "--share", "decline=0.7", "--otherwise", "approve", *there)
    run("validate", rules, "--name", "Q3", "--db", duck["db"], "--table", "later")
    model = tc.load(rules)
    assert 0 < (model.predict(TABLE) == "decline").mean() <= 0.7
    assert [*model.ruleset.evidence] == ["development", "Q3"]
    assert "either" in run("split", rules, "R3", "--data", "rows.csv", *there, code=2).output
