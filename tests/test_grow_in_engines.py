"""A tree that is grown inside each real engine is the one that is grown in memory."""

import numpy as np
import pandas as pd
import pytest
from mixed_table import loaded, mixed_table, predicting

import treecompile as tc

TABLE = mixed_table()
CASES = {
    "classes": predicting("status", max_depth=4, holdout=0),
    "weighted numbers": predicting("loss", weights="weight", max_depth=3, min_leaf=30),
    "constraints": predicting(
        "status",
        event="bad",
        directions={"age": "down", "size": "up"},
        ordinal={"size": ["S", "M", "L"]},
        special={"age": [-999]},
        derive={"burden": "debt / debt + debt * 2"},
        exclude=["debt"],
        max_depth=4,
    ),
    "multiway": predicting("grade", criterion="entropy", branching="multiway", max_depth=2),
    "trimmed": predicting("grade", categorical=["debt"], max_depth=7, max_rules=70),
}
EVERY_CASE = ("sqlite", "duckdb", "postgres")


@pytest.fixture(scope="module")
def there(engine):
    return {"db": engine.db, "table": loaded(engine, TABLE)}


def as_stored(engine):
    """SQLite and MySQL have no booleans."""
    return TABLE.astype({"is_new": int}) if engine.dialect in ("sqlite", "mysql") else TABLE


def assert_same(grown_there, grown_here):
    pd.testing.assert_frame_equal(grown_there.rules(), grown_here.rules(), rtol=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_the_tree_is_the_one_grown_in_memory(engine, there, case):
    options = CASES[case] | {"prune": "none"}
    if engine.name not in EVERY_CASE and case in ("multiway", "trimmed"):
        pytest.skip("it sends no other kind of query")
    model = tc.train(**there, sample="all", **options)
    expected = tc.train(as_stored(engine), **options)
    assert len(model.rules()) > 5
    assert_same(model, expected)
    if expected.classes:
        assert model.fingerprint == expected.fingerprint


def test_many_values_are_cut_at_quantiles_and_pruned_on_rows_set_aside(engine):
    random = np.random.default_rng(1)
    x, code = random.lognormal(size=4000).round(4), random.integers(400, size=4000) ** 2 // 400
    is_bad = (x > 1.37) ^ (code == 0) ^ (random.random(4000) < 0.1)
    table = pd.DataFrame({"x": x, "code": [f"c{n}" for n in code], "noise": random.random(4000)})
    table["y"] = np.where(is_bad, "bad", "good")
    kinds = {"x": "number", "code": "text", "noise": "number", "y": "text"}
    name = loaded(engine, table, kinds)
    model = tc.train(db=engine.db, table=name, target="y", sample="all", holdout=0.25, max_depth=3)
    samples = model.ruleset.evidence
    assert 850 < samples["holdout"].rows == 4000 - samples["development"].rows < 1150
    assert len(model.rules()) < 8 and model.evaluate(table).scores()["accuracy"] > 0.85
    counted = model.evaluate(table).rules["covered"]
    assert (samples["development"].covered + samples["holdout"].covered == counted).all()
