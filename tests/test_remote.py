"""Measuring and training inside each real engine gives the library's own figures."""

import numpy as np
import pandas as pd
import pytest

import treecompile as tc


@pytest.fixture(scope="module")
def loans(engine, credit):
    kinds = {
        name: "number" if column.dtype.kind in "if" else "text" for name, column in credit.items()
    }
    return engine.load(kinds, credit.astype(object).where(credit.notna(), None).to_dict("records"))


@pytest.mark.parametrize("target", ["Status", "Income"])
def test_figures_measured_there_are_the_librarys(engine, loans, credit, target):
    model = tc.train(
        db=engine.db,
        table=loans,
        target=target,
        exclude="n",
        sample=2000,
        prune="none",
        max_depth=3,
    )
    here, there = model.evaluate(credit), model.evaluate(db=engine.db, table=loans)
    assert there.scores() == pytest.approx(here.scores())
    pd.testing.assert_frame_equal(there.rules, here.rules)
    pd.testing.assert_frame_equal(model.rules(), here.rules)


def test_an_ensemble_measured_there(engine, loans, credit):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    for kind, target in ((RandomForestClassifier, "Status"), (RandomForestRegressor, "Price")):
        forest = kind(3, max_depth=3, random_state=0).fit(
            credit[["Income", "Amount"]], credit[target]
        )
        model = tc.from_model(forest, target=target)
        here, there = (
            model.evaluate(credit).scores(),
            model.evaluate(db=engine.db, table=loans).scores(),
        )
        assert there == pytest.approx(
            {name: value for name, value in here.items() if name not in ("auc", "gini", "ks")}
        )


def test_ten_million_rows(engine):
    if engine.dialect not in ("postgres", "spark"):
        pytest.skip("the engines that are meant for it are enough")
    rows, formulas = (
        10_000_000,
        {"a": "n * 7919 % 1000", "b": "n * 104729 % 97", "noise": "n * 15485863 % 1009"},
    )
    source = (
        f"generate_series(0::bigint, {rows - 1}) n"
        if engine.dialect == "postgres"
        else f"range({rows}) AS r(n)"
    )
    kind = "UNLOGGED TABLE" if engine.dialect == "postgres" else "TEMPORARY VIEW"
    columns = ", ".join(f"{sql} AS {name}" for name, sql in formulas.items())
    engine.run(
        f"CREATE {kind} big AS SELECT a, "
        "NULLIF(b, 3) AS b, CASE WHEN a + 5 * b + noise > 1500 THEN 1 ELSE 0 END AS y "
        f"FROM (SELECT {columns} FROM {source}) parts"
    )
    parts = pd.DataFrame({"n": np.arange(rows)}).eval(
        "\n".join(f"{name} = {sql}" for name, sql in formulas.items())
    )
    table = pd.DataFrame(
        {
            "a": parts["a"],
            "b": parts["b"].mask(parts["b"] == 3),
            "y": parts.eval("a + 5 * b + noise > 1500") * 1,
        }
    )
    model = tc.train(db=engine.db, table="big", target="y", sample=20_000)
    assert len(model.rules()) > 8
    pd.testing.assert_frame_equal(model.rules(), model.evaluate(table).rules, check_exact=True)


def test_a_rare_class_is_drawn_in_full_and_its_rates_stay_true(engine):
    random = np.random.default_rng(0)
    x = random.integers(0, 100, 8000)
    is_fraud = random.random(8000) < np.where(x >= 90, 0.1, 0.002)
    rows = pd.DataFrame({"x": x, "z": x + 1, "kind": np.where(is_fraud, "fraud", "fair")})
    table = engine.load({"x": "number", "z": "number", "kind": "text"}, rows.to_dict("records"))
    options = {"derive": {"twice": "2 * x"}, "exclude": ["n", "x", "z"], "holdout": 0.2}
    model = tc.train(db=engine.db, table=table, target="kind", sample=1000, **options)
    risky, safe = model.predict_proba({"x": [99, 5]})[:, model.classes.index("fraud")]
    assert 0.05 < risky < 0.2 and safe < 0.01
    held = model.ruleset.evidence["holdout"].counts.sum(0)
    assert held[model.classes.index("fraud")] / held.sum() < 0.05, "figures are of an even draw"
